"""Rows stay matched, budgeted and ruled when their names gain a tag or change a setting."""

import json
from dataclasses import replace

import pytest

from bot.budgets.check import check_budgets
from bot.codec import decode, encode
from bot.compare.runs import compare_runs
from bot.config import Config
from bot.config.rename import rename_run
from bot.formats.from_config import apply_settings
from bot.results import Machine, Place, Run
from bot.trends.timeline import Timeline
from tests.support.formats import read, verdicts
from tests.support.history import make_run
from tests.support.standins import config

TWO_TYPES = json.dumps(
    [
        {"name": "blur", "unit": "us", "value": value, "dtype": dtype}
        for dtype, value in (("f16", 40), ("f64", 500))
    ]
)


def declaring(key, run):
    for row in run.benchmarks[0].rows:
        row.settings = (key,)
    return run


def configured(**fields):
    return Config.model_validate(fields)


def with_rules(*rules):
    lookup = configured(rows=rules).row_settings(Place(), Machine())
    return apply_settings(read(TWO_TYPES), lookup)


def budget_checks(run, *rows):
    budgets = configured(budgets=[{"row": row, "max": "90 us"} for row in rows]).budgets
    checks = check_budgets(budgets, [run], complete=True).checks
    return {each.key.name: each.passed for each in checks}


def test_a_budget_on_the_shared_name_holds_each_namesake():
    assert budget_checks(Run.of(read(TWO_TYPES)), "blur") == {
        "blur #dtype=f16": True,
        "blur #dtype=f64": False,
    }


def test_a_name_that_only_looks_tagged_is_another_row():
    assert budget_checks(make_run({"a": 1e-6, "a #2": 1.0}), "a") == {"a": True}


def test_a_budget_follows_its_row_to_another_device():
    run = declaring("Device", make_run({"scan Device=0": 1.0}))
    assert budget_checks(run, "scan Device=3") == {"scan Device=0": False}
    assert budget_checks(run, "scan Device=3", "scan Device=4").keys() <= {
        "scan Device=3",
        "scan Device=4",
    }


def test_rules_on_the_shared_name_hold_for_each_namesake():
    assert with_rules({"row": "blur", "ignore": True}).rows == []
    assert [row.value for row in with_rules({"row": "blur", "unit": "s"}).rows] == [40, 500]
    assert len(with_rules({"row": "blur #dtype=f64", "ignore": True}).rows) == 1


@pytest.mark.parametrize(
    ("row", "names"),
    [
        ("blur", ["soft #dtype=f16", "soft #dtype=f64"]),
        ("blur #dtype=f64", ["blur #dtype=f16", "soft"]),
    ],
)
def test_renamed_namesakes_stay_apart(row, names):
    rule = {"row": row, "rename": "soft"}
    stored = rename_run(Run.of(with_rules(rule)), configured(rows=[rule]))
    assert [each.name for each in stored.benchmarks[0].rows] == names
    assert stored.benchmarks[0].failures == []


def test_a_rule_on_the_old_name_holds_in_a_comparison():
    runs = (
        make_run({"a/iterations:10": 1.0}),
        declaring("iterations", make_run({"a/iterations:99": 1.2})),
    )
    rules = [{"row": "a/iterations:10", "threshold": "30%"}]
    (row,) = compare_runs(runs, ["base", "head"], configured(rows=rules)).rows
    assert (row.key.name, row.verdict) == ("a/iterations:99", "unchanged")
    assert row.changed_labels(1) == {"iterations": ("10", "99")}


def test_stored_runs_under_earlier_names_are_the_rows_past():
    past = [make_run({f"scan Device={day % 3}": 1 + day % 2 / 100}, day) for day in range(12)]
    past = [declaring("Device", run) for run in past]
    head = declaring("Device", make_run({"scan Device=7": 2.0}, 12))
    (row,) = compare_runs([past[-1], head], ["base", "head"], Config(), past).rows
    assert (row.verdict, row.method) == ("regressed", "history")

    timeline = Timeline("main", "default")
    for run in (*past[:6], replace(head, benchmarks=[]), *past[6:], head):
        timeline.add(run)
    (track,) = timeline.tracks.values()
    assert (track.key.name, len(track.values)) == ("scan Device=7", 13)


