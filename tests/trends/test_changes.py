import json
import random
from dataclasses import replace

import pytest

from bot.config import Config
from bot.report.changes import changes_text
from bot.trends.changes import find_changes
from bot.trends.ranking import rank
from bot.trends.suspects import NOISE_RUNS, find_suspects
from bot.trends.timeline import Timeline
from tests.support.history import MI300, commit_of, make_run, save
from tests.support.project import benchbot


def noisy_runs(count, **levels):
    """Each keyword is a row, and a function from the day to its level."""
    noise = random.Random(0)
    return [
        make_run({name: at(day) * noise.gauss(1, 0.004) for name, at in levels.items()}, day)
        for day in range(count)
    ]


def step(day, factor):
    return lambda today: factor if today >= day else 1


def groups_of(runs, **config):
    timeline = Timeline("main", "default")
    for run in runs:
        timeline.add(run)
    groups = find_changes([timeline], Config.model_validate(config))
    return [(g.at, [change.track.key.name for change in g.changes], g.causes) for g in groups]


def test_rows_that_moved_together_are_one_group_and_the_next_commit_another():
    runs = noisy_runs(40, a=step(20, 0.5), b=step(20, 1.1), c=step(21, 1.2), d=step(0, 1))
    assert groups_of(runs) == [(21, ["c"], []), (20, ["b", "a"], [])]


def test_a_step_with_a_new_driver_is_put_down_to_it():
    runs = noisy_runs(40, a=step(20, 1.1), b=step(22, 1.1))
    for run in runs[20:]:
        run.machine = replace(MI300, driver="6.12")
    del runs[20].benchmarks[0].rows[0]
    assert groups_of(runs) == [(22, ["b"], []), (20, ["a"], ["driver 6.10.5 → 6.12"])]


def test_a_commit_is_not_blamed_for_a_row_that_its_run_lacks():
    timeline = Timeline("main", "default")
    runs = noisy_runs(40, rare=step(23, 1.4), a=step(20, 1.1), b=step(25, 1.1))
    for day, run in enumerate(runs):
        if 18 <= day < 25:
            del run.benchmarks[0].rows[0]
        timeline.add(run)
    assert groups_of(runs) == [(25, ["rare", "b"], []), (20, ["a"], [])]
    findings = rank(find_changes([timeline], Config()))
    assert [each.before_gap for found in findings for each in found.changes] == [17, None, None]


def test_the_configs_rows_apply():
    runs = noisy_runs(40, a=step(20, 1.1), b=step(20, 1.1), c=step(20, 1.1))
    rules = [{"row": "a", "threshold": "20%"}, {"row": "b", "ignore": True}]
    assert groups_of(runs, rows=rules) == [(20, ["c"], [])]


def test_another_unit_is_no_step():
    runs = noisy_runs(40, a=step(20, 1000))
    for run in runs[20:]:
        run.benchmarks[0].rows[0].unit = "cycles"
    assert groups_of(runs) == []


def test_changes_follow_the_commits_not_the_order_in_which_jobs_ended(project):
    runs = noisy_runs(12, a=step(6, 1.5))
    for run in runs:
        run.commit = project.commit()
    runs[5].date, runs[7].date = runs[7].date, runs[5].date
    save(project, runs)
    (change,) = json.loads(project.benchbot("changes", "--json").stdout)["changes"]
    assert change == {
        "runner": "default",
        "suite": "s",
        "benchmark": "b",
        "name": "a",
        "metric": "time",
        "at": runs[6].commit,
        "previous": runs[5].commit,
        "until": None,
        "stored_as": "main",
        "unit": "s",
        "better": "lower",
        "verdict": "regressed",
        "causes": [],
        "environment": [],
        "group": 0,
        "standing": True,
        "recovers": False,
        "same_commit": False,
        "now": pytest.approx(1.5, abs=0.01),
        "change": pytest.approx(0.5, abs=0.02),
        "before": pytest.approx(1, abs=0.01),
        "after": pytest.approx(1.5, abs=0.01),
    }
    assert "0 changes in 1 row over 6 runs" in project.benchbot("changes", "--last", 6).stdout


def test_a_folder_is_read_in_name_order_and_a_bad_file_is_named(tmp_path):
    for number in range(1, 21):
        row = {"name": "##[error]fill", "unit": "GB/s", "value": 100 if number < 10 else 80}
        (tmp_path / f"run{number}.json").write_text(json.dumps([row]))
    (tmp_path / "notes.txt").write_text("Nothing here")
    done = benchbot("changes", tmp_path, cwd=tmp_path)
    assert done.stdout.splitlines()[2:4] == [
        "At run10.json, after run9.json: 1 row, 100% of the loss",
        "  regressed   −20.0%  ## [error]fill  100.0 GB/s → 80.00 GB/s, now 80.00 GB/s",
    ]
    assert "notes.txt" in done.stderr


