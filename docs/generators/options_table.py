"""A MkDocs hook that fills the reference of options from the table that the plugin itself reads."""

from typing import Any

from pytest_leakage.harness.option_kinds import SWITCH
from pytest_leakage.harness.options import FLAGS, GROUPS, Option, Use

MARKER = "<!-- every option -->"


def on_page_markdown(markdown: str, **_: Any) -> str:
    """Put a table for each group of options in place of the marker."""
    return markdown.replace(MARKER, "\n".join(_section(title, options) for title, options in GROUPS.items()))


def _section(title: str, options: tuple[Option, ...]) -> str:
    rows = [f"| {_typed(option)} | {_spec_key(option)} | {option.described} |" for option in options]
    return "\n".join([f"## {title}", "", "| Option | Spec key | Meaning |", "| --- | --- | --- |", *rows, ""])


def _typed(option: Option) -> str:
    if option.name not in FLAGS:
        return "none"
    return f"`{option.flag}`" if option.kind is SWITCH else f"`{option.flag}={option.kind.metavar}`"


def _spec_key(option: Option) -> str:
    return "none" if option.use is Use.NOTHING else f"`{option.keyword}`"
