"""The report as a browser shows it."""

import os
import shutil

import pytest
from made_up_results import leak, one_of_each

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


@pytest.mark.parametrize(("media", "width"), [("screen", 320), ("screen", 1200), ("print", 680)])
def test_long_text_never_pushes_the_page_sideways(page, media, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(media=media)
    page.set_content(render_html(Audit(checks=one_of_each("unbroken" * 30))))
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_the_interval_is_drawn_where_the_axis_says(page):
    page.set_content(render_html(Audit(checks=(leak(lower=0.2, estimate=0.3, upper=0.5, bound=0.1),))))

    def middles(selector):
        script = "all => all.map(one => one.getBBox()).map(box => box.x + box.width / 2)"
        return page.locator(f".strip {selector}").evaluate_all(script)

    ticks = dict(zip(page.locator(".strip text").all_text_contents(), middles("text"), strict=True))
    drawn = middles(".bound") + middles(".line") + middles(".dot")
    assert drawn == pytest.approx([ticks[value] for value in ("0.1", "0.2", "0.5", "0.3")], abs=1)
