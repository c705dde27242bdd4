from dataclasses import replace

import pytest

from bot.compare.result import ComparedRow, Comparison, RunnerSummary
from bot.config import Config
from bot.errors import InputError
from bot.git import Repo
from bot.history import lookup, reading
from bot.history.baselines import add_trends, named_runs, save_runs, stored_baseline
from bot.results import BenchmarkRun, Failure, Machine, Measurement, RowKey
from tests.support.history import MI300, add_origin, clone, make_run, save, stored
from tests.support.jobs import job_for

MI250 = Machine(gpu="MI250X", arch="gfx90a", gpus=1)


def baseline(project, base, mode="stored", warnings=None):
    suite = {"baseline": mode, "benchmarks": {"b": {"run": "true"}}}
    config = Config.model_validate({"suites": {"s": suite}})
    job = job_for(project, config, base)
    warn = pytest.fail if warnings is None else warnings.append
    return [run.commit for run in stored_baseline(job, Repo(project.path), MI300, warn)]


def values(run):
    return {key.name: value for key, (_, value) in run.values().items()}


@pytest.fixture
def commits(project):
    return [project.commit(message=f"Change {index}") for index in range(5)]


def test_the_baseline_is_last_after_its_ancestors_whenever_they_were_measured(project, commits):
    days = 3, 0, 2, 1, 4
    save(project, [make_run({"a": 1}, day, sha) for day, sha in zip(days, commits, strict=True)])
    assert baseline(project, commits[3]) == commits[:4]
    assert baseline(project, commits[3], mode="measure") == []


def test_a_shallow_clone_finds_the_nearest_ancestor(project, commits):
    origin = add_origin(project)
    save(project, [make_run({"a": 1}, day, commits[day]) for day in (0, 1)], push=True)
    shallow = clone(origin)
    assert baseline(shallow, commits[3]) == commits[:2]
    assert shallow.git("rev-list", "--all") == commits[4]


def test_beyond_the_followed_ancestors_the_date_tells(project, commits, monkeypatch):
    for module in (reading, lookup):
        monkeypatch.setattr(module, "MAX_ANCESTORS", 2)
    save(project, [make_run({"a": 1}, day, sha) for day, sha in enumerate(commits)])
    assert baseline(project, commits[3]) == commits[:4]


def test_thirty_runs_precede_the_baseline(project, commits):
    save(project, [make_run({"a": 1}, day, commits[0]) for day in range(40)])
    assert len(baseline(project, commits[4])) == 31


@pytest.mark.parametrize(
    "fields",
    [
        {"machine": MI250},
        {"machine": Machine()},
        {"dirty": True},
        {"runner": "other"},
        {"benchmarks": []},
        {"commit": "f" * 40},
    ],
    ids=str,
)
def test_an_unfit_run_is_no_baseline(project, commits, fields):
    unfit = replace(make_run({"a": 1}, 1, commits[1]), **fields)
    save(project, [make_run({"a": 1}, 0, commits[0]), unfit])
    assert baseline(project, commits[1]) == commits[:1]


def test_a_remote_out_of_reach_is_reported(project, commits):
    project.git("remote", "add", "origin", project.path / "gone")
    warnings = []
    assert baseline(project, commits[0], warnings=warnings) == []
    assert "could not be read" in warnings[0]


def test_a_name_gives_the_latest_or_the_median_by_row_name(project):
    rows = [{"a": 100}, {"b": 7, "a": 1}, {"a": 2}, {"a": 9, "b": 5}]
    runs = [make_run(each, day) for day, each in enumerate(rows)]
    save(project, [*runs, make_run({"a": 3}, runner="other")], name="v2")
    found = named_runs(Repo(project.path), Config(), ["v2", "v2:3"])
    assert {label: list(map(values, runs)) for label, runs in found.items()} == {
        "v2": [{"a": 9, "b": 5}, {"a": 3}],
        "v2 (median of 3)": [{"a": 2, "b": 6}, {"a": 3}],
    }


@pytest.mark.parametrize(
    ("name", "message"),
    [("v3", "the names are: main, v2"), ("v2:0", "from 1 to 100"), ("v2:x", "from 1 to 100")],
)
def test_a_bad_name_is_explained(project, name, message):
    save(project, [make_run({"a": 1})])
    save(project, [make_run({"a": 1})], name="v2")
    with pytest.raises(InputError, match=message):
        named_runs(Repo(project.path), Config(), [name])


def test_changed_rows_get_mains_trend_on_the_same_hardware(project):
    runs = [make_run({"a": day, "b": 1}, day) for day in (1, 2, 3)]
    save(project, [*runs, make_run({"a": 50}, 4, machine=MI250), make_run({"a": 9}, 5, dirty=True)])
    rows = [
        ComparedRow(RowKey("default", "s", "b", name, "time"), "s", "lower", False, [], [], 0, said)
        for name, said in (("a", "regressed"), ("b", "unchanged"))
    ]
    comparison = Comparison([], 0.02, rows, runners=[RunnerSummary("default", MI300, 1)])
    add_trends(comparison, Repo(project.path), Config())
    assert [list(row.trend) for row in rows] == [[1, 2, 3], []]


def test_saving_merges_shards_and_refuses_an_empty_run(project):
    first, second = make_run({"a": 1}), make_run({})
    first.benchmarks[0].output = "chatter"
    second.benchmarks = [BenchmarkRun("s", "c", failures=[Failure(None, "crash")], output="why")]
    shards = [Measurement(run) for run in (first, second, make_run({}, runner="idle"))]
    lines = save_runs(Repo(project.path), Config(), shards, "v1", push=False)
    (run,), _ = stored(project)
    assert [(each.benchmark, each.output) for each in run.benchmarks] == [("b", ""), ("c", "why")]
    assert lines[1] == "The run on idle has no results, so it was not saved."
