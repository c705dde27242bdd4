"""Whatever goes wrong is a result, and the other benchmarks still run."""

import json
import os
import signal
import subprocess

import pytest

from tests.support.processes import is_running, wait_until
from tests.support.project import BENCHBOT
from tests.support.standins import RUN, config, costs, echo

ERROR_ROW = json.dumps(
    {
        "context": {},
        "benchmarks": [
            {"name": "BM_ok", "real_time": 5, "cpu_time": 5, "time_unit": "ns"},
            {"name": "BM_oom", "error_occurred": True, "error_message": "out of memory"},
        ],
    }
)


def alive(pid_file):
    return is_running(pid_file.read_text().strip())


def reasons(outcome, column="head"):
    failures = outcome.report["failures"]
    return {f["name"] or f["benchmark"]: f["reason"] for f in failures if f["column"] == column}


@pytest.mark.slow
def test_each_kind_of_failure_is_named(project, tmp_path):
    child, escaped = tmp_path / "child", tmp_path / "escaped"
    hang = f"sleep 600 & echo $! > {child}; setsid sleep 600 & echo $! > {escaped}; wait"
    benchmarks = {
        "crashes": "echo the last words >&2; exit 3",
        "segfaults": "kill -SEGV $$",
        "pipes": f"false | {echo(('p', 1))}",
        "hangs": {"run": hang, "timeout": "1s"},
        "silent": "true",
        "chatty": "echo no numbers here",
        "errs": "cat errors.json",
        "fine": RUN,
    }
    settings = config(benchmarks)
    settings["suites"]["broken"] = {
        "build": "echo undefined reference; false\necho later line",
        "benchmarks": {"unbuilt": {"run": RUN}},
    }
    project.commit({**costs(kept=1, dropped=1), "errors.json": ERROR_ROW}, settings)
    project.commit(costs(kept=1, added=1))

    outcome = project.run()

    found = reasons(outcome)
    assert found.pop("silent").startswith("no results")
    assert found.pop("chatty").startswith("no results")
    assert found.pop("segfaults").startswith("killed by signal 11")
    assert found == {
        "crashes": "exit status 3",
        "pipes": "exit status 1",
        "hangs": "timed out after 1 s",
        "BM_oom": "out of memory",
        "unbuilt": "build failed: exit status 1",
    }
    assert outcome.verdicts == {
        "BM_ok": "unchanged",
        "kept": "unchanged",
        "added": "new",
        "dropped": "missing",
    }
    for text in ("the last words", "undefined reference", "dropped"):
        assert text in outcome.comment
    assert outcome.status == 1
    wait_until(lambda: not alive(child) and not alive(escaped))


def test_a_failure_on_head_is_one_and_one_on_base_leaves_nothing_to_compare(project):
    project.commit(costs(a=1), config({"b": f"test ! -e bug; {RUN}"}))
    project.commit({"bug": ""})
    breaking = project.run()
    project.commit({"bug": None})
    mending = project.run()

    assert (breaking.status, breaking.verdicts) == (1, {"a": "failed"})
    assert (mending.status, mending.verdicts) == (1, {"a": "incomparable"})
    assert reasons(mending, "base") == {"b": "exit status 1"}
    assert "exit status 1" in mending.rows["a"]["reason"]


def test_a_crash_in_a_narrowed_round_is_not_swallowed(project):
    command = f'if [ -n "$BENCHMARK_FILTER" ] && [ -e bug ]; then exit 9; fi; {RUN}'
    project.commit(costs(a=1, b=1), config({"b": command}))
    project.commit({**costs(a=2, b=1), "bug": ""})

    assert reasons(project.run())["b"] == "exit status 9"


def test_a_row_that_vanishes_part_way_is_missing(project):
    command = f"{RUN}; [ ! -e bug ] || echo '{{\"a\": 1}}' > costs.json"
    project.commit(costs(a=1, b=1), config({"b": command}, rounds={"warmup": 0}))
    project.commit({"bug": ""})

    assert project.run().verdicts == {"a": "unchanged", "b": "missing"}


def test_fail_on_decides_the_gate(project):
    project.commit(costs(a=1), config({"b": RUN, "c": "false"}, suite={"fail-on": []}))
    project.commit(costs(a=2))

    outcome = project.run()

    assert (outcome.status, outcome.verdicts) == (0, {"a": "regressed"})


def test_what_only_head_has_is_new(project):
    project.commit(costs(a=1), config({"old": RUN}))
    settings = config({"old": RUN, "added": "./added.sh"})
    settings["suites"]["t"] = {"build": "test -e added.sh", "benchmarks": {"c": {"run": RUN}}}
    project.commit({"added.sh": f"#!/bin/sh\n{echo(('z', 1))}"}, settings)

    outcome = project.run()

    verdicts = {row["benchmark"]: row["verdict"] for row in outcome.report["rows"]}
    assert verdicts == {"old": "unchanged", "added": "new", "c": "new"}
    assert (outcome.status, outcome.report["failures"]) == (0, [])


def test_retries_mend_a_flaky_launch_and_are_shown(project):
    flaky = f"[ -e tried ] || {{ touch tried; exit 1; }}; {RUN}"
    project.commit(costs(a=1), config({"b": {"run": flaky, "retries": 1}}))
    project.commit()

    outcome = project.run()

    assert (outcome.status, outcome.verdicts) == (0, {"a": "unchanged"})
    assert "retr" in outcome.comment


