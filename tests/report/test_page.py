"""The report in a real browser."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-quic"])


@pytest.fixture
def page(browser, summary):
    """The open report, which may neither fail nor load anything."""
    page, surprises = browser.new_page(), []
    url = (summary / "report.html").as_uri()
    page.on("pageerror", lambda error: surprises.append(error))
    page.on("request", lambda request: request.url == url or surprises.append(request.url))
    page.goto(url)
    yield page
    page.close()
    assert not surprises


def shown(page):
    return [int(text) for text in page.locator("tbody tr:visible td:first-child").all_inner_texts()]


def pictures(page):
    return page.locator("figure:visible").evaluate_all("all => all.map(figure => figure.id)")


def test_names_stay_text(page, results):
    assert page.locator("article h3").all_inner_texts() == list(results)
    assert "<b>ATCA</b>" in page.locator("article").first.inner_text()
    assert "<i>bad</i>.ms: everything is flagged" in page.locator("#skipped").inner_text()
    assert page.title() == "triflare: 2 transients"


def test_the_page_counts_variables_and_says_which_searches_ran(page, results):
    assert "2 transients, 1 variable, 1 rfi and 0 noise" in page.inner_text("#totals")
    searches = page.locator(".searches").first.inner_text()
    assert searches == results["plain.uvh5"].searches
    assert "Transient 0.9000, rfi" in page.inner_text("#picture-3")


def test_columns_sort_as_numbers_with_unknowns_last(page):
    assert shown(page) == [1, 2, 3, 4]
    page.get_by_role("button", name="significance").click()
    assert shown(page) == [4, 3, 2, 1]
    assert pictures(page) == ["picture-3", "picture-2", "picture-1"]
    dm = page.locator("th", has_text="dm")
    dm.click()
    assert shown(page)[:2] == [4, 3]
    dm.click()
    assert shown(page)[:2] == [3, 4]


def test_filters_combine_and_hide_pictures(page):
    page.select_option("#label", "transient")
    assert shown(page) == [2, 4]
    page.fill("#significance", "8.5")
    assert shown(page) == [2]
    page.select_option("#label", "variable")
    page.fill("#text", "PLAIN")
    assert (shown(page), pictures(page)) == ([3], ["picture-3"])
    assert page.inner_text("#shown") == "1 of 4 shown"


def test_a_timeline_marker_leads_to_its_picture(page):
    page.locator("circle.rfi").click()
    assert page.locator(":target").get_attribute("id") == "picture-1"
    assert (
        page.locator(":target img").evaluate("i => i.decode().then(() => i.naturalWidth)") == 1100
    )
