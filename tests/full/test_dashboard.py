"""The dashboard in headless Chromium, opened from disk."""

import json
import random
import re
import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from bot.commands.dashboard import write_site
from bot.config import Config
from bot.results import Machine
from bot.trends.timeline import Timeline
from tests.support import history
from tests.support.browser import assert_all_in_view
from tests.support.history import MI300, make_run, planted_runs, save
from tests.support.history import commit_of as commit

MARKUP = '</script><img src=x onerror="window.ran=1"><a href="#x">b</a>'
REPO = "https://example.com/team/kernels"
GEMM = "#view=charts&row=s/b:+gemm+(time)&runner=default"
#: For the tests that load Plotly, which is slow, and do not depend on the width.
at_one_width = pytest.mark.parametrize("visit", [1280], indirect=True)


def build(folder, runs, title="Benchmarks"):
    timelines = {}
    for run in runs:
        line = run.name or "main", run.runner
        timelines.setdefault(line, Timeline(*line)).add(run)
    return write_site(list(timelines.values()), Config(title=title), folder, REPO)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    noise, runs = random.Random(0), []
    for day in range(60):
        levels = {
            "gemm": 1.2 if day >= 50 else 1,
            MARKUP: 0.5 if day >= 20 else 1,
            "scan": 3 if day == 59 else 1,
            **{f"quiet{number}": 1 for number in range(27)},
            **({"retired": 1} if day < 10 else {}),
        }
        samples = {n: [v * noise.gauss(1e-3, 3e-6) for _ in range(3)] for n, v in levels.items()}
        machine = replace(MI300, driver=MARKUP) if day >= 20 else MI300
        runs.append(make_run(samples, day, machine=machine))
    mi250 = replace(MI300, gpu="MI250")
    runs += (make_run({"gemm": 2e-3}, day, runner="mi250", machine=mi250) for day in range(60))
    return build(tmp_path_factory.mktemp("site"), runs, MARKUP)


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    runs = [*planted_runs(small=35), *planted_runs("mi250")]
    return build(tmp_path_factory.mktemp("planted"), runs)


def traces(plot):
    expect(plot.locator(".scatterlayer .trace").first).to_be_attached()
    return plot.evaluate("plot => plot.data.map(trace => [trace.name, trace.y])")


def test_it_leads_with_the_costliest_standing_commit(visit, planted):
    page = visit(planted)
    first = page.locator(".group").first
    expect(first.locator("h2")).to_contain_text(f"18 regressedat {commit(history.COSTLY)[:8]}")
    expect(page.locator(".group h2").nth(1)).to_contain_text(commit(history.CHEAP)[:8])
    expect(first.locator("th")).to_have_text(["Row", "Before", "After", "Now", "Change"])
    row = [
        re.compile(r"gemm/8.*also main on"),
        *map(re.compile, (r"^(0\.99|1\.00)", "^1.[45]", "^1.[45]", r"^\+(49|50)")),
    ]
    expect(first.locator("tbody tr").first.locator("td")).to_have_text(row)
    expect(first.locator("h2 a")).to_have_attribute(
        "href", f"{REPO}/commit/{commit(history.COSTLY)}"
    )
    between = f"{REPO}/compare/{commit(history.COSTLY - 1)}...{commit(history.COSTLY)}"
    expect(first.get_by_text("commits in between")).to_have_attribute("href", between)

    page.get_by_role("link", name="4 undone").click()
    expect(page.locator(".group h2")).to_contain_text("since undone")
    expect(page.locator("td .undone").first).to_have_text(re.compile(r"\+4,6\d\d\.\d%"))
    expect(page.locator(".group .regressed")).to_have_count(0)
    assert_all_in_view(page, "td .badge")

    page.get_by_label("Kind of change").select_option("machine")
    expect(page.locator(".group h2").first).to_contain_text("between two runs of")
    expect(page.locator(".cause")).to_contain_text(
        ["The code was the same", "driver 6.10.5 → 6.12"]
    )


@at_one_width
def test_a_filter_ranks_what_it_leaves(visit, planted):
    page = visit(planted, "#q=c&runner=mi250&only=standing")
    expect(page.locator(".group h2")).to_contain_text([commit(history.CHEAP)[:8]])


@at_one_width
def test_a_search_for_a_commit_keeps_its_share_of_the_loss(visit, planted):
    page = visit(planted)
    cheap = commit(history.CHEAP)[:8]
    unfiltered = page.locator(".standing h2", has_text=cheap).text_content()
    assert re.search(r"\b\d\d?% of the loss", unfiltered)
    page.get_by_label("Search rows or commits").fill(cheap)
    expect(page.locator(".standing h2")).to_have_text([unfiltered])


