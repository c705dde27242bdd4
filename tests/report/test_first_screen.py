"""What a reader sees before opening anything: one line a case, and then the next step."""

import json
import re
import shlex
from dataclasses import replace

import pytest

from bot.report.comment import render_comment
from bot.results import CUT_SHORT
from bot.shards import is_chosen
from tests.report.cases import (
    BASE,
    CONTEXT,
    budget,
    comparison,
    detail,
    failure,
    row,
    steady,
    suite,
)
from tests.report.rendering import printed
from tests.support.fake_engine import values_of

RATE = {"metric": "bandwidth", "unit": "B/s", "better": "higher"}
ON_A_PULL_REQUEST = replace(CONTEXT, can_accept=True)


def visible(comment):
    """The lines that are not blank and not folded away."""
    lines, depth = [], 0
    for line in filter(None, comment.splitlines()):
        lines += [line] if not depth else []
        depth += line.count("<details") - line.count("</details>")
    return lines


def case(name, ratio, verdict):
    return [
        row(name, 1.0, ratio, verdict=verdict),
        row(name, ratio, 1.0, verdict=verdict, **RATE),
    ]


def next_step(*rows, context=ON_A_PULL_REQUEST, **fields):
    lines = visible(render_comment(comparison(*rows, **fields), context))
    return next((line for line in lines if line.startswith("**Next.**")), None)


@pytest.mark.parametrize("sizes", [1, 5, 20])
def test_one_slowed_function_among_100_cases_takes_at_most_15_lines(sizes):
    rows = [each for i in range(sizes) for each in case(f"slow/{i}", 1.3 + i / 100, "regressed")]
    rows += (each for i in range(10) for each in case(f"loud{i}/1", 1.1, "inconclusive"))
    rows += (each for i in range(90 - sizes) for each in case(f"f{i // 5}/{i}", 1.0, "unchanged"))
    comment = render_comment(comparison(*rows, details=[detail()]), ON_A_PULL_REQUEST)
    lines = visible(comment)

    assert len(lines) <= 14  # so that there is room for one more, such as a suspect
    assert lines[1].startswith(f"🔴 **{sizes} regressed**, {90 - sizes} unchanged, 10 too noisy")
    table = [line for line in lines if line.startswith("| 🔴")]
    assert len(table) == min(sizes, 5)
    assert f"`slow/{sizes - 1}`" in table[0]
    assert table[0].endswith("; also bandwidth |")
    assert "loud" not in "".join(lines)
    assert [line for line in lines if not line.startswith("<details>")][-1].startswith("**Next.**")
    assert all(f"`{each.key.name}`" in comment for each in rows)


def test_the_first_screen_has_one_figure_for_a_change_and_labels_its_interval():
    slow = row("slow", 0.000624, 0.0010016, verdict="regressed", interval=(0.59, 0.62))
    compared = comparison(slow, *steady(20), suites=[suite(-0.08, "improved")])
    comment = render_comment(compared, CONTEXT)
    for screen in "\n".join(visible(comment)), printed(compared, CONTEXT).split("copy/")[0]:
        assert re.findall(r"[\d.]+%", screen) == ["95%", "60.5%"]
        assert "Change (95% interval)" in screen
    assert "| 62.3% | 60.5% slower (59.0 to 62.0) |" in comment
    exact = row("size", 1.0, 2.0, verdict="regressed", interval=None)
    assert "interval" not in render_comment(comparison(exact), CONTEXT)


def test_a_small_report_says_each_thing_once():
    comment = render_comment(comparison(SLOWER, *steady(2), details=[detail()]), CONTEXT)
    assert [comment.count(text) for text in ("`a`", "`copy/0`", "benchbot run")] == [1, 1, 1]
    assert "Relative perf in group <code>a</code> (1): 90.9%" in comment
    assert not re.search("<details(?:(?!</details>).)*<details", comment, re.DOTALL)


@pytest.mark.parametrize("count", [4, 300])
def test_next_reproduces_every_regressed_row(count):
    places = [("mi300", "gemm", "sgemm"), ("mi300", "gemm", "dgemm"), ("mi300", "conv", "x")]
    rows = [
        row(f"k({i})", 1.0, 2.0, verdict="regressed", place=places[i % 3], variant=f"N={i}")
        for i in range(count)
    ]
    words = shlex.split(next_step(*rows, *steady(2)).split("`")[1])
    assert len(words) < 30
    globs, (pattern,) = values_of("--benchmark", words), values_of("--filter", words) or [""]
    assert values_of("--suite", words) == ["gemm", "conv"]
    assert all(is_chosen(each.target, globs) and re.search(pattern, each.key.name) for each in rows)
    assert count > 4 or not re.search(pattern, "copy/0")


