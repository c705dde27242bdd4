"""The dashboard and report.html at three widths, light and dark.

Each page is loaded once and then resized, since Plotly takes a second to load. Each test leaves a
screenshot in its temporary folder.
"""

import random
import re
from itertools import product

import pytest
from playwright.sync_api import expect

from bot.commands.dashboard import write_site
from bot.compare.runs import compare_runs
from bot.config import Config
from bot.report.context import Context
from bot.report.files import write_reports
from bot.trends.timeline import Timeline
from tests.report.cases import comparison, row, steady, suite
from tests.support.browser import assert_all_in_view, assert_readable
from tests.support.history import commit_of, make_run

SCREENS = list(product((390, 900, 1280), ("light", "dark")))
DAYS, SLOWED, REVERTED = 80, 30, 50
NOTE = "**No row matched `a<b`**, see [the run](https://example.com/7). <img src=x> ![a](x.png)"


@pytest.fixture(scope="module")
def runs():
    noise = random.Random(0)

    def milliseconds(day):
        return {
            "sift": {DAYS - 3: 222.7, DAYS - 2: 427.2, DAYS - 1: 465.5}.get(day, 216.7),
            "spiky": 4000 if day == 12 else 146 if day >= SLOWED else 100,
            "fell": 1089 if 20 <= day < DAYS - 1 else 299,
            "reverted": 20 if REVERTED - 10 <= day < REVERTED else 10,
            "tuned": 30 if day < 42 else 10 if day < 47 else 10.5,
            "steady": 5,
            "noisy": 50 * (1 + 0.06 * (day % 2)),
        }

    return [
        make_run({n: v / 1000 * noise.gauss(1, 1e-4) for n, v in milliseconds(day).items()}, day)
        for day in range(DAYS)
    ]


