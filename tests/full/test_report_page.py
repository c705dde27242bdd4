"""report.html in Chromium."""

import random

import pytest
from playwright.sync_api import expect

from bot.compare.runs import compare_measurements, compare_runs
from bot.config import Config
from bot.report.context import Context
from bot.report.files import write_reports
from bot.results import Measurement
from tests.report.cases import comparison, row, steady, suite
from tests.support.browser import assert_all_in_view
from tests.support.history import make_run

NAMES = "#rows tbody td:nth-child(2) code"
LABELS = [f"Baseline_MI300X_rocm7_nightly_2025031{n}_004405_compute_runtime" for n in range(8)]


def written(report, folder):
    write_reports(report, Context(), folder)
    return folder / "report.html"


def many_inputs(count):
    """The second input is worst in `b`, and the last in `a`. The last also lacks a row."""
    kernel = "void gemm_strided_batched<float, 128, 64>/m:4096/n:4096/k:1024"
    same = {"a": 1, "b": 1, "c": 1, kernel: 1, "gone": 1}
    values = [same, same | {"b": 3, "c": 0.5}, *[same] * (count - 3)]
    values.append({"a": 2, "b": 1.5, "c": 1.00000002, kernel: 1})
    return compare_runs(list(map(make_run, values)), LABELS[:count], Config())


@pytest.mark.parametrize("count", [3, 8])
def test_long_file_names_leave_room_for_the_names_and_the_change(visit, tmp_path, count):
    page = visit(written(many_inputs(count), tmp_path))
    judged = f"{LABELS[count - 1]} is judged against {LABELS[0]}"
    expect(page.locator(".banner")).to_contain_text(judged)
    roles = ["reference", *["not judged"] * (count - 2), "judged"]
    expect(page.locator("#rows th small")).to_have_text(roles)
    expect(page.locator(".missing")).to_contain_text("the reference has this row")
    for width in page.viewport_size["width"], 1920:
        page.set_viewport_size({"width": width, "height": 800})
        assert_all_in_view(page, "#rows td:not(:empty)")
        assert page.locator("#rows td").nth(1).bounding_box()["width"] > 270


def test_each_input_sorts_by_its_own_change(visit, tmp_path):
    page = visit(written(many_inputs(3), tmp_path))
    for first in "b", "c", "a":
        page.get_by_role("button", name="20250311").click()
        expect(page.locator(NAMES).first).to_have_text(first)


def test_the_page_explains_itself_in_plain_text(visit, tmp_path):
    report = many_inputs(3)
    report.gates = {"s": ["budget"]}
    page = visit(written(report, tmp_path))
    for word in "Relative perf", "geomean", "underlined":
        expect(page.locator(".hint", has_text=word)).to_be_visible()
    expect(page.locator(".banner code").first).to_have_text("fail-on")
    text = page.inner_text("body")
    assert ("`" in text, "e-0" in text, "+0.000002%" in text) == (False, False, True)


def test_every_row_is_found_by_its_words_and_its_name_stays_text(visit, tmp_path):
    name = "</script><img src=x> last"
    slow = (row(f"slow/{n}", 1.0, 1.3, verdict="regressed") for n in range(600))
    last = row(name, 2.5e9, 2.475e9, unit="B/s", better="higher", interval=None)
    page = visit(written(comparison(*slow, *steady(600), last), tmp_path))
    expect(page.locator(NAMES)).to_have_count(500)
    page.click("#more")
    expect(page.locator(NAMES)).to_have_count(1000)
    expect(page.locator("#more")).to_have_text("Show more (201 left)")
    for words, count in {
        "": "1,201 rows",
        "slower": "600 of 1,201 rows",
        "unchanged": "601 of 1,201 rows",
        "nothing": "No row matches",
        "LAST gb/s -1.0%": "1 of 1,201 rows",
    }.items():
        page.fill("#search", words)
        expect(page.locator("#count")).to_have_text(count)
    expect(page.locator(NAMES)).to_have_text(name)


# Its elements, their attributes and its text, whatever the white space.
OUTLINE = """(node) => [node.textContent, ...[...node.querySelectorAll("*")].map((each) =>
  [each.tagName, ...[...each.attributes].map(({ value }) => parseFloat(value) || value)].join())
].map((text) => text.replace(/\\s+/g, ""))"""


