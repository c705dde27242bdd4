"""Overtime, suspects and whole suites, through the real command."""

import json

import pytest

from bot.results import BenchmarkRun, Series
from tests.support.standins import RUN, config, costs, launches, print_time

# 30% slower on head, with noise that three rounds cannot see through. Base is 100, 108, 92, …
WOBBLES = "n=$(cat n 2>/dev/null || echo 0); echo $((n + 1)) > n; " + print_time(
    "decode", "$(($(cat cost) + (n + 1) % 3 * 8 - 8))"
)


@pytest.mark.parametrize(
    ("rounds", "verdict", "headline"),
    [
        ({"time": "1ms"}, "inconclusive", "🟡 **1 suspect**"),
        ({"time": "1ms", "overtime": "5m"}, "regressed", "🔴 **1 regressed**"),
    ],
)
def test_a_suspect_fails_the_gate_or_is_settled_in_overtime(project, rounds, verdict, headline):
    gate = {"fail-on": ["regression", "suspect"]}
    project.commit({"cost": "100"}, config({"b": WOBBLES}, rounds=rounds | {"warmup": 0}, **gate))
    project.commit({"cost": "130"})

    outcome = project.run()

    row = outcome.rows["decode"]
    assert (outcome.status, row["verdict"], row["suspect"]) == (1, verdict, verdict != "regressed")
    assert headline in outcome.comment
    assert "b: the budget allows 3 rounds" in outcome.done.stderr


@pytest.mark.slow
def test_a_suite_that_is_slower_as_a_whole_fails_geomean(project, tmp_path):
    journal, names = tmp_path / "journal", [f"k{i}" for i in range(10)]
    settings = config({"b": f"{RUN} {journal}"}, **{"fail-on": "geomean"})
    project.commit(costs(dict.fromkeys(names, 100)), settings)
    project.commit(costs(dict.fromkeys(names, 101.2)))

    outcome = project.run()

    assert (outcome.status, set(outcome.verdicts.values())) == (1, {"unchanged"})
    (whole,) = outcome.report["suites"]
    assert (whole["runner"], whole["suite"], whole["verdict"]) == ("default", "s", "regressed")
    assert 0.01 < whole["interval"][0] < whole["change"] < whole["interval"][1] < 0.014
    assert "🔴 **Whole suite 1." in outcome.comment
    filters = [each["env"].get("BENCHMARK_FILTER") for each in launches(journal)]
    assert filters[:14] == [None] * 14

    part = project.run("--filter", "k[01]")
    assert (part.status, part.report["suites"][0]["interval"]) == (0, None)


def test_result_files_give_a_suite_no_interval_and_no_regression(project, tmp_path):
    for name, value in (("old", 100), ("new", 101.7)):
        rows = [{"name": f"k{i}", "unit": "ms", "value": value} for i in range(10)]
        (tmp_path / f"{name}.json").write_text(json.dumps(rows))

    (whole,) = project.report("compare", tmp_path / "old.json", tmp_path / "new.json").report[
        "suites"
    ]

    assert (whole["verdict"], whole["interval"]) == ("inconclusive", None)
    assert whole["change"] == pytest.approx(0.017)


def test_an_outlier_among_two_unfiltered_launches_does_not_set_a_budgets_value():
    row = Series("a", "time", "s", "lower", [1.0, 9.0, 1.1, 0.2, 0.2])
    assert BenchmarkRun("s", "b", rounds=5, narrowed=[2, 3, 4]).value(row) == 1.1


def test_a_row_within_its_min_change_does_not_slow_its_suite(project):
    policy = {"fail-on": ["geomean"], "rows": [{"row": "tiny", "min-change": "2 us"}]}
    project.commit(costs(tiny=0.001, a=1, b=1), config({"b": RUN}, **policy))
    project.commit(costs(tiny=0.002, a=1, b=1))

    outcome = project.run()

    assert (outcome.status, outcome.report["suites"][0]["verdict"]) == (0, "unchanged")
