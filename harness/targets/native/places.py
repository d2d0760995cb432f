"""From an instruction to its function, file and line, by a library's symbols and debug information."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from elftools.dwarf.ranges import BaseAddressEntry
from elftools.elf.elffile import ELFFile

from pytest_leakage.reports.results.instruction_trace import CodePlace

SYSTEM_DEBUG_FILES = Path("/usr/lib/debug")
LINES_AROUND = 2
LINE_CHARACTERS = 200
MAX_SOURCE_BYTES = 2**25
FUNCTION_TAGS = ("DW_TAG_subprogram", "DW_TAG_inlined_subroutine")

Frame = tuple[str, str, int]
"""A function, a file and a line."""


def places(path: str, offset: int) -> list[CodePlace]:
    """The place of the instruction so far from where a file was loaded, then of each call that was inlined there."""
    symbol, frames = "", []
    # Debug information comes in more forms than pyelftools reads, and a proven leak must not be lost for a line.
    with ExitStack() as stack, suppress(Exception):
        library = ELFFile(stack.enter_context(Path(path).open("rb")))
        offset += min(segment["p_vaddr"] // 4096 * 4096 for segment in library.iter_segments("PT_LOAD"))
        apart = next(filter(Path.is_file, _debug_files(library, Path(path))), None)
        debug = ELFFile(stack.enter_context(apart.open("rb"))) if apart else library
        symbol = _symbol(debug, offset) or _symbol(library, offset)
        if debug.get_section_by_name(".debug_info"):
            frames = _frames(debug.get_dwarf_info(relocate_dwarf_sections=False, follow_links=False), offset)
    return [
        CodePlace(
            library=Path(path).name or "code made at run time",
            offset=offset,
            function=function or symbol,
            file=_shown(file),
            line=line,
            source=_source(file, line),
        )
        for function, file, line in frames or [("", "", 0)]
    ]


def _debug_files(library: ELFFile, path: Path) -> Iterator[Path]:
    """Where debug information that was stripped from a library may have been put."""
    if library.get_section_by_name(".debug_info"):
        return
    for section in library.iter_sections("SHT_NOTE"):
        for note in section.iter_notes():
            if note["n_type"] == "NT_GNU_BUILD_ID":
                yield SYSTEM_DEBUG_FILES / ".build-id" / note["n_desc"][:2] / f"{note['n_desc'][2:]}.debug"
    if link := library.get_section_by_name(".gnu_debuglink"):
        name = os.fsdecode(link.data().partition(b"\0")[0])
        yield from (path.parent / name, path.parent / ".debug" / name)


def _symbol(elf: ELFFile, address: int) -> str:
    for kind in ("SHT_SYMTAB", "SHT_DYNSYM"):
        for section in elf.iter_sections(kind):
            for symbol in section.iter_symbols():
                if symbol["st_info"]["type"] == "STT_FUNC" and 0 <= address - symbol["st_value"] < symbol["st_size"]:
                    return str(symbol.name)
    return ""


def _frames(dwarf: Any, address: int) -> list[Frame]:
    unit = _unit(dwarf, address)
    program = unit and dwarf.line_program_for_CU(unit)
    row = program and _row(program, address)
    if not row:
        return []
    frames, file, line = [], row.file, row.line
    for entry in reversed(list(_functions_around(unit.get_top_DIE(), address))):
        frames.append((_name(entry), _path(unit, program, file), line))
        if not {"DW_AT_call_file", "DW_AT_call_line"} <= entry.attributes.keys():
            break
        file, line = entry.attributes["DW_AT_call_file"].value, entry.attributes["DW_AT_call_line"].value
    return frames or [("", _path(unit, program, file), line)]


def _unit(dwarf: Any, address: int) -> Any:
    index = dwarf.get_aranges()
    if index and (start := index.cu_offset_at_addr(address)) is not None:
        return dwarf.get_CU_at(start)
    return next((unit for unit in dwarf.iter_CUs() if _covers(unit.get_top_DIE(), address)), None)


def _row(program: Any, address: int) -> Any:
    before = None
    for row in (entry.state for entry in program.get_entries() if entry.state):
        if before and before.address <= address < row.address:
            return before
        before = None if row.end_sequence else row
    return None


def _functions_around(parent: Any, address: int) -> Iterator[Any]:
    """The function that holds the address, and then each that was inlined into the one before."""
    for entry in parent.iter_children():
        if entry.tag == "DW_TAG_namespace" or _covers(entry, address):
            yield from [entry] * (entry.tag in FUNCTION_TAGS)
            yield from _functions_around(entry, address)


def _covers(entry: Any, address: int) -> bool:
    attributes = entry.attributes
    if "DW_AT_low_pc" in attributes and "DW_AT_high_pc" in attributes:
        low, high = attributes["DW_AT_low_pc"].value, attributes["DW_AT_high_pc"]
        return bool(low <= address < high.value + low * (not high.form.startswith("DW_FORM_addr")))
    if "DW_AT_ranges" not in attributes:
        return False
    unit_start = entry.cu.get_top_DIE().attributes.get("DW_AT_low_pc")
    base = unit_start.value if unit_start else 0
    for span in entry.dwarfinfo.range_lists().get_range_list_at_offset(attributes["DW_AT_ranges"].value, entry.cu):
        if isinstance(span, BaseAddressEntry):
            base = span.base_address
        elif span.begin_offset <= address - base * (not span.is_absolute) < span.end_offset:
            return True
    return False


def _name(entry: Any) -> str:
    if isinstance(name := getattr(entry.attributes.get("DW_AT_name"), "value", None), bytes):
        return name.decode(errors="backslashreplace")
    for link in ("DW_AT_abstract_origin", "DW_AT_specification"):
        if link in entry.attributes and "alt" not in entry.attributes[link].form:  # The latter is in another file.
            return _name(entry.get_DIE_from_attribute(link))
    return ""


def _path(unit: Any, program: Any, number: int) -> str:
    first = 0 if program["version"] >= 5 else 1  # Earlier versions count from 1, and leave out the unit's own folder.
    file = program["file_entry"][number - first]
    folder = [*[b""] * first, *program["include_directory"]][file.dir_index]
    root = getattr(unit.get_top_DIE().attributes.get("DW_AT_comp_dir"), "value", b"")
    parts = [part.decode(errors="backslashreplace") for part in (root, folder, file.name) if isinstance(part, bytes)]
    return str(Path(*parts))


def _shown(file: str) -> str:
    """So that a report does not show the folders above the project."""
    here = Path.cwd()
    return str(Path(file).relative_to(here)) if here.name and Path(file).is_relative_to(here) else file


def _source(file: str, line: int) -> tuple[tuple[int, str], ...]:
    try:
        readable = line and Path(file).is_file() and Path(file).stat().st_size <= MAX_SOURCE_BYTES
        lines = Path(file).read_bytes().splitlines() if readable else []
    except OSError:
        return ()
    shown = range(max(1, line - LINES_AROUND), min(len(lines), line + LINES_AROUND) + 1) if line <= len(lines) else ()
    return tuple((n, lines[n - 1].decode(errors="backslashreplace").expandtabs(4)[:LINE_CHARACTERS]) for n in shown)
