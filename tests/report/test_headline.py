import pytest

from bot.report.comment import render_comment
from bot.report.headline import status_line
from tests.report.cases import (
    BASE,
    CONTEXT,
    GATE,
    budget,
    comparison,
    detail,
    failure,
    row,
    steady,
    suite,
)


def slower(**fields):
    return row("a", 1.0, 1.1, verdict="regressed", **fields)


def noisy(name="a", **fields):
    return row(name, 1.0, 1.1, verdict="inconclusive", **fields)


def headline(*rows, **fields):
    return (
        render_comment(comparison(*rows, **fields), CONTEXT)
        .split("\n\n", 1)[1]
        .partition("\n\n`a1b2c3d`")[0]
    )


@pytest.mark.parametrize(
    ("rows", "fields", "start"),
    [
        ([], {}, "🟢 **No regressions**, 2 unchanged"),
        ([row("a", 2.0, 1.0, verdict="improved")], {}, "🟢 **No regressions**, 1 improved"),
        ([row("a", None, 1.0, verdict="new")], {}, "🟢 **No regressions**, 1 new"),
        ([row("a", verdict="incomparable", better=None)], {}, "🟢"),
        ([slower(exact=True, budgeted=True)], {"budgets": [budget("a", True)]}, "🟢"),
        ([slower(budgeted=True)], {"budgets": [budget("a", False)]}, "🔴 **1 budget broken**"),
        ([slower()], {}, "🔴 **1 regressed**"),
        ([slower(method="history")], {}, "🔴 **1 regressed (unconfirmed)**"),
        ([], {"failures": [failure(None)]}, "🔴 **1 failed**"),
        ([row("a", 1.0, None, verdict="failed")], {}, "🔴 **1 failed**"),
        ([], {"failures": [failure(None, column=BASE)]}, "🟡 **1 failed on base only**"),
        ([noisy()], {}, "🟢 **No regressions**, 2 unchanged, 1 too noisy to tell"),
        ([noisy(), noisy("b")], {}, "🟢"),
        ([noisy(), noisy("b"), noisy("c")], {}, "🟡 **3 too noisy to tell**, 2 unchanged"),
        ([noisy(suspect=True), noisy("b")], {}, "🟡 **1 suspect**, 2 unchanged, 1 too noisy"),
        ([slower(), slower(metric="bytes")], {}, "🔴 **1 regressed**, 2 unchanged"),
        (
            [],
            {"suites": [suite(0.017, "regressed")]},
            "🔴 **Whole suite 1.7% slower (95% interval 1.5 to 1.9)**",
        ),
        ([], {"suites": [suite(0.03, "regressed", cases=1)]}, "🟢"),
        ([], {"suites": [suite(0.012, "inconclusive")]}, "🟢"),
        ([row("a", 1.0, None, verdict="missing")], {}, "🟡 **1 missing**"),
        ([row("a", verdict="incomparable")], {}, "🟡 **1 incomparable**"),
    ],
)
def test_colour_and_first_words(rows, fields, start):
    assert headline(*steady(2), *rows, **fields).startswith(start)


def test_nothing_measured_is_not_green():
    assert headline().startswith("🟡 **No results**")


def test_rows_without_a_direction_alone_are_not_green():
    unknown = row("a", 2.0, 1.0, verdict="incomparable", better=None)
    assert headline(unknown).startswith("🟡 **1 without a direction**")
    assert headline(unknown, row("b", None, 1.0, verdict="new")).startswith("🟡")
    assert headline(unknown, budgets=[budget("a", True)]).startswith("🟢 **Within budget**")


def test_a_doubted_measurement_is_not_green():
    doubt = "No regressions, but see the warning"
    assert headline(*steady(2), doubted=True).startswith(f"🟡 **{doubt}**, 2 unchanged")
    assert status_line(comparison(*steady(2), doubted=True), "gemm") == f"{doubt}, 2 unchanged"
    assert headline(slower(), doubted=True).startswith("🔴 **1 regressed**")


def test_only_new_rows_do_not_claim_a_comparison():
    assert headline(row("a", None, 1.0, verdict="new")) == "🟢 **Nothing to compare**, 1 new"