def test_a_new_jump_and_the_machine_follow_and_markup_stays_text(visit, site):
    page = visit(site)
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(page.locator(".group h2")).to_have_text(
        [
            f"1 regressedat {commit(50)[:8]}, 100% of the loss",
            f"1 regressedso far, at {commit(59)[:8]}",
            f"1 improvedat {commit(20)[:8]}",
        ]
    )
    driver = page.locator(".group").nth(2)
    expect(driver.locator(".cause")).to_contain_text(f"driver 6.10.5 → {MARKUP}")
    expect(driver.locator("td").first).to_have_text(f"s/b: {MARKUP} (time)")

    plot = driver.locator(".plot")
    plot.scroll_into_view_if_needed()
    plot.locator(".xy2 .point, .overplot .xy2 .point").first.hover(force=True)
    expect(plot.locator(".hovertext")).to_contain_text("<img src=x")
    expect(plot.locator(".hovertext a")).to_have_count(0)
    assert_all_in_view(page, "td, .cause, h1")


@at_one_width
def test_a_chart_has_each_runner_the_spread_the_step_and_the_machine(visit, site):
    page = visit(site)
    page.get_by_role("link", name="s/b: gemm (time)").first.click()
    expect(page.locator(".key")).to_have_text(["main on default", "main on mi250"])
    drawn = traces(page.locator(".plot"))
    assert [name for name, _ in drawn] == ["spread", "values", "values", "steps", "machine"]
    assert drawn[1][1] == pytest.approx([1] * 50 + [1.2] * 10, rel=0.02)
    assert drawn[2][1] == [2] * 60


@at_one_width
def test_a_zoom_and_a_point_are_in_the_url_and_the_axes_follow(visit, site):
    page = visit(site, GEMM)
    plot = page.locator(".plot")
    points = plot.locator(".trace").nth(1).locator(".point")
    points.nth(10).scroll_into_view_if_needed()
    page.mouse.move(*middle(points.nth(10)))
    page.mouse.down()
    page.mouse.move(*middle(points.nth(18)), steps=4)
    page.mouse.up()
    expect(plot.locator(".xtick").first).to_have_text(re.compile("2025-01-1[12]"))
    # Plotly takes a second press within 300 ms for a double click.
    page.wait_for_timeout(350)
    page.mouse.click(*middle(points.nth(14)), delay=100)
    expect(page.locator(".detail")).to_contain_text(commit(14)[:8])

    page.reload()
    expect(plot.locator(".xtick").last).to_have_text(re.compile("2025-01-1[89]"))
    assert plot.evaluate("plot => plot.layout.yaxis.range") == pytest.approx([1, 1], abs=0.02)
    link = page.locator(".detail a").first
    expect(link).to_have_attribute("href", f"{REPO}/commit/{commit(14)}")
    assert traces(plot)[-1][0] == "chosen"

    page.get_by_role("button", name="Reset zoom").click()
    expect(plot.locator(".xtick").last).to_contain_text("2025-02")
    page.go_back()
    expect(plot.locator(".xtick").last).to_contain_text("2025-01")


