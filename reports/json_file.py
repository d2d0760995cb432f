"""Results as JSON, and back."""

import os
from importlib import import_module
from pathlib import Path
from typing import Any

import msgspec

from pytest_leakage.errors import LeakageError
from pytest_leakage.reports.results.audit import FORMAT, Audit
from pytest_leakage.reports.results.base import CheckResult, Verdict

KINDS = ("leakage", "graph", "sweep", "conformance", "crossing", "constant_time", "dp")
FIGURES = {"leakage": ("lower", "estimate", "upper", "runs"), "graph": ("reidentified", "nodes", "edges")}
"""Keys that every check of a kind has, as null when it ended in an error."""


def check_to_data(result: CheckResult) -> dict[str, Any]:
    data: dict[str, Any] = msgspec.to_builtins(result.stored())
    return data | {name: None for name in FIGURES.get(result.kind, ()) if name not in data}


def check_from_data(data: dict[str, Any]) -> CheckResult:
    common = msgspec.convert(data, CheckResult)
    if common.verdict is Verdict.ERROR or common.kind not in KINDS:
        return common
    return msgspec.convert(data, result_class(common.kind))


def result_class(kind: str) -> type[CheckResult]:
    """The class that holds the result of a kind of check."""
    module = import_module(f"pytest_leakage.reports.results.{kind}")
    found: type[CheckResult] = getattr(module, kind.title().replace("_", "") + "Result")
    return found


def render_json(audit: Audit) -> str:
    data = msgspec.structs.asdict(audit) | {"checks": [check_to_data(check) for check in audit.checks]}
    return msgspec.json.format(msgspec.json.encode(data), indent=1).decode() + "\n"


def read_audit(path: str | os.PathLike[str]) -> Audit:
    """Open a file that `--leakage-json` wrote.

    Args:
        path: The file, from this release or an earlier one.

    Returns:
        The run. Its `checks` are the results that the checks returned, and its `incomplete` is empty unless some check
            may be missing.

    Raises:
        LeakageError: The file cannot be read, or holds something else.

    Examples:
        >>> from pathlib import Path
        >>> _ = Path("audit.json").write_text('{"format": 1, "incomplete": "The run was interrupted.", "checks": []}')
        >>> read_audit("audit.json").incomplete
        'The run was interrupted.'
    """
    try:
        data = msgspec.json.decode(Path(path).read_bytes(), type=dict[str, Any])
        if data.get("format") != FORMAT:
            raise LeakageError(
                f"{path} has format {data.get('format')!r}, and this release reads format {FORMAT}. "
                "Name a file that --leakage-json wrote, or upgrade pytest-leakage."
            )
        audit = msgspec.convert(data, Audit)
        return msgspec.structs.replace(audit, checks=tuple(map(check_from_data, data.get("checks", ()))))
    except OSError as error:
        raise LeakageError(f"cannot read {path}: {error.strerror}.") from None
    except msgspec.MsgspecError as error:
        raise LeakageError(f"{path} is not a file that --leakage-json wrote: {error}.") from None
