import json
import re
from dataclasses import replace
from datetime import timedelta

import pytest

from bot.config import Config
from bot.report.changes import changes_text
from bot.results import Series
from bot.trends.changes import find_changes
from bot.trends.ranking import rank
from bot.trends.timeline import Timeline
from tests.support import history
from tests.support.history import commit_of, make_run, planted_runs, save


def timeline_of(runs, runner="default"):
    timeline = Timeline("main", runner)
    for run in runs:
        timeline.add(run)
    return timeline


def levels(runner="default", days=range(60), **rows):
    """Each keyword is a row: its level from each day on."""

    def level(steps, day):
        return {0: 1, **steps}[max(at for at in (0, *steps) if at <= day)]

    runs = (make_run({name: level(own, day) for name, own in rows.items()}, day) for day in days)
    return timeline_of(runs, runner)


def ranked(*timelines):
    return rank(find_changes(timelines, Config()))


def outline(*timelines):
    return [
        (each.kind, each.changes[0].group.at, [c.change.track.key.name for c in each.changes])
        for each in ranked(*timelines)
    ]


def test_500_runs_fit_100_lines_and_lead_with_the_costliest_standing_commit(project):
    save(project, planted_runs(small=35))
    lines = project.benchbot("changes").stdout.splitlines()
    headings = [line for line in lines if line.startswith("At ")]
    assert len(lines) <= 100
    assert [line.split()[1] for line in headings[:2]] == [
        commit_of(day)[:10] for day in (history.COSTLY, history.CHEAP)
    ]
    assert f"… and {37 - len(headings)} more, with " in lines[-4]
    assert lines[-2].endswith(
        "45 still standing, 2 of the machine, 2 undone, 2 recovered, 1 improved."
    )
    assert not re.search("sort|copy|fft|fill", "\n".join(lines))

    entries = json.loads(project.benchbot("changes", "--json").stdout)["changes"]
    assert [each["group"] for each in entries] == sorted(each["group"] for each in entries)
    assert (len(entries), entries[0]["name"]) == (52, "fft")
    own = [each for each in entries if each["name"] == "gemm/8"]
    assert [each["standing"] for each in own] == [True, True, False]
    assert [each["now"] for each in own] == pytest.approx([1.497e-3] * 3, rel=0.01)


def test_all_shows_each_step_under_its_kind():
    timeline = timeline_of(planted_runs())
    text = changes_text(ranked(timeline), [timeline], everything=True)
    _, *sections = re.split(r"^(?:Regressions|Steps|Gains).*:$", text, flags=re.MULTILINE)
    assert [re.findall(r"s/b: (\w+)", each) for each in sections] == [
        ["gemm"] * 9 + ["scan"],
        ["fill", "copy"],
        ["sort", "gemm"],
        ["sort", "gemm"],
        ["fft"],
    ]
    assert f"Between two runs of {commit_of(history.RERUN - 1)[:10]}" in sections[1]
    assert "driver 6.10.5 → 6.12" in sections[1]


@pytest.mark.parametrize(
    ("steps", "kept"),
    [
        ({20: 2}, [2]),
        ({20: 2, 40: 3}, [2, 3]),
        ({20: 2, 40: 1.2}, [1.2, 1.2]),
        ({20: 2, 40: 1.01}, [None, 1.01]),
        ({20: 2, 40: 0.5}, [None, 0.5]),
        ({15: 2, 30: 1, 45: 1.5}, [None, 1.5, 1.5]),
        ({20: 0.5, 40: 1}, [None, 1]),
        ({0: 0, 20: 5}, [5]),
        ({0: -2, 20: -1, 40: -2}, [None, -2]),
    ],
    ids=str,
)
def test_what_is_left_of_a_step(steps, kept):
    groups = find_changes([levels(a=steps)], Config())
    assert [group.changes[0].kept for group in reversed(groups)] == kept


@pytest.mark.parametrize(
    ("steps", "outcomes"),
    [
        ({20: 2, 40: 1}, ["regressed", "recovered"]),
        ({20: 2, 59: 1}, ["regressed", "recovered"]),
        ({10: 2, 20: 3, 30: 2, 40: 1}, ["regressed", "regressed", "recovered", "recovered"]),
        ({20: 2, 40: 0.5}, ["regressed", "improved"]),
        ({15: 2, 30: 1, 45: 0.5}, ["regressed", "recovered", "improved"]),
    ],
    ids=str,
)
def test_a_revert_is_no_gain(steps, outcomes):
    groups = find_changes([levels(a=steps)], Config())
    assert [group.changes[0].outcome for group in reversed(groups)] == outcomes


def test_now_is_the_latest_run_in_every_entry_of_a_row():
    timeline = levels(a={20: 3.6, 58: 1.2, 59: 1})
    text = changes_text(ranked(timeline), [timeline], everything=True)
    assert re.findall("now (.*)", text) == ["1.000 s, back in the latest run", *["1.000 s"] * 2]


def test_the_loss_is_what_stands_and_adds_up_over_rows():
    timeline = levels(a={10: 9, 50: 1.2}, b={20: 1.5}, c={30: 1.3}, d={30: 1.3})
    assert outline(timeline)[:3] == [
        ("standing", 30, ["c", "d"]),
        ("standing", 20, ["b"]),
        ("standing", 10, ["a"]),
    ]
    assert "now 1.200 s, partly undone" in changes_text(ranked(timeline), [timeline])


def test_a_case_counts_once_whatever_its_metrics():
    runs = [make_run({"a": 1 + 0.3 * (d > 9), "b": 1 + 0.4 * (d > 19)}, d) for d in range(30)]
    for rows in (run.benchmarks[0].rows for run in runs):
        rows.append(Series("a", "rate", "B/s", "higher", [1 / rows[0].samples[0]]))
    assert [names for *_, names in outline(timeline_of(runs))] == [["b"], ["a", "a"]]


def test_one_commit_on_two_runners_is_one_finding_and_its_neighbour_another():
    one, other = levels("one", a={20: 2}, b={20: 2}), levels("other", a={20: 3}, b={21: 2})
    other.points = [replace(each, date=each.date - timedelta(hours=5)) for each in other.points]
    first, second = ranked(one, other)
    assert [(c.change.track.key.name, c.recurs) for c in first.changes] == [
        ("a", [one]),
        ("a", [other]),
        ("b", []),
    ]
    assert [each.recurs for each in second.changes] == [[]]
    text = changes_text([first], [one, other])
    assert "now 3.000 s, main on other, also main on one" in text


def test_a_step_recurs_on_a_runner_that_measured_other_commits():
    even = levels("even", range(0, 60, 2), a={21: 2}, b={21: 2})
    odd = levels("odd", range(1, 60, 2), a={21: 2}, b={41: 2})
    changes = [each for finding in ranked(even, odd) for each in finding.changes]
    assert sorted((each.change.track.key.name, len(each.recurs)) for each in changes) == [
        ("a", 1),
        ("a", 1),
        ("b", 0),
        ("b", 0),
    ]


def test_a_history_of_gains_says_that_nothing_stands():
    timeline = levels(a={30: 0.5})
    assert changes_text(ranked(timeline), [timeline]).startswith("No regression still stands.")
