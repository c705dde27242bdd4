"""A pull request is measured with what its base branch has added to a suite since."""

import json

import pytest

from bot.config import parse_config
from bot.errors import InputError
from bot.github.configs import PullConfigs


def config(benchmarks, **fields):
    text = json.dumps({"suites": {"s": {"benchmarks": benchmarks}}, **fields})
    return parse_config(text.encode(), "benchbot.yml")


def combined(own, before, target):
    return PullConfigs(own, before, target, target).combined


def merged(*benchmarks):
    configs = (config({"b": {"run": "old"} | each}) for each in benchmarks)
    return combined(*configs).suites["s"].benchmarks["b"]


@pytest.mark.parametrize(
    ("own", "before", "target", "labels"),
    [
        ({"N": [1]}, {"N": [1]}, {"N": [1, 2]}, ["N=1", "N=2"]),
        ({"N": [2, 4]}, {"N": [1, 2]}, {"N": [1, 2, 3]}, ["N=2", "N=4", "N=3"]),
        ({"N": [2]}, {"N": [1, 2]}, {"N": [1, 2], "T": ["a"]}, ["N=2 T=a"]),
        ({"N": [2]}, {"N": [1]}, [{"N": 1}, {"N": 3}], ["N=2", "N=3"]),
        ({"N": [1, 2]}, {"N": [1, 2]}, {"N": [1]}, ["N=1", "N=2"]),
    ],
)
def test_added_values_join_the_pull_requests_own(own, before, target, labels):
    benchmark = merged(*({"matrix": each} for each in (own, before, target)))
    assert [each.label for each in benchmark.variants()] == labels


def test_mains_command_comes_only_with_an_addition():
    grown = {"run": "new $T", "matrix": {"T": ["a", "b"]}}
    assert merged({}, {}, grown).run == "new $T"
    assert merged({"run": "own"}, {}, grown).run == "own"
    assert merged({}, {}, {"run": "new"}).run == "old"


@pytest.mark.parametrize(("target", "sizes"), [(["a", "b"], ["a", "b"]), (["moved"], ["a"])])
def test_a_glob_is_taken_if_it_is_added_and_not_if_it_has_moved(target, sizes):
    assert merged({"sizes": "a"}, {"sizes": "a"}, {"sizes": target}).sizes == sizes


def test_changes_that_cannot_be_combined_say_to_update_the_branch():
    with pytest.raises(InputError, match="update the branch"):
        merged(*({"matrix": {"N": each}} for each in ({"files": "*"}, [1], [1, 2])))


def test_a_new_benchmark_brings_its_own_rules_and_a_removed_one_stays_removed():
    plain, grown = {"run": "x"}, {"run": "x", "matrix": {"N": [1, 2]}}
    budgets = [{"benchmark": name, "max": "1 B"} for name in ("new", "kept", "*")]
    found = combined(
        config({"kept": plain}),
        config({"kept": plain, "removed": plain}),
        config({"kept": plain, "removed": grown, "new": plain}, budgets=budgets),
    )
    assert (list(found.suites["s"].benchmarks), len(found.budgets)) == (["kept", "new"], 1)
