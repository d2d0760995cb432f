"""The report as a browser shows it."""

import os
import shutil
from pathlib import Path

import pytest
from made_up_results import leak, one_of_each

from pytest_leakage import read_audit
from pytest_leakage.reports.html import render_html
from pytest_leakage.reports.results.audit import Audit

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
# What a program prints for each secret, and what a reader must see.
OUTPUTS = {
    b"<script>document.title='ran'</script>": "<script>document.title='ran'</script>",
    b'"><img src=x.png><style>*{color:red}</style>': '"><img src=x.png><style>*{color:red}</style>',
    b"\x1b[31mred\x1b]0;title\x07": r"\x1b[31mred\x1b]0;title\x07",
    b"$a_b$ {{ 7 * 7 }} &lt;": "$a_b$ {{ 7 * 7 }} &lt;",
    b"caf\xe9 \xff\x00": r"caf\xe9 \xff\x00",
}
# The width of a small phone, of a desktop window, and of the text on A4 paper.
VIEWS = [("screen", 320), ("screen", 1200), ("print", 680)]
# Text that lies outside the page, unless the reader can scroll to it.
CUT_OFF = """() => [...document.querySelectorAll("body *")].filter(element => {
    const box = element.getBoundingClientRect(), frame = element.closest(".scroll");
    const scrolls = frame && getComputedStyle(frame).overflowX == "auto";
    return box.width && !scrolls && (box.left < -0.5 || box.right > innerWidth + 0.5);
}).map(element => element.outerHTML.slice(0, 100))"""
# Words of up to seven letters that are split over two lines.
BROKEN_WORDS = """() => {
    const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = new Range(), broken = [];
    while (texts.nextNode()) for (const word of texts.currentNode.data.matchAll(/(?<!\\S)[a-z]{2,7}(?!\\S)/gi)) {
        range.setStart(texts.currentNode, word.index);
        range.setEnd(texts.currentNode, word.index + word[0].length);
        if (range.getClientRects().length > 1) broken.push(word[0]);
    }
    return broken;
}"""


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-quic"])


@pytest.fixture
def page(browser):
    # With the page's own policy off, so that it cannot hide what the escaping let through.
    with browser.new_context(offline=True, bypass_csp=True) as context:
        yield context.new_page()


def test_a_real_programs_output_stays_text_and_nothing_is_fetched(page, pytester):
    for secret, output in enumerate(OUTPUTS):
        (pytester.path / f"output{secret}").write_bytes(output)
    options = ["--leakage-cmd=cat output{secret}", "--leakage-secrets=0,1,2,3,4", "--leakage-bound=0.1"]
    pytester.runpytest_subprocess(*options, "--leakage-report=audit.html").assert_outcomes(failed=1)
    address, requests = (pytester.path / "audit.html").as_uri(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address, wait_until="networkidle")

    assert [url for url in requests if not url.startswith("data:")] == [address]
    assert page.title() == "Leakage audit: the check did not pass"
    assert page.locator("script, img, body style").count() == 0
    assert set(OUTPUTS.values()) <= set(page.locator("code").all_inner_texts())


def test_the_policy_admits_the_pages_style_and_no_script(browser):
    report = render_html(Audit(checks=one_of_each()))
    with browser.new_context(offline=True) as context:
        page, complaints = context.new_page(), []
        page.on("console", lambda message: complaints.append(message.text))
        page.set_content(report.replace("</main>", "<script>document.title='ran'</script></main>"))
        assert page.title() != "ran"
        assert page.evaluate("getComputedStyle(document.body).maxWidth") != "none"
        assert len(complaints) == 1


@pytest.fixture(scope="module")
def every_kind():
    """A report of each kind of check with text that cannot wrap, with ordinary words, and from real runs."""
    real = read_audit(Path(__file__).with_name("format-1.json")).checks
    return render_html(Audit(checks=(*one_of_each("unbroken" * 30), *one_of_each("unknown user name " * 4), *real)))


@pytest.mark.parametrize(("media", "width"), VIEWS)
def test_nothing_is_cut_off_and_no_short_word_is_broken(page, every_kind, media, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(media=media)
    page.set_content(every_kind)
    assert page.evaluate(CUT_OFF) == []
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.evaluate(BROKEN_WORDS) == []


def test_the_interval_is_drawn_where_the_axis_says(page):
    page.set_content(render_html(Audit(checks=(leak(lower=0.2, estimate=0.3, upper=0.5, bound=0.1),))))

    def middles(selector):
        script = "all => all.map(one => one.getBBox()).map(box => box.x + box.width / 2)"
        return page.locator(f".strip {selector}").evaluate_all(script)

    ticks = dict(zip(page.locator(".strip text").all_text_contents(), middles("text"), strict=True))
    drawn = middles(".bound") + middles(".line") + middles(".dot")
    assert drawn == pytest.approx([ticks[value] for value in ("0.1", "0.2", "0.5", "0.3")], abs=1)
