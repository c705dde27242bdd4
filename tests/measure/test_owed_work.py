"""Work that was owed and not shown never passes."""

import json

import pytest

from tests.support.project import Project
from tests.support.standins import RUN, config, costs, echo, print_time

pytestmark = pytest.mark.slow

COUNT = "n=$(cat n 2>/dev/null || echo 0); echo $((n + 1)) > n"


def reasons(outcome):
    return [each["reason"] for each in outcome.report["failures"] if each["column"] == "head"]


@pytest.mark.parametrize("silent_from", [0, 1])
def test_a_head_that_prints_nothing_fails_though_it_has_sizes(project, silent_from):
    command = f'{COUNT}; [ "$n" -ge "$(cat silent-from)" ] || {RUN}'
    benchmarks = {
        "b": {"run": command, "sizes": "bench.py"},
        "c": {"run": "true", "sizes": "bench.py"},
    }
    project.commit(costs(a=1) | {"silent-from": "99"}, config(benchmarks))
    project.commit({"silent-from": str(silent_from)})
    outcome = project.run()
    assert (outcome.status, reasons(outcome)) == (1, ["no results: standard output is empty"])


def test_an_error_row_in_the_warm_up_counts(project):
    good = {"name": "a", "real_time": 1, "cpu_time": 1, "time_unit": "ms", "iterations": 1}
    bad = good | {"error_occurred": True, "error_message": "wrong result"}
    files = {
        name: json.dumps({"benchmarks": [row]}) for name, row in (("good", good), ("first", good))
    }
    project.commit(files, config({"b": f'{COUNT}; [ "$n" = 0 ] && cat first || cat good'}))
    project.commit({"first": json.dumps({"benchmarks": [bad]})})
    outcome = project.run()
    assert (outcome.status, reasons(outcome)) == (1, ["wrong result"])


def test_a_round_that_would_pass_the_deadline_is_a_failure(project):
    noisy = f"{COUNT}; sleep 0.3; " + print_time("t", "$((100 + n % 2 * 60))")
    project.commit(config=config({"b": noisy}, deadline="4s", rounds={"warmup": 0, "min": 1}))
    project.commit()
    outcome = project.run()
    assert (outcome.status, reasons(outcome)) == (1, ["not finished: the deadline came first"])


@pytest.mark.parametrize("trouble", ["sleep 600", "false"])
def test_a_stored_baselines_suspect_that_base_cannot_confirm_fails(project, tmp_path, trouble):
    broken = tmp_path / "broken"
    suite = {"baseline": "stored", "build": f"[ -e slow ] || [ ! -e {broken} ] || {trouble}"}
    project.commit(costs(a=1), config({"b": RUN}, suite, deadline="6s"))
    project.benchbot("run", "--base", "HEAD", "--save", "main")
    broken.touch()
    project.commit(costs(a=3) | {"slow": ""})
    outcome = project.run()
    (reason,) = reasons(outcome)
    assert outcome.status == 1
    assert ("could not confirm" if trouble == "false" else "deadline") in reason


def test_a_base_that_crashes_part_way_leaves_its_open_rows_incomparable(project):
    command = f'{COUNT}; [ -e head ] || [ "$n" -lt 2 ]; ' + print_time("t", "$((100 + n % 2 * 60))")
    project.commit(config=config({"b": command}, fail_on="incomparable"))
    project.commit({"head": ""})
    outcome = project.run()
    assert (outcome.verdicts, outcome.status) == ({"t": "incomparable"}, 1)


def test_head_is_not_its_own_base_without_a_word(project, tmp_path):
    project.commit(costs(a=1), config({"b": RUN}))
    project.git("switch", "--quiet", "--create", "topic")
    project.commit(costs(a=3))
    for name, options in ("whole", []), ("single", ["--single-branch"]):
        project.git("clone", "--quiet", *options, project.path, tmp_path / name)
    assert Project(tmp_path / "whole").report("run").verdicts == {"a": "regressed"}
    top = Project(tmp_path / "single").report("run").comment.partition("###")[0]
    assert ("🟢" in top, "base and head are both" in top) == (False, True)


@pytest.mark.parametrize("redirect", [">", ">>"])
def test_a_result_file_outside_the_checkout_is_never_deleted(project, tmp_path, redirect):
    theirs = tmp_path / "notes.txt"
    theirs.write_text("a 999 ms\n")
    regex = r"(?P<name>\w+) (?P<value>\d+) (?P<unit>ms)"
    benchmark = {
        "run": f"cat time {redirect} {theirs}",
        "results": str(theirs),
        "format": {"regex": regex},
    }
    project.commit({"time": "a 10 ms\n"}, config({"b": benchmark}))
    project.commit({"time": "a 30 ms\n"})
    assert project.run().rows["a"]["values"] == [0.01, 0.03]
    assert theirs.read_text().startswith("a 999 ms") == (redirect == ">>")


def test_nor_is_one_behind_a_link_in_the_checkout(project, tmp_path):
    (tmp_path / "results").mkdir()
    (project.path / "out").symlink_to(tmp_path / "results")
    project.commit(
        config=config({"b": {"run": f"{echo(('a', 1))} > out/r.json", "results": "out/*"}})
    )
    project.commit()
    assert project.run().verdicts == {"a": "unchanged"}
    assert (tmp_path / "results/r.json").exists()


def test_a_file_name_that_is_not_utf_8_is_a_row_like_any(project):
    project.commit(config=config({"b": {"run": r"echo > $'caf\xe9.bin'", "sizes": "*.bin"}}))
    project.commit()
    assert project.run().verdicts == {r"caf\xe9.bin": "unchanged"}