def middle(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


@at_one_width
def test_a_past_period_keeps_the_row_and_an_empty_one_says_so(visit, site):
    page = visit(site, "#view=charts&row=s/b:+retired+(time)")
    page.get_by_label("Period").select_option("7")
    expect(page.locator(".plot")).to_have_text("This row has no runs in this period.")
    page.get_by_label("Since").fill("2025-01-03")
    page.get_by_label("Until").fill("2025-01-06")
    page.reload()
    assert len(dict(traces(page.locator(".plot")))["values"]) == 4
    expect(page.locator(".xtick").first).to_have_text("2025-01-03")
    expect(page.get_by_label("Period")).to_have_value("dates")
    page.go_back()
    page.go_back()
    expect(page.get_by_label("Period")).to_have_value("7")


def test_back_returns_to_the_same_place(visit, planted):
    page = visit(planted, charts=False)
    page.locator("main > .more").click()
    link = page.locator(".group").nth(15).locator("td a").first
    link.scroll_into_view_if_needed()
    before = link.bounding_box()
    link.click()
    expect(page.locator(".single")).to_be_visible()
    page.go_back()
    expect(link).to_be_in_viewport()
    assert link.bounding_box() == before


def test_a_swipe_over_a_chart_scrolls_and_a_tap_chooses_a_run(visit, site):
    page = visit(site, "#view=charts", has_touch=True)
    plot = page.locator(".plot").first
    point = plot.locator(".trace").nth(1).locator(".point").nth(30)
    expect(point).to_be_in_viewport()
    page.touchscreen.tap(*middle(point))
    expect(page.locator(".detail").first).to_contain_text(commit(30)[:8])

    touch, (x, y) = page.context.new_cdp_session(page), middle(plot)
    for kind, move in ("Start", 0), *(("Move", 20 * n) for n in range(1, 8)), ("End", None):
        fingers = [] if move is None else [{"x": x - move / 3, "y": y - move}]
        touch.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": fingers})
    page.wait_for_function("scrollY > 50")
    assert "zoom" not in page.url


@at_one_width
def test_filters_stay_in_the_url_and_rows_load_when_they_are_seen(visit, site):
    page = visit(site, "#view=charts")
    expect(page.locator("figure")).to_have_count(24)
    traces(page.locator(".plot").first)
    assert page.locator("script[src*='row-']").count() < 12
    page.get_by_role("button", name="Show more (7 left)").click()
    expect(page.locator("figure")).to_have_count(31)

    page.get_by_label("Kind of change").select_option("regressed")
    expect(page.locator("figure")).to_have_count(2)
    page.get_by_label("Search rows").fill("TIME gem")
    page.get_by_label("Runner").select_option("default")
    page.get_by_label("Period").select_option("30")
    page.reload()
    expect(page.get_by_label("Search rows")).to_have_value("TIME gem")
    expect(page.locator(".key")).to_have_text(["main on default"])
    assert len(dict(traces(page.locator(".plot")))["values"]) == 31
    page.get_by_label("Search rows").fill("nothing")
    expect(page.locator("main")).to_contain_text("No row matches the filters.")
    page.get_by_role("link", name="Clear the filters").click()
    expect(page.locator("figure")).to_have_count(24)


def test_any_two_runs_are_compared(visit, site):
    page = visit(site, "#view=compare")
    expect(page.locator("td .regressed")).to_have_count(1)
    expect(page.locator(".cause")).to_have_count(0)
    page.get_by_label("From: run").select_option("13")
    expect(page.locator("td .regressed")).to_have_count(2)
    page.reload()
    verdicts = ["regressed"] * 2 + ["improved"] + ["unchanged"] * 27
    expect(page.locator("td .badge")).to_have_text(verdicts)
    expect(page.locator(".cause")).to_contain_text("The software differs")
    assert_all_in_view(page, "td .badge, .picker > *")
    page.get_by_label("To: name and runner").select_option(label="main on mi250")
    expect(page.locator("td .badge")).to_have_text(["missing"] * 29 + ["incomparable"])
    expect(page.locator(".cause")).to_contain_text("no row is judged: gpu MI300X → MI250")
    page.get_by_label("Search rows").fill("nothing")
    expect(page.locator(".compare")).to_contain_text("No row matches the filters.")


def test_an_imported_run_is_judged_beside_a_new_one_and_links_to_its_repository(visit, project):
    bench = {"name": "gemm", "value": 1, "unit": "ms"}
    entry = {"commit": {"id": commit(0)}, "date": 1.7e12, "benches": [bench]}
    project.write({"data.js": json.dumps({"repoUrl": REPO, "entries": {"Old": [entry]}})})
    assert project.benchbot("history", "import", "data.js", "--suite", "Old=s/b").returncode == 0
    save(project, [make_run({"gemm": 57e-3}, 1)])
    assert project.benchbot("dashboard", "--output", "site").returncode == 0
    page = visit(project.path / "site/index.html", "#view=compare")
    expect(page.locator("td").nth(3)).to_have_text("+5,600.0%")
    expect(page.locator("td .badge")).to_have_text("regressed")
    expect(page.locator(".cause")).to_contain_text("the verdicts assume that it is the same")
    expect(page.locator(".picker a").first).to_have_attribute("href", f"{REPO}/commit/{commit(0)}")
    assert_all_in_view(page, "td")


def test_two_names_without_hardware_are_judged_with_a_warning(visit, tmp_path):
    runs = [make_run({"a": 1 + n}, n, machine=Machine(), name=f"gpu{n}") for n in (0, 1)]
    page = visit(build(tmp_path, runs), "#view=compare")
    page.get_by_label("To: name and runner").select_option(label="gpu1 on default")
    expect(page.locator(".cause")).to_contain_text("Check that gpu0 on default and gpu1 on default")
    expect(page.locator("td .badge")).to_have_text("regressed")


def test_two_runs_of_one_commit_blame_no_code(visit, tmp_path):
    runs = [make_run({"a": ms / 1000}, day, commit(0)) for day, ms in enumerate((2, 2.5))]
    page = visit(build(tmp_path, runs), "#view=compare")
    expect(page.locator(".cause")).to_contain_text("Both runs measured one commit")
    expect(page.locator("td").nth(1)).to_have_text("2.000 ms")


def test_a_missing_file_is_said_so(visit, site, tmp_path):
    shutil.copytree(site.parent, tmp_path / "site", ignore=shutil.ignore_patterns("runs-0-1.js"))
    page = visit(tmp_path / "site/index.html", "#view=compare")
    expect(page.locator("main")).to_contain_text("data/runs-0-1.js could not be loaded")