@pytest.mark.parametrize(
    "fields",
    [
        {"verdict": "regressed", "interval": None, "metric": "<b>{name}"},
        {"verdict": "regressed", "samples": [[1, 1.1, None], [2.5, 2.4, 2.6]], "trend": [1, 2]},
        {"verdict": "inconclusive", "reason": "see `rounds`", "bounds": [(0.9, 1.1), None]},
    ],
    ids=["plain", "plotted", "with a reason"],
)
def test_rows_past_the_500th_look_like_the_first(visit, tmp_path, fields):
    page = visit(written(comparison(*[row("a", 1.0, 2.5, **fields)] * 501), tmp_path))
    page.click("#more")
    rows = page.locator("#rows tbody tr")
    expect(rows).to_have_count(501)
    assert rows.last.evaluate(OUTLINE) == rows.first.evaluate(OUTLINE)


def test_a_projects_own_blocks_have_the_macros_and_the_script(visit, tmp_path):
    own = """{% extends "shipped/report.html.j2" %}{% block suites %}<p id="own">Ours{% endblock %}
    {% block rows %}{{ name(lines[0]) }}<input id="search"><button id="more"></button>
    <table id="rows">{{ table_head() }}<tbody>{{ table_rows(lines) }}</tbody></table>
    <script id="further" type="application/json">{"plotSize": {{ plot_size | tojson }},
    "rows": [{% for piece in further_json %}{{ piece }}{% endfor %}]}</script>
    <script>{% include "shipped/report.js" %}</script>{% endblock %}"""
    write_reports(comparison(*steady(502)), Context(templates={"report.html.j2": own}), tmp_path)
    page = visit(tmp_path / "report.html")
    page.click("#more")
    expect(page.locator(NAMES)).to_have_count(502)
    expect(page.locator("#own")).to_have_count(1)


def test_a_changed_row_plots_its_samples_in_round_order(visit, tmp_path):
    noise = random.Random(0)

    def side(humps, noisy):
        levels = {"humps": humps, "noisy": noisy, "same": [1] * 24}
        run = make_run({n: [v * noise.gauss(1, 0.002) for v in own] for n, own in levels.items()})
        run.benchmarks[0].rounds, run.benchmarks[0].stopped = 24, "rounds"
        return run

    base, head = side([1] * 24, [1] * 24), side([1.2, 1.6] * 12, [0.96, 1.07, 1.12] * 8)
    page = visit(written(compare_measurements([Measurement(head, base)], Config()), tmp_path))
    expect(page.locator("tr:has(svg) td:nth-child(2) code")).to_have_text(["humps", "noisy"])
    centres = "dots => dots.map(dot => [dot.cx.baseVal.value, dot.cy.baseVal.value])"
    plot = page.locator("svg").first
    old, new = (
        plot.locator(f".{s} circle").evaluate_all(centres) for s in ("reference", "candidate")
    )
    assert [x for x, _ in old] == [x for x, _ in new] == sorted({x for x, _ in new})
    assert [y < 20 for _, y in new] == [False, True] * 12
    assert min(y for _, y in old) > max(y for _, y in new)
    expect(plot.locator(".candidate title").nth(1)).to_contain_text("round 2: 1")
    assert_all_in_view(page, "#rows td, svg")


def test_suspects_and_suites_are_shown(visit, tmp_path):
    suspect = row("a", 1.0, 1.1, verdict="inconclusive", suspect=True, samples=[[1, 1], [1, 1.2]])
    suites = [suite(0.001, "unchanged", "scan"), suite(0.015, "regressed")]
    page = visit(written(comparison(suspect, *steady(3), suites=suites), tmp_path))
    expect(page.locator("#suites td:last-child")).to_have_text(
        ["regressed: 1.5% slower (1.3 to 1.7)", "unchanged: 0.1% slower (−0.1 to 0.3)"]
    )
    page.fill("#search", "suspect")
    expect(page.locator("#rows tbody tr")).to_contain_text(["probably 10.0% slower"])
    expect(page.locator("#rows svg")).to_be_visible()
    assert_all_in_view(page, "td")