@pytest.fixture(scope="module")
def pages(browser, runs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    timelines = Timeline("main", "default"), Timeline("main", "other")
    for run in runs:
        timelines[0].add(run)
    timelines[1].add(make_run({"steady": 5e-3}))
    write_site(timelines, Config(), folder, None)
    samples = [[1.63, 1.64, 1.62], [2.6, 2.63, 2.61]]
    slower = row(
        "gemm_strided<float, 128>/4096", 1.633, 2.621, verdict="regressed", samples=samples
    )
    faster = row("scan", 1.0, 0.8, verdict="improved", bounds=[(0.9, 1.1), (0.7, 0.9)])
    suspect = row("sort", 1.0, 1.1, verdict="inconclusive", suspect=True)
    report = comparison(slower, faster, suspect, *steady(60), suites=[suite(0.03, "regressed")])
    write_reports(report, Context(notes=[NOTE]), folder)
    errors = []
    with browser.new_context() as context:
        context.on("weberror", lambda error: errors.append(error.error))
        opened = {name: context.new_page() for name in ("index", "report")}
        for name, page in opened.items():
            page.goto((folder / f"{name}.html").as_uri())
        yield opened
    assert errors == []


@pytest.fixture(scope="module", params=SCREENS, ids=lambda each: f"{each[0]}-{each[1]}")
def screen(request, pages):
    width, scheme = request.param
    for page in pages.values():
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(color_scheme=scheme)
    return pages


@pytest.fixture
def dashboard(screen, tmp_path):
    page = screen["index"]

    def show(address):
        page.evaluate("address => { history.pushState(null, '', address); return show() }", address)
        return page

    yield show
    page.screenshot(path=tmp_path / "dashboard.png")


def value_range(plot):
    expect(plot.locator(".scatterlayer .trace").first).to_be_attached()
    return plot.evaluate("plot => plot.layout.yaxis.range")


def test_a_jump_is_on_its_own_run_and_a_row_has_one_now(dashboard):
    page = dashboard("#q=sift")
    expect(page.locator(".group h2")).to_have_text(
        [f"1 regressedso far, at {commit_of(DAYS - 2)[:8]}"]
    )
    expect(page.locator("td").last).to_have_text(re.compile(r"\+97\.\d%"))
    dashboard("#q=fell")
    expect(page.locator("td:nth-child(4)")).to_have_text([re.compile(r"^29[89]\.\d ms")] * 2)
    expect(page.locator(".standing td small")).to_have_text("back in the latest run")
    assert_all_in_view(page, "td, h2")
    assert_readable(page, "td .badge, td small")


def test_a_period_hides_no_standing_regression_and_a_revert_is_no_gain(dashboard):
    page = dashboard("#since=2025-03-05&until=2025-03-10")
    outside = page.get_by_role("link", name="3 regressions from outside this period still stand")
    expect(outside).to_be_visible()
    dashboard("#days=30")
    expect(page.locator(".tally")).not_to_contain_text(re.compile("No regression still|improved"))
    expect(page.locator(".recovery h2")).to_have_text(f"1 recoveredat {commit_of(REVERTED)[:8]}")
    assert_readable(page, ".tally > *")
    outside.click()
    expect(page.locator(".standing")).to_have_count(3)


def test_an_outlier_is_marked_at_the_edge_and_the_axis_zooms(dashboard):
    page = dashboard("#view=charts&q=spiky")
    plot = page.locator(".plot")
    low, high = value_range(plot)
    assert 80 < low < 100 < 146 < high < 170
    (mark,) = plot.evaluate("plot => plot.data.find(({ name }) => name === 'outliers').y")
    assert 146 < mark < high

    plot.scroll_into_view_if_needed()
    box = plot.locator(".nsewdrag").first.bounding_box()
    page.mouse.move(box["x"] + 100, box["y"] + 5)
    page.mouse.down()
    page.mouse.move(box["x"] + 100, box["y"] + box["height"] / 3, steps=3)
    page.mouse.up()
    expect(page.get_by_role("button", name="Reset zoom")).to_be_visible()
    assert ".y=1" in page.url
    assert 120 < value_range(plot)[0] < 146
    assert_all_in_view(page, "figcaption > *")
    page.get_by_role("button", name="runs off the scale").click()
    assert value_range(plot)[1] > 4000


def test_a_small_step_pushes_no_long_level_off_the_chart(pages):
    page = pages["index"]
    page.evaluate("location.hash = '#view=charts&q=tuned'")
    expect(page.locator("figure h3")).to_have_text("s/b: tuned (time)")
    low, high = value_range(page.locator(".plot"))
    assert low < 10 < 30 < high


def test_compare_runs_shows_its_own_filters_keeps_the_focus_and_judges_as_the_command(
    dashboard, runs
):
    page = dashboard("#view=compare&days=7&only=standing&runner=default")
    fields = "fields => fields.map((field) => [field.name, field.value])"
    assert page.locator("#filters [name]:visible").evaluate_all(fields) == [["q", ""], ["only", ""]]
    judged = compare_runs(runs[-2:], ["from", "to"], Config(), runs[:-1])
    verdicts = {f"s/b: {each.key.name} (time)": each.verdict for each in judged.rows}
    assert len(set(verdicts.values())) == 4
    names, shown = (page.locator(f"td {each}").all_inner_texts() for each in ("a", ".badge"))
    assert dict(zip(names, shown, strict=True)) == verdicts

    page.get_by_label("From: run").focus()
    for day in DAYS - 3, DAYS - 4:
        page.keyboard.press("ArrowDown")
        expect(page.locator(".picker code").first).to_have_text(commit_of(day)[:8])
        expect(page.get_by_label("From: run")).to_be_focused()
    assert_all_in_view(page, "td, .picker > *")
    assert_readable(page, "td .badge")


def test_a_search_finds_a_steady_row_and_a_commit(dashboard):
    page = dashboard("#q=steady")
    expect(page.locator("figure h3")).to_have_text("s/b: steady (time)")
    dashboard(f"#q={commit_of(SLOWED)[:8]}")
    expect(page.locator(".group td a")).to_have_text(["s/b: spiky (time)"])
    dashboard("#q=deadbeef")
    expect(page.locator("main")).to_contain_text("No stored run measured such a commit")
    dashboard(f"#view=compare&q={commit_of(7)}")
    expect(page.locator(".picker code")).to_have_text([commit_of(day)[:8] for day in (6, 7)])
    dashboard(f"#q={commit_of(7).upper()}+steady")
    assert_all_in_view(page, ".commit p")
    page.locator(".commit").get_by_text("compare with the run before").click()
    expect(page.locator("td .badge")).to_have_text(["unchanged"])


def test_the_report_is_readable_and_gives_one_figure_for_a_change(screen, tmp_path):
    page = screen["report"]
    page.evaluate("scrollTo(0, 0)")
    page.screenshot(path=tmp_path / "report.png")
    assert "%" not in page.inner_text(".banner")
    table = page.locator("table").first
    expect(table.locator("th").last).to_have_text("Change (95% interval)")
    assert re.findall(r"[\d.]+%", table.locator("tbody tr").first.inner_text()) == ["60.5%"]

    note = page.locator("p", has_text="No row matched")
    expect(note.locator("strong code")).to_have_text("a<b")
    expect(note.get_by_role("link", name="the run")).to_be_visible()
    expect(page.locator("img")).to_have_count(0)

    assert_all_in_view(page, "#rows td:not(:empty)")
    changed = "#rows tr:not(.unchanged)"
    assert_readable(page, f"{changed} td:not(.icon), {changed} small, .banner strong, .hint")
    page.locator("#rows tbody tr").nth(50).scroll_into_view_if_needed()
    expect(table.locator("th").last).to_be_in_viewport(ratio=1)
    page.screenshot(path=tmp_path / "report-scrolled.png")