@pytest.mark.slow
def test_fail_if_finds_a_wrong_answer_anywhere_in_either_stream(project):
    flood = "head -c 5000000 <(yes 'a line of a debug log') >&2"
    commands = {
        "printed": f"echo 'gemm: MISMATCH at 3'; {RUN}",
        "buried": f"{flood}; printf '\\naccuracy check failed\\n' >&2; {flood}; {RUN}",
        "in pieces": f"{RUN}; printf MISM >&2; sleep 0.1; printf ATCH >&2",
        "coloured": f"printf 'accuracy check \\033[31mfailed\\033[0m\\n' >&2; {RUN}",
        "right": f"printf 'accuracy check failed' >&2; sleep 0.1; echo ' 0 times' >&2; {RUN}",
    }
    sign = {"fail-if": "MISMATCH|^accuracy check failed$", "rounds": {"max": 1, "warmup": 0}}
    project.commit(costs(a=1), config({k: {"run": v, **sign} for k, v in commands.items()}))
    project.commit()

    assert reasons(project.run()) == {
        "printed": "`fail-if` matches gemm: MISMATCH at 3",
        "buried": "`fail-if` matches accuracy check failed",
        "in pieces": "`fail-if` matches MISMATCH",
        "coloured": "`fail-if` matches accuracy check failed",
    }


def test_aiters_table_is_read_from_standard_error(project):
    log = "printf '[aiter] summary (markdown):\\n| m | us |\\n|--|--|\\n| 1 | 2.5 |\\n' >&2"
    commands = {
        "logged": f"echo building; {log}",
        "printed too": f"{RUN}; {log}",
        "wrong": f"echo '[aiter] [checkAllclose atol=0.01 rtol=0.01 failed!]' >&2; {log}",
        "cut": f"{log}; head -c 5000000 <(yes 'a line of a debug log') >&2",
    }
    project.commit(costs(a=1), config(commands, rounds={"max": 1, "warmup": 0}))
    project.commit()

    outcome = project.run()

    rows = {(row["benchmark"], row["name"]) for row in outcome.report["rows"]}
    assert rows == {("logged", "m=1"), ("printed too", "a"), ("printed too", "m=1")}
    assert "failed!" in reasons(outcome)["m=1"]
    assert "2>&1" in reasons(outcome)["cut"]


def test_a_place_that_dies_fails_what_is_left_and_keeps_the_rest(project):
    project.commit(costs(a=1), config({"first": RUN, "second": "kill -9 $PPID", "third": RUN}))
    project.commit()

    outcome = project.run()

    assert (outcome.status, outcome.verdicts) == (1, {"a": "unchanged"})
    assert list(reasons(outcome)) == ["second", "third"]
    assert "worker process ended (exit status 137)" in reasons(outcome)["third"]


@pytest.mark.slow
def test_endless_output_is_bounded(project):
    flood = "head -c 100000000 /dev/zero | tr '\\0' x"
    benchmarks = {
        "prints": flood,
        "writes": {"run": f"{flood}; {echo(('a', 1))} > r.json", "results": "r.json"},
    }
    project.commit(config=config(benchmarks, rounds={"max": 1, "warmup": 0}))
    project.commit()

    outcome = project.run()

    assert list(reasons(outcome)) == ["prints"]
    assert "name it in `results:`" in reasons(outcome)["prints"]
    assert outcome.rows["a"]["values"] == [0.001, 0.001]
    assert sum(log.stat().st_size for log in (outcome.folder / "logs").iterdir()) < 1_000_000


def test_a_background_child_neither_holds_up_nor_outlives_its_launch(project, tmp_path):
    child = tmp_path / "child"
    project.commit(costs(a=1), config({"b": f"sleep 600 & echo $! > {child}; {RUN}"}))
    project.commit()

    assert project.run().verdicts == {"a": "unchanged"}
    wait_until(lambda: not alive(child))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_keeps_what_was_measured_and_nothing_else(project, tmp_path, number):
    child, scratch, out = tmp_path / "child", tmp_path / "scratch", tmp_path / "out"
    scratch.mkdir()
    hang = f"sleep 600 & echo $! > {child}.new; mv {child}.new {child}; wait"
    project.commit(costs(a=1), config({"done": RUN, "running": hang, "waiting": RUN}))
    project.commit()
    command = [*BENCHBOT, "run", "--base", "HEAD~1", "--output", out]
    env = {**os.environ, "TMPDIR": str(scratch)}
    env.pop("RUNNER_TEMP", None)

    with subprocess.Popen(command, cwd=project.path, env=env, stderr=subprocess.PIPE) as process:
        wait_until(child.exists)
        process.send_signal(number)
        assert b"Traceback" not in process.communicate()[1]

    report = json.loads((out / "report.json").read_text())
    assert process.returncode == 130
    assert [(row["name"], row["verdict"]) for row in report["rows"]] == [("a", "unchanged")]
    assert [each["benchmark"] for each in report["failures"]] == ["running", "waiting"]
    assert not report["passed"]
    assert list(scratch.iterdir()) == []
    wait_until(lambda: not alive(child))
