"""The report in Chromium."""

import csv
import io
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from triflare.report.settings import ReportSettings
from triflare.report.summary import write_summary
from triflare.report.table import rank_candidates
from triflare.report.verdicts import Verdict, read_verdicts

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH")
NOTE = '=seen twice, "clearly"; </script> é\nand a second line with j, s and 1'
IS_CUT = """cells => cells.filter(cell => cell.getBoundingClientRect().right > innerWidth
    || cell.scrollWidth > cell.clientWidth + 1).length"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-quic"])


@pytest.fixture
def open_report(browser):
    """Opens a folder's report, which may neither fail nor load anything."""
    page, surprises = browser.new_page(), []
    page.on("pageerror", lambda error: surprises.append(error))
    page.on("request", lambda sent: sent.url.startswith("http") and surprises.append(sent.url))

    def open_(folder):
        page.goto((folder / "report.html").as_uri())
        return page

    yield open_
    page.close()
    assert not surprises


@pytest.fixture
def page(open_report, summary):
    return open_report(summary)


def ids(page, selector):
    found = page.locator(f"{selector}:not([hidden])")
    return found.evaluate_all("all => all.map(each => Number(each.dataset.id))")


def shown(page):
    assert ids(page, "tbody tr") == ids(page, ".card")
    return ids(page, "tbody tr")


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def saved(page, folder):
    with page.expect_download() as download:
        press(page, "s")
    assert download.value.suggested_filename == "verdicts.csv"
    download.value.save_as(folder / "verdicts.csv")
    return read_verdicts(folder / "verdicts.csv")


def test_names_stay_text(page, results):
    assert page.locator("article h3").all_inner_texts() == list(results)
    assert "<b>ATCA</b>" in page.locator("article").first.inner_text()
    assert "<i>bad</i>.ms: everything is flagged" in page.locator("#skipped").inner_text()
    assert (
        page.locator(".searches").first.inner_text()
        == f"{results['plain.uvh5'].searches}\nMasked: <a1>"
    )


def test_the_page_leads_with_what_is_believable_in_the_whole_batch(page):
    assert page.title() == "triflare: 1 believable transient"
    assert "1 believable transient and 1 variable" in page.inner_text("#totals")
    assert "1 at chance level, 1 rfi and 0 noise" in page.inner_text("#others")
    assert shown(page) == [2, 3, 4, 1] and ids(page, ".doubtful") == [4]
    assert "Transient 0.9000, rfi" in page.text_content("#candidate-3")


def test_columns_sort_as_numbers_with_unknowns_last(page):
    page.get_by_role("button", name="significance").click()
    assert shown(page) == [4, 3, 2, 1]
    page.click("th.dm")
    assert shown(page)[:2] == [4, 3]
    page.click("th.dm")
    assert shown(page)[:2] == [3, 4]


def test_filters_combine(page):
    page.select_option("#label", "transient")
    assert shown(page) == [2, 4]
    page.fill("#false-alarms", "1e-3")
    assert shown(page) == [2]
    page.select_option("#label", "")
    page.fill("#significance", "10")
    page.fill("#text", "PLAIN")
    assert shown(page) == [1] and page.inner_text("#shown") == "1 of 4 shown"


def test_after_back_the_filters_show_what_is_applied(page, summary):
    page.select_option("#label", "rfi")
    page.goto((summary / "candidate_pictures/1.png").as_uri())
    page.go_back()
    assert page.input_value("#label") == "rfi" and shown(page) == [1]


def test_a_dot_leads_to_its_picture_even_if_a_filter_hides_it(page):
    page.select_option("#label", "variable")
    page.click("circle.rfi")
    expect(page.locator("#candidate-1 img")).to_be_in_viewport()
    assert page.input_value("#label") == ""
    page.click("#help summary")  # the help is at hand, wherever the picture is
    expect(page.get_by_text("Why the σ differ")).to_be_in_viewport()


