"""report.html in Chromium: the rows that only its script shows."""

import shutil

from playwright.sync_api import sync_playwright

from bot.report.context import Context
from bot.report.files import write_reports
from tests.report.cases import comparison, row, steady


def test_every_row_can_be_found_and_its_name_stays_text(tmp_path):
    name = "</script><img src=x> last"
    last = row(name, 2.5e9, 2.525e9, unit="B/s", better="higher", interval=None)
    write_reports(comparison(*steady(1200), last), Context(), tmp_path)
    chromium = shutil.which("chromium")
    assert chromium, "install chromium"
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.goto((tmp_path / "report.html").as_uri())
        visible = page.locator("#rows tbody tr:not([hidden])")
        assert visible.count() == 500
        page.click("#more")
        assert (visible.count(), page.inner_text("#more")) == (1000, "Show more (201 left)")
        page.fill("#search", "LAST")
        cells = [text.strip() for text in visible.locator("td").all_inner_texts()]
        assert cells[1].startswith(name)
        assert cells[2:] == ["2.5 GB/s", "2.525 GB/s", "101.0%", "+1.0%"]
        assert page.locator("img").count() == 0
