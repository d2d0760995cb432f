"""Filling the templates."""

import base64
import functools
import hashlib
from importlib.resources import files
from operator import attrgetter

import jinja2
from markupsafe import Markup

from pytest_leakage.reports import summary
from pytest_leakage.reports.html import charts
from pytest_leakage.reports.results.audit import Audit
from pytest_leakage.reports.results.base import CheckResult
from pytest_leakage.reports.results.dp import DpResult
from pytest_leakage.reports.results.leakage import LeakageResult, Watched
from pytest_leakage.reports.text import dp
from pytest_leakage.reports.text.conformance import p_value
from pytest_leakage.reports.text.escaping import printable
from pytest_leakage.reports.text.graph import share_of
from pytest_leakage.reports.text.leakage import identifying
from pytest_leakage.reports.text.numbers import amount, bits, duration, in_bits, percentile

PACKAGE = "pytest_leakage.reports.html"


def render_html(audit: Audit) -> str:
    """The whole page."""
    style = (files(PACKAGE) / "style.css").read_text(encoding="utf-8")
    # The page's security policy admits this one style sheet, by its hash, and nothing else.
    style_hash = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    page = _environment().get_template("page.j2")
    return page.render(audit=audit, style=Markup(style), style_hash=style_hash)


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(PACKAGE),
        autoescape=True,
        finalize=_inert,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(charts=charts, dp=dp, summary=summary, watch_findings=_watch_findings)
    environment.tests["bare"] = lambda check: type(check) is CheckResult
    environment.filters.update(
        amount=amount,
        bits=bits,
        in_bits=in_bits,
        p_value=p_value,
        percentile=percentile,
        percent=share_of,
        level=lambda confidence: f"{100 * confidence:.10g}%",
        clipped=printable,
        duration=duration,
        grouped="{:,}".format,
        identifying=identifying,
        pairs=lambda records, *names: map(attrgetter(*names), records),
        sentence=_sentence,
    )
    return environment


def _watch_findings(check: LeakageResult | DpResult) -> list[str]:
    """A clause for each finding on what was watched. Parts with the same finding share one."""
    names: dict[str, list[str]] = {}
    for watch in check.watches:
        names.setdefault(_finding(watch, check.leaks_through), []).append(watch.name)
    return [f"{', '.join(parts)}: {finding}" for finding, parts in names.items()]


def _finding(watch: Watched, leaks_through: str) -> str:
    runs = f"{watch.runs:,} runs"
    if watch.lower:
        return f"a leak of at least {in_bits(watch.lower, 'down')} was proven in {runs}"
    if watch.name == leaks_through:
        return f"it was shown to break the claim in {runs}"
    if watch.too_short:
        return f"{runs} were too few to settle whether it leaks"
    return f"no leak was found in {runs}" if watch.varies else f"the same in all {runs}"


def _inert(value: object) -> object:
    """Applied to all that a template prints, so that none can forget it."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _sentence(text: str) -> str:
    """With a full stop, and a capital unless the first word may be a name, such as a file's."""
    if text.partition(" ")[0].rstrip(",:").isalpha():
        text = text[0].upper() + text[1:]
    return text if text.endswith((".", "?", "!")) else f"{text}."