@pytest.mark.parametrize("count", [4, 300])
def test_next_leaves_out_other_cases_though_the_names_are_long(count):
    name = "bench/test_primitives.py::test_{}[BaseConverter-{}]".format
    slow = [name(("dump_int", "load")[i % 2], i) for i in range(count)]
    rows = [row(each, 1.0, 2.0, verdict="regressed") for each in slow]
    (pattern,) = values_of("--filter", shlex.split(next_step(*rows).split("`")[1]))
    assert len(pattern) < 250
    assert all(re.search(pattern, each) for each in slow)
    assert not re.search(pattern, name("dump_float", 0))
    assert count > 4 or not re.search(pattern, name("load", 11))


def test_a_size_keeps_the_kind_of_prefix_that_its_tool_printed(project):
    for name, value in ("a", 1000), ("b", 1500.5):
        rows = [{"name": unit, "unit": unit, "value": value} for unit in ("MiB", "MB")]
        project.write({f"{name}.json": json.dumps(rows)})
    comment = project.report("compare", "a.json", "b.json").comment.replace("\xa0", " ")
    assert "| 1000 MiB | 1500 MiB |" in comment
    assert "| 1.000 GB | 1.500 GB |" in comment


def test_a_second_function_is_not_hidden_behind_the_first():
    rows = [row(f"slow/{i}", 1.0, 2.0, verdict="regressed") for i in range(20)]
    rows += [row("mild/1", 1.0, 1.05, verdict="regressed")]
    rows += [row("slow/maybe", 1.0, 1.1, verdict="inconclusive", suspect=True)]
    shown = "\n".join(visible(render_comment(comparison(*rows), CONTEXT)))
    assert "`mild/1`" in shown
    assert "probably 10.0% slower" in shown
    assert "More results: 15 regressed" in shown


def test_noisy_cases_are_listed_once_but_for_the_ten_that_moved_most():
    noisy = [
        row(f"loud/{i}", 1.0, 1 + i / 100, verdict="inconclusive", reason="too noisy")
        for i in range(40)
    ]
    compared = comparison(*noisy, *steady(50))
    comment = render_comment(compared, CONTEXT)
    assert [comment.count(f"`loud/{i}`") for i in range(40)] == [1] * 30 + [2] * 10
    assert "More results: 40 too noisy to tell" in comment
    assert "the groups list 30 more. A noisy row" in comment
    short = render_comment(compared, CONTEXT, limit=2500)
    absent = sum(f"`loud/{i}`" not in short for i in range(40))
    assert f" {absent} noisy cases. Everything is in" in short


def test_noisy_rows_do_not_push_a_regression_off_the_terminal():
    rows = *steady(90, "loud", verdict="inconclusive"), SLOWER
    text = printed(comparison(*rows), CONTEXT)
    assert text.count("loud/") == 10
    assert "and 80 more rows" in text


def test_a_suspects_own_fail_on_is_not_blamed_for_an_advisory_regression():
    rows = SLOWER, row("b", 1.0, 1.1, verdict="inconclusive", suspect=True, fail_on=[])
    comment = render_comment(comparison(*rows, gates={"gemm": ["failure"]}), CONTEXT)
    assert "`fail-on` does not list `regression`" in comment


def test_gains_are_in_view_unless_something_needs_action():
    rows = row("quick", 2.0, 1.0, verdict="improved"), *steady(20)
    alone = render_comment(comparison(*rows), CONTEXT)
    beside = render_comment(comparison(*rows, row("a", 1.0, 2.0, verdict="regressed")), CONTEXT)
    assert "`quick`" in "".join(visible(alone))
    assert "`quick`" not in "".join(visible(beside))


def test_a_cases_line_is_its_worst_metric_and_names_the_others_that_changed():
    rows = [
        row("serve", 1.0, 0.8, verdict="improved"),
        row("serve", 100.0, 150.0, verdict="regressed", metric="memory", unit="B"),
        row("serve", 1.0, 1.0, metric="steady"),
    ]
    (line,) = (
        each
        for each in visible(render_comment(comparison(*rows), CONTEXT))
        if "serve`" in each and "|" in each
    )
    assert line.startswith("| 🔴 | `serve` memory |")
    assert line.endswith("50.0% larger (49.4 to 50.7); time 20.0% faster |")