def test_a_peak_without_a_row_is_marked_and_explained(page):
    articles = page.locator("article").all()
    assert [article.locator("circle.rowless").count() for article in articles] == [1, 1]
    assert "has no row" in articles[0].inner_text()


def test_a_row_leads_to_its_observation(page):
    page.click("#row-3 .observation a")
    assert page.inner_text(":target h3") == "plain.uvh5"


def test_a_declination_is_selected_with_its_sign(page):
    for place in ("#row-3 td.dec_deg", "#candidate-3 .dec_deg"):
        page.dblclick(place)
        assert page.evaluate("getSelection().toString().trim()") == "-30.5000000"


def test_verdicts_from_the_keyboard_outlive_a_reload_and_are_saved(page, results, tmp_path):
    names = {row.id: row.name for row in rank_candidates(results)}
    press(page, "j 1 j 4 0 j 2 n")
    page.keyboard.insert_text(NOTE[:-9])
    page.keyboard.type(NOTE[-9:])
    press(page, "Escape")
    page.reload()
    assert page.locator("td.verdict").all_inner_texts() == ["real", "", "rfi", ""]
    assert page.inner_text("#progress") == "2 of 4 judged"
    assert saved(page, tmp_path) == {names[2]: Verdict("real"), names[4]: Verdict("rfi", NOTE)}
    cells = csv.reader(io.StringIO((tmp_path / "verdicts.csv").read_text("utf-8")))
    assert list(cells)[2][2].startswith("'=")  # no formula


def test_the_file_gives_verdicts_loses_none_and_overrules_an_older_edit(
    open_report, results, tmp_path
):
    name = rank_candidates(results)[1].name
    theirs = {name: Verdict("ask Ana", NOTE), "of-another-batch": Verdict("real")}
    write_summary(tmp_path, results, ReportSettings(0), verdicts=theirs)
    page = open_report(tmp_path)
    assert page.input_value("#candidate-2 textarea") == NOTE
    page.click("#candidate-2 [value=rfi]")
    assert saved(page, tmp_path) == theirs | {name: Verdict("rfi", NOTE)}
    write_summary(tmp_path, results, ReportSettings(0), verdicts={name: Verdict("unsure")})
    page.reload()
    assert page.inner_text("#row-2 .verdict") == "unsure"


def test_the_follow_up_is_selected_for_copying(page):
    page.click("#candidate-3 summary")
    page.click("#candidate-3 .copy")
    assert "RA 10:01:00.000, Dec -30:30:00.00" in page.evaluate("getSelection().toString()")


def test_a_row_that_is_jumped_to_lies_below_the_header(open_report, crowd):
    page = open_report(crowd)
    page.click("#candidate-500 .title a >> nth=0")
    header, row = (page.locator(each).bounding_box() for each in ("th.id", "#row-500"))
    assert 0 <= header["y"] + header["height"] <= row["y"] < page.viewport_size["height"] / 2


def test_no_column_is_cut_on_any_screen_or_on_paper(open_report, crowd):
    page = open_report(crowd)
    page.fill("#significance", "1900")
    for width in (1280, 800, 390):
        page.set_viewport_size({"width": width, "height": 800})
        page.wait_for_function(f"fittedWidth === {width}")
        assert page.locator("#row-1 td").evaluate_all(IS_CUT) == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.set_viewport_size({"width": 980, "height": 700})  # US Letter, within its margins
    page.emulate_media(media="print")
    assert page.locator("#row-1 td").evaluate_all(IS_CUT) == 0
    assert page.locator("#row-1 td:visible").count() == page.locator("th").count()
    assert page.evaluate("(box => box.scrollHeight - box.clientHeight)(body.closest('div'))") == 0


def test_a_phone_gets_the_panels_one_below_another_at_full_size(page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.click("#row-3 .id a")
    box = page.locator("#candidate-3 canvas").bounding_box()
    assert box["width"] > 350 and box["height"] > 1700
    expect(page.locator("#candidate-3 img")).to_be_hidden()
