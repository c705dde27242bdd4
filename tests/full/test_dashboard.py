"""The dashboard in headless Chromium, opened from disk."""

import random
import shutil
from dataclasses import replace

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.history import MI300, make_run, save

MARKUP = '</script><img src=x onerror="window.ran=1"><a href="#x">b</a>'
REPO = "https://example.com/team/kernels"
expect.set_options(timeout=30_000)


def commit(day):
    return make_run({}, day).commit


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "chromium is not on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def site(project):
    noise, runs = random.Random(0), []
    for day in range(60):
        levels = {
            "gemm": 1.2 if day >= 50 else 1,
            MARKUP: 0.5 if day >= 20 else 1,
            "scan": 3 if day == 59 else 1,
            **{f"quiet{number}": 1 for number in range(27)},
        }
        samples = {n: [v * noise.gauss(1e-3, 3e-6) for _ in range(3)] for n, v in levels.items()}
        machine = replace(MI300, driver=MARKUP) if day >= 20 else MI300
        runs.append(make_run(samples, day, machine=machine))
    save(project, [*runs, *(make_run({"gemm": 2e-3}, day, runner="mi250") for day in range(60))])
    project.write(config={"title": MARKUP})
    assert project.benchbot("dashboard", "--output", "site", "--repo-url", REPO).returncode == 0
    return project.path / "site"


@pytest.fixture
def page(browser, site):
    """Fails on a script error, on markup that ran, and on a request that leaves the site."""
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    problems = []

    def stay_on_site(route):
        if route.request.url.startswith(site.as_uri()):
            route.continue_()
        else:
            problems.append(route.request.url)
            route.abort()

    page.on("pageerror", problems.append)
    page.route("**/*", stay_on_site)
    page.goto((site / "index.html").as_uri())
    yield page
    assert not page.evaluate("window.ran")
    expect(page.locator("img")).to_have_count(0)
    page.close()
    assert problems == []


def traces(plot):
    expect(plot.locator(".scatterlayer .trace").first).to_be_attached()
    return plot.evaluate("plot => plot.data.map(trace => [trace.name, trace.y])")


def test_it_opens_on_what_changed_lately(page):
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(page.locator(".group h2")).to_have_text(
        [
            f"1 regressedso far, at {commit(59)[:8]}",
            f"1 regressedat {commit(50)[:8]}",
            f"1 improvedat {commit(20)[:8]}",
        ]
    )
    step, driver = page.locator(".group").nth(1), page.locator(".group").nth(2)
    expect(step.locator("h2 a")).to_have_attribute("href", f"{REPO}/commit/{commit(50)}")
    between = f"{REPO}/compare/{commit(49)}...{commit(50)}"
    expect(step.get_by_text("commits in between")).to_have_attribute("href", between)
    expect(driver.locator(".cause")).to_contain_text(f"driver 6.10.5 → {MARKUP}")
    expect(driver.locator("td").first).to_have_text(f"s/b: {MARKUP} (time)")

    plot = driver.locator(".plot")
    plot.scroll_into_view_if_needed()
    plot.locator(".xy2 .point, .overplot .xy2 .point").first.hover(force=True)
    expect(plot.locator(".hovertext")).to_contain_text("<img src=x")
    expect(plot.locator(".hovertext a")).to_have_count(0)


def test_a_chart_has_each_runner_the_spread_the_step_and_the_machine(page):
    page.get_by_role("link", name="s/b: gemm (time)").first.click()
    expect(page.locator(".key")).to_have_text(["main on default", "main on mi250"])
    plot = page.locator(".plot")
    drawn = traces(plot)
    assert [name for name, _ in drawn] == ["spread", "values", "values", "steps", "machine"]
    assert drawn[1][1] == pytest.approx([1] * 50 + [1.2] * 10, rel=0.02)
    assert drawn[2][1] == [2] * 60

    plot.locator(".trace").nth(2).locator(".point").nth(7).click(force=True)
    link = page.locator(".detail a").first
    expect(link).to_have_attribute("href", f"{REPO}/commit/{commit(7)}")


def test_filters_stay_in_the_url_and_rows_load_when_they_are_seen(page):
    page.get_by_role("link", name="Charts").click()
    expect(page.locator("figure")).to_have_count(24)
    traces(page.locator(".plot").first)
    assert page.locator("script[src*='row-']").count() < 12
    page.get_by_role("button", name="Show more (6 left)").click()
    expect(page.locator("figure")).to_have_count(30)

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
    expect(page.locator("main")).to_have_text("No row matches the filters.")


def test_any_two_runs_are_compared(page):
    page.get_by_role("link", name="Compare runs").click()
    expect(page.locator("td .regressed")).to_have_count(1)
    page.get_by_label("From: run").select_option("3")
    expect(page.locator("td .regressed")).to_have_count(2)
    page.reload()
    verdicts = ["regressed"] * 2 + ["improved"] + ["within noise"] * 27
    expect(page.locator("td .badge")).to_have_text(verdicts)
    page.get_by_label("To: name and runner").select_option(label="main on mi250")
    expect(page.locator("td .badge")).to_have_text(["missing"] * 29 + ["unjudged"])


def test_a_missing_file_is_said_so(page, site):
    (site / "data/runs-0-1.js").unlink()
    page.get_by_role("link", name="Compare runs").click()
    expect(page.locator("main")).to_contain_text("data/runs-0-1.js could not be loaded")