SLOWER = row("a", 1.0, 1.1, verdict="regressed")
SUSPECT = row("a", 1.0, 1.1, verdict="inconclusive", suspect=True)


@pytest.mark.parametrize(
    ("rows", "fields", "says", "accept"),
    [
        ([SLOWER], {}, "Reproduce with `benchbot run --base", True),
        ([SLOWER], {"gates": {"gemm": []}}, "--filter '^a$' --keep`.", False),
        ([], {"suites": [suite(0.017, "regressed")]}, "--suite gemm --keep`.", False),
        (
            [],
            {"suites": [suite(0.02, "regressed")], "gates": {"gemm": ["geomean"]}},
            "gemm --keep`",
            True,
        ),
        ([SUSPECT], {}, "`rounds.overtime`", False),
        ([SUSPECT], {"gates": {"gemm": ["suspect"]}}, "--filter '^a$' --keep`.", True),
        ([], {"failures": [failure("b")]}, "Fix what failed. Reproduce with", False),
        ([], {"failures": [failure("b", column=BASE)]}, "failed on base", False),
        ([], {"budgets": [budget("a", False)]}, "budget", False),
        ([row("a", 1.0, None, verdict="missing")], {}, "on purpose", False),
        (
            [row("a", None, None, verdict="missing", metric="")],
            {"gates": {"gemm": ["missing"]}},
            "on purpose",
            True,
        ),
        ([row("a", verdict="incomparable")], {}, "do what its reason says", False),
        (steady(3, "loud", verdict="inconclusive"), {}, "`benchbot calibrate`", False),
        ([], {"doubted": True}, "warning", False),
    ],
)
def test_whatever_is_not_green_has_a_next_step(rows, fields, says, accept):
    step = next_step(*steady(2), *rows, **fields)
    assert says in step
    assert ("`/benchmark accept REASON`" in step) == accept


@pytest.mark.parametrize(
    ("gone", "rule"),
    [
        (["a p99"], 'row: "a", metric: "p99", ignore: true}'),
        (["a p99", "b p99"], 'metric: "p99", ignore: true}'),
        (["a p99", "a time"], 'row: "a", ignore: true}'),
        (["a p99", "b time"], "fail-on: "),
    ],
)
def test_the_rule_for_a_removed_metric_ignores_none_that_is_still_measured(gone, rule):
    rows = [
        row(name, 1.0, None, verdict="missing", metric=metric)
        if f"{name} {metric}" in gone
        else row(name, 1.0, 1.0, metric=metric)
        for name in "ab"
        for metric in ("time", "p99")
    ]
    assert rule in next_step(*rows)


def test_the_rule_after_a_narrowed_run_ignores_no_row_that_was_left_out():
    gone = row("a", 1.0, None, verdict="missing")
    assert 'row: "a", ignore: true}' in next_step(gone, narrowed=True)


def test_green_has_no_next_step_and_only_a_pull_request_can_accept():
    assert next_step(*steady(2)) is None
    assert "accept" not in next_step(SLOWER, context=CONTEXT)


RESULTS = {"benchmarks": [{"name": f"BM/{i}", "times": [1.5, 2e-9], "ok": True} for i in range(9)]}


@pytest.mark.parametrize(
    "results",
    [
        json.dumps(RESULTS, indent=2)[-400:].partition("\n")[2],
        json.dumps(RESULTS)[-400:],
        '<Run>\n  <mean value="3"/>\n</Run>',
    ],
    ids=["indented", "one line", "xml"],
)
def test_output_shows_what_was_said_to_people_and_not_the_end_of_the_results(results):
    def details(output):
        comment = render_comment(comparison(details=[detail(output=output)]), CONTEXT)
        return comment.partition("Output:")[2]

    said = "[warning] clocks vary\nBM/1   12 ns   500"
    assert details(results) == ""
    assert details(f"{results}\n{said}").startswith(f"\n\n```\n{said}\n```")


def test_a_gate_that_fails_beside_a_yellow_headline_says_on_what():
    gone = row("a", 1.0, None, verdict="missing")
    text = render_comment(comparison(gone, gates={"gemm": ["missing"]}), CONTEXT)
    assert "The gate fails, as `fail-on` lists `missing`." in text


def test_work_that_the_deadline_cut_short_asks_for_more_time():
    assert "Raise `deadline`" in next_step(failures=[failure(None, CUT_SHORT["deadline"])])