def test_red_that_passes_the_gate_is_called_advisory():
    assert "advisory" not in headline(slower())
    assert "advisory" in headline(slower(), gates={"gemm": []})
    assert "advisory" in headline(slower(), gates={"gemm": ["failure"]})
    assert status_line(comparison(slower(), gates={"gemm": []}), None) == "Advisory: 1 regressed"


@pytest.mark.parametrize("name", [None, "a"], ids=["whole benchmark", "one case"])
def test_a_failure_is_counted_and_shown_once(name):
    rows = [row("a", 1.0, None, verdict="failed", metric=m, reason="boom") for m in ("time", "bw")]
    failures = [failure(name, "boom", BASE), failure(name, "boom")]
    comment = render_comment(comparison(*rows, failures=failures), CONTEXT)
    assert "**1 failed**" in comment
    assert comment.count("boom") == 1
    assert "failed, as on base" in comment


def test_a_failed_combination_of_a_matrix_is_one_failure_with_no_filter():
    rows = [row(n, 1.0, None, verdict="failed", variant="N=8") for n in ("a/8", "b/8")]
    report = comparison(*rows, failures=[failure("N=8")], details=[detail(variant="N=8")])
    comment = render_comment(report, CONTEXT)
    assert "**1 failed**" in comment
    assert "| `sgemm [N=8]` |  |  | failed (2 rows): `exit status 3` |" in comment
    assert "--filter" not in comment


def test_the_output_of_a_shared_build_is_shown_once():
    failures = [failure(None, benchmark=name, output="no such header") for name in "abc"]
    assert render_comment(comparison(failures=failures), CONTEXT).count("no such header") == 1


def test_status_line_covers_one_suite():
    both = comparison(
        slower(), *steady(3, place=("mi300", "conv", "x")), gates={"gemm": GATE, "conv": GATE}
    )
    assert status_line(both, "gemm") == "1 regressed"
    assert status_line(both, "conv") == "No regressions, 3 unchanged"
    assert status_line(both, None) == "1 regressed, 3 unchanged"


def test_status_line_fits_a_commit_status():
    verdicts = [
        "regressed",
        "improved",
        "unchanged",
        "inconclusive",
        "new",
        "missing",
        "incomparable",
    ]
    rows = [row(f"{verdict}{i}", verdict=verdict) for verdict in verdicts for i in range(1000)]
    everything = comparison(*rows, failures=[failure("b")], budgets=[budget("a", False)])
    line = status_line(everything, None)
    assert line.startswith("1,000 regressed, 1 failed")
    assert line.endswith("…")
    assert len(line) <= 140


def test_the_headline_names_a_suite_only_where_that_is_the_finding():
    faster = [suite(-0.05, "improved")]
    for suites in faster, [suite(0.017, "regressed")]:
        assert headline(slower(), suites=suites) == "🔴 **1 regressed**"
    assert headline(*steady(2), suites=[suite(0.001, "unchanged")]).endswith("2 unchanged")
    assert "suite" not in headline(row("a", 2.0, 1.0, verdict="improved"), suites=faster)
    assert headline(*steady(2), suites=faster).endswith(
        "2 unchanged · whole suite 5.0% faster (95% interval 4.8 to 5.2)"
    )


def test_the_groups_give_each_suites_verdict():
    suites = [suite(0, "unchanged", name) for name in "ab"]
    suites += [suite(-0.05, "improved", "conv", "mi250")]
    assert (
        "geomean 90.9% · suite conv on mi250 5.0% faster (95% interval 4.8 to 5.2), "
        "2 suites unchanged · threshold 2%"
    ) in render_comment(comparison(slower(), suites=suites), CONTEXT)


def test_a_slower_suite_fails_only_its_own_status_and_only_with_geomean():
    rows = *steady(2), *steady(2, place=("mi300", "conv", "x"))
    suites = [suite(0.017, "regressed"), suite(0, "unchanged", "conv")]
    assert "does not list `geomean`" in headline(*rows, suites=suites)
    strict = comparison(*rows, suites=suites, gates={"gemm": ["geomean"], "conv": ["geomean"]})
    assert (
        status_line(strict, "gemm")
        == "Whole suite 1.7% slower (95% interval 1.5 to 1.9), 2 unchanged"
    )
    assert status_line(strict, "conv") == "No regressions, 2 unchanged"
