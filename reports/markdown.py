"""A summary in GitHub-flavoured Markdown, for a CI job page."""

import re
from itertools import groupby

from pytest_leakage.reports import summary
from pytest_leakage.reports.results.audit import Audit
from pytest_leakage.reports.results.base import CheckResult
from pytest_leakage.reports.text.escaping import printable

# A word that no Markdown dialect turns into markup, a link, a mention, an emoji or a formula.
PLAIN_WORD = re.compile(r"""[("']?(?:[^\W_]+(?:[-'=][^\W_]+|[.,]\d+)*%?|[=≤≥±×−])?[)"']?[.,;:?]?""")
HOW_TO_READ = (
    "The bound is what a check's author allows. A pass holds only for what that check observed and assumed. "
    "An inconclusive check and an error are not passes."
)


def render_markdown(audit: Audit) -> str:
    checks = summary.worst_first(audit.checks)
    blocks = [f"## Leakage audit: {summary.headline(audit).lower()}"]
    if audit.incomplete:
        blocks.append(f"> **This run does not vouch for every check:** {_prose(audit.incomplete)}")
    if audit.compared_with:
        blocks += [f"### Changes since {_code(audit.compared_with)}", _changes(audit), "### Verdicts"]
    if checks:
        header = [["Verdict", "Check", "Measured", "Bound", "Why"], ["---"] * 5]
        blocks.append("\n".join(map(_row, [*header, *map(_cells, checks)])))
        blocks.append(HOW_TO_READ)
    if reruns := [f"- {_code(check.rerun)}" for check in checks if check.rerun and not check.passed]:
        blocks += ["### Run again", "\n".join(dict.fromkeys(reruns))]
    origin = {"created": audit.created, "commit": audit.commit}
    blocks.append(", ".join(f"{name} {_code(value)}" for name, value in origin.items() if value))
    return "\n\n".join(filter(None, blocks)) + "\n"


def _cells(check: CheckResult) -> list[str]:
    verdict = f"{summary.MARKS[check.verdict]} {check.verdict.title()}"
    return [
        verdict if check.passed else f"**{verdict}**",
        _code(check.id),
        # A check that ended in an error may have had a bound, which its result does not hold.
        *(["", ""] if type(check) is CheckResult else [summary.measured(check), summary.allowed(check)]),
        _prose(" ".join([*summary.claimed(check), check.reason, *summary.small_print(check)])),
    ]


def _row(cells: list[str]) -> str:
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def _changes(audit: Audit) -> str:
    lines = [
        f"- {'**Worse**' if change.worse else 'Changed'}: {_code(change.id)}: {_prose(change.detail)}"
        for change in audit.changes
    ]
    return "\n".join(lines) or "No check has clearly changed."


def _prose(text: str) -> str:
    # Code spans and not backslashes: GitHub makes links, mentions and emoji after it has removed those.
    runs = groupby(printable(text).split(" "), key=lambda word: bool(PLAIN_WORD.fullmatch(word)))
    return " ".join(" ".join(words) if plain else _code(" ".join(words)) for plain, words in runs)


def _code(text: str) -> str:
    text = printable(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"`{text}`" if fence == "`" and text else f"{fence} {text} {fence}"