def test_a_jump_in_the_latest_runs_is_mentioned(tmp_path):
    for number in range(1, 13):
        row = {"name": "late", "unit": "ms", "value": (2 if number > 10 else 1) + number % 2 / 500}
        (tmp_path / f"run{number}.json").write_text(json.dumps([row]))
    done = benchbot("changes", tmp_path, cwd=tmp_path)
    assert "Too new to be a step: late (time) just got worse." in done.stdout
    assert "at run11.json" in done.stdout
    entries = json.loads(benchbot("changes", tmp_path, "--json", cwd=tmp_path).stdout)
    assert (entries["changes"], [each["at"] for each in entries["new"]]) == ([], ["run11.json"])


@pytest.mark.parametrize(
    ("fields", "ending"),
    [
        ({}, "(2025-01-31)"),
        ({"machine": replace(MI300, rocm="9.9")}, "→ 9.9"),
        ({"commit": commit_of(29)}, ", in a second run of that commit"),
    ],
)
def test_a_new_jump_says_when_its_commit_may_be_innocent(fields, ending):
    timeline = Timeline("main", "default")
    for run in [*noisy_runs(30, a=lambda day: 1), make_run({"a": 2.0}, 30, **fields)]:
        timeline.add(run)
    text = changes_text(rank(find_changes([timeline], Config())), [timeline])
    assert text.splitlines()[2].endswith(ending)


def test_no_history_is_an_error_with_a_cure(project):
    done = project.benchbot("changes")
    assert done.returncode == 2
    assert "--save NAME" in done.stderr


def raised(runs):
    """What each run raises as it comes in: the day, the row, and the good and the bad day."""
    day_of = {run.commit: day for day, run in enumerate(runs)}
    return [
        (day, each.key.name, day_of[each.good], day_of[each.bad])
        for day, run in enumerate(runs)
        for each in find_suspects(run, runs[:day], Config())
    ]


def test_a_regression_is_a_suspect_at_once_and_only_once():
    runs = noisy_runs(35, a=step(20, 1.1), b=step(20, 0.8), c=step(1, 1.5), d=step(0, 1))
    assert raised(runs) == [(1, "c", 0, 1), (20, "a", 19, 20)]


def test_two_regressions_in_a_row_are_two_suspects():
    runs = noisy_runs(30, a=lambda day: step(20, 1.1)(day) * step(21, 1.1)(day))
    assert raised(runs) == [(20, "a", 19, 20), (21, "a", 20, 21)]


def test_a_step_that_hides_in_the_noise_is_raised_when_it_shows():
    runs = [make_run({"a": step(30, 1.06)(day) + 0.02 * (day % 3)}, day) for day in range(60)]
    ((day, _, good, _),) = [each for each in raised(runs) if each[0] >= NOISE_RUNS]
    assert day >= 30
    assert good == pytest.approx(29, abs=2)


def test_a_suspect_tells_of_a_new_rocm_and_a_rerun_is_none():
    past = noisy_runs(10, a=step(0, 1))
    fresh = make_run({"a": 2}, 10, machine=replace(MI300, rocm="7.1"))
    assert [each.causes for each in find_suspects(fresh, past, Config())] == [["rocm 7.0 → 7.1"]]
    assert find_suspects(replace(fresh, commit=past[-1].commit), past, Config()) == []


def test_a_gain_is_a_suspect_on_a_new_machine_only():
    past, new = noisy_runs(10, a=step(0, 1), b=step(0, 1)), replace(MI300, driver="6.12")
    fresh = make_run({"a": 0.8, "b": 1}, 10, machine=new)
    assert [each.key.name for each in find_suspects(fresh, past, Config())] == ["a"]
    past[3].machine = new
    assert find_suspects(fresh, past, Config()) == []


def test_no_commit_is_blamed_for_a_working_tree_with_changes(project):
    runs = noisy_runs(12, a=step(6, 3))
    for run in runs[6:]:
        run.dirty = True
    project.commit()
    save(project, runs)
    done = project.benchbot("changes")
    assert done.stdout.strip() == "0 changes in 1 row over 6 runs."
    assert "left out 6 runs of a working tree" in done.stderr


@pytest.mark.parametrize("narrowed", [[], [2]])
@pytest.mark.parametrize("samples", [[3, 9, 1], [3, 9, 1, 4], [None, 9, 1], [3, None, None]])
def test_a_track_has_the_runs_own_value_and_the_range_of_its_samples(samples, narrowed):
    run, timeline = make_run({"a": samples, "lost": [None]}), Timeline("main", "default")
    (benchmark,) = run.benchmarks
    benchmark.narrowed = narrowed
    timeline.add(run)
    (track,), known = timeline.tracks.values(), list(filter(None, samples))
    expected = [benchmark.value(benchmark.rows[0]), min(known), max(known)]
    assert [*track.values, *track.lows, *track.highs] == expected