def test_a_run_without_labels_or_aliases_is_stored_as_it_always_was():
    row = json.loads(encode(make_run({"a": 1.0})))["benchmarks"][0]["rows"][0]
    assert list(row) == ["name", "metric", "unit", "better", "samples", "exact", "bounds"]
    tagged = Run.of(read(TWO_TYPES))
    assert decode(Run, encode(tagged), "run") == tagged


@pytest.mark.parametrize(
    "name",
    ["stencil grid={}", "sum iters={}", "a/iterations:{}", "fft pp512 n={}", "BenchmarkA-{}"],
)
def test_no_part_of_a_name_of_your_own_is_a_setting(name):
    base, head = (
        json.dumps([{"name": name.format(size), "unit": "ms", "value": size}])
        for size in (4096, 1024)
    )
    assert sorted(verdicts(base, head).values()) == ["missing", "new"]


@pytest.mark.parametrize(
    ("before", "after", "matched"),
    [
        ("Sort/n-1000", "Sort/n-10", False),
        ("Sort/n-1000-8", "Sort/n-10-8", False),
        ("Sort/n-1000 Fill", "Sort/n-10 Fill", False),
        ("Sort/n-1000 Fill", "Sort/n-10-8 Fill-8", False),
        ("Sort/n-1000", "Sort/n-1000-8", True),
        ("Sort/n=1000-8", "Sort/n=1000-64", True),
        ("Sort/small-8 Fill-8", "Sort/small-64 Fill-64", True),
        ("Sort", "Sort-4", True),
    ],
)
def test_gos_processors_are_matched_only_where_they_are_certain(before, after, matched):
    base, head = (
        "".join(f"Benchmark{name} \t 10\t 4.5 ns/op\n" for name in names.split())
        for names in (before, after)
    )
    assert (set(verdicts(base, head).values()) == {"unchanged"}) == matched


def test_interleaved_rounds_pair_such_rows(project):
    def files(iterations, time):
        rows = {f"a/iterations:{iterations}": time, "b": 1}
        listed = [{"name": name, "real_time": value} for name, value in rows.items()]
        return {"bench.sh": f"echo '{json.dumps({'benchmarks': listed})}'"}

    project.commit(files(10, 1), config({"b": "bash bench.sh"}))
    project.commit(files(99, 2))
    outcome = project.run()
    assert outcome.verdicts == {"a/iterations:99": "regressed", "b": "unchanged"}
    assert outcome.status == 1


def titled(title, time):
    return f"{title}:\n      N  Triton (ms)\n0  64.0          {time}\n"


def test_a_table_goes_on_when_another_is_added_or_removed():
    one, two = titled("fwd", 1.5), titled("bwd", 1.5) + titled("fwd", 4.5)
    assert verdicts(one, two) == {
        ("N=64 #table=fwd", "Triton"): "regressed",
        ("N=64 #table=bwd", "Triton"): "new",
    }
    assert verdicts(two, one) == {
        ("N=64", "Triton"): "improved",
        ("N=64 #table=bwd", "Triton"): "missing",
    }


@pytest.mark.parametrize(("time", "rate"), [("ck us", "ck TFLOPS"), ("ck (us)", "ck (GB/s)")])
def test_a_time_goes_on_when_its_rate_is_added(time, rate):
    base, head = f"m,{time}\n1,5\n", f"m,{time},{rate}\n1,10,3\n"
    assert verdicts(base, head) == {("m=1", time): "regressed", ("m=1", rate): "new"}
    timeline = Timeline("main", "")
    for text in base, head:
        timeline.add(Run.of(read(text)))
    assert {t.key.metric: len(t.values) for t in timeline.tracks.values()} == {time: 2, rate: 1}


def test_a_measured_run_with_one_more_table_and_column(project):
    project.commit({"out.txt": "fwd:\nm,ck us\n1,5\n"}, config({"b": "cat out.txt"}))
    both = "fwd:\nm,ck us,ck TFLOPS\n1,{},3\n\nbwd:\nm,ck us,ck TFLOPS\n1,9,2\n"
    project.commit({"out.txt": both.format(5)})
    assert project.run().status == 0
    project.commit({"out.txt": "fwd:\nm,ck us\n1,10\n"})
    rows = project.run().report["rows"]
    assert [row["verdict"] for row in rows if row["name"] == "m=1" and row["metric"] == "ck"] == [
        "regressed"
    ]
