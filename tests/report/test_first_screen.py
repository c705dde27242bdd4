"""What a reader sees before opening anything: one line a case, and then the next step."""

import json
from dataclasses import replace

import pytest

from bot.report.comment import render_comment
from bot.results import CUT_SHORT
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
