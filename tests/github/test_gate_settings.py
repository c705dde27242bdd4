"""A pull request is judged by its base branch's gate as it is now, and by its own changes."""

import json

import pytest

from bot.config import Config, parse_config
from bot.github.configs import PullConfigs
from bot.github.gate_settings import gate_settings
from bot.results import Machine, Place


def config(suite=None, benchmark=None, **fields):
    suites = {"s": {"benchmarks": {"b": {"run": "x", **(benchmark or {})}}, **(suite or {})}}
    return parse_config(json.dumps({"suites": suites, **fields}).encode(), "benchbot.yml")


def combined(own, before, target):
    """As the later stages get it."""
    merged = PullConfigs(own, before, target, target).combined
    return Config.model_validate_json(merged.model_dump_json())


def row(merged):
    return merged.row_settings(Place("default", "s", "b"), Machine())("r", "time")


@pytest.mark.parametrize(
    "loose",
    [
        {"threshold": "60%"},
        {"fail-threshold": "60%"},
        {"fail-on": []},
        {"suite": {"fail-on": []}},
        {"suite": {"threshold": "60%"}},
        {"benchmark": {"fail-threshold": "60%"}},
        {"rows": [{"row": "r", "fail-on": []}]},
        {"rows": [{"row": "r", "ignore": True}]},
    ],
)
def test_being_behind_changes_nothing_and_an_own_change_applies(loose):
    loose, strict = config(**loose), config()
    assert gate_settings(loose, "s") != gate_settings(strict, "s")
    for own, before, target, wanted in (
        (loose, loose, strict, strict),
        (strict, strict, loose, loose),
        (loose, strict, strict, loose),
    ):
        merged = combined(own, before, target)
        assert (row(merged), merged.gate_of("s")) == (row(wanted), wanted.gate_of("s"))


def test_a_benchmark_that_has_grown_gets_its_new_threshold_too():
    old = config(benchmark={"threshold": "60%"})
    new = config(benchmark={"threshold": "5%", "matrix": {"N": [1, 2]}})
    assert row(combined(old, old, new)).threshold == 0.05


def test_rules_of_both_are_kept_and_the_pull_requests_win():
    old = {"row": "r", "unit": "ms", "fail-on": []}
    merged = combined(
        config(rows=[old, {"row": "r", "threshold": "9%"}]),
        config(rows=[old]),
        config(rows=[{"row": "*", "threshold": "1%", "fail-threshold": "3%"}]),
    )
    found = row(merged)
    assert (found.unit, found.fail_on) == ("ms", None)
    assert (found.threshold, found.fail_threshold) == (0.09, 0.03)


def test_a_result_outlives_rules_that_do_not_judge_it():
    rules = [{"suite": "other", "threshold": "1%"}, {"row": "a", "rename": "b"}]
    assert gate_settings(config(rows=rules), "s") == gate_settings(config(), "s")
