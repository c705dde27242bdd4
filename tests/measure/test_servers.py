"""Benchmarks with a `server`: real processes on loopback ports."""

import json
import os
import signal
import socket
import subprocess
import time
from itertools import groupby

import pytest

from tests.support.processes import children_of, is_running, wait_until
from tests.support.project import BENCHBOT
from tests.support.servers import FILES, SERVED, START
from tests.support.standins import PYTHON, config, print_time


@pytest.fixture
def journal(tmp_path, monkeypatch):
    monkeypatch.setenv("JOURNAL", str(tmp_path / "journal"))
    path = tmp_path / "journal"
    path.touch()
    return lambda: [json.loads(line) for line in path.read_text().splitlines()]


def serve(project, head=None, server=None, **more):
    benchmark = {**SERVED, "server": SERVED["server"] | (server or {}), **more}
    project.commit(FILES, config({"serve": benchmark}))
    project.commit(head)


def lives(entries):
    """What happened from each start of a server to the next."""
    starts = [n for n, each in enumerate(entries) if each["what"] == "start"]
    return [entries[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True)]


@pytest.mark.slow
def test_open_variants_share_one_start_a_round(project, journal):
    serve(project, {"cost.txt": '{"16": 15}'})

    outcome = project.run()

    assert outcome.verdicts == {
        "latency [USERS=1]": "unchanged",
        "latency [USERS=16]": "regressed",
        "latency [USERS=64]": "unchanged",
    }
    served = []
    for start, *launches, stop in lives(journal()):
        assert stop["what"] == "stop"
        assert "USERS" not in start["env"]
        assert {each["side"] for each in (*launches, stop)} == {start["side"]}
        assert {each["env"]["BENCHBOT_PORT"] for each in launches} == {stop["env"]["BENCHBOT_PORT"]}
        served.append([each["env"]["USERS"] for each in launches])
    assert [users for users, _ in groupby(served)] == [["1", "16", "64"], ["16"]]
    assert served[::2] == served[1::2]
    assert "loading weights" in (outcome.folder / "logs/s.serve.server.base.log").read_text()


@pytest.mark.parametrize(
    "matrix",
    [
        {"USERS": [1, 2], "TP": [1, 8]},
        [{"name": f"{users}x{tp}", "USERS": users, "TP": tp} for users in (1, 2) for tp in (1, 8)],
    ],
)
def test_a_server_gets_the_variables_that_it_reads_by_itself(project, journal, matrix):
    server = {"shared-by": ["USERS", "name"] if isinstance(matrix, list) else "USERS"}
    serve(project, None, server, matrix=matrix, rounds={"min": 1, "max": 1, "warmup": 0})

    assert len(project.run().rows) == 4

    seen = [[each["env"]["TP"] for each in life] for life in lives(journal())]
    assert seen == [["1"] * 4] * 2 + [["8"] * 4] * 2


def test_a_server_gets_a_combinations_name(project, journal):
    matrix = [{"name": "small", "USERS": 1}, {"name": "big", "USERS": 16}]
    serve(project, None, None, matrix=matrix, rounds={"min": 1, "max": 1, "warmup": 0})

    project.run()

    assert [life[0]["env"]["name"] for life in lives(journal())] == ["small"] * 2 + ["big"] * 2
    assert "add `name` to `shared-by`" in project.benchbot("doctor").stdout


def test_no_server_is_shared_unless_the_config_says_so(project, journal):
    serve(project, None, {"shared-by": []}, rounds={"min": 1, "max": 1, "warmup": 0})

    project.run()

    seen = [[each["env"]["USERS"] for each in life] for life in lives(journal())]
    assert seen == [[users] * 3 for users in ("1", "1", "16", "16", "64", "64")]
    assert "never reads USERS, not even inside a script" in project.benchbot("doctor").stdout


def test_doctor_offers_only_the_variables_that_run_names(project):
    matrix = {"USERS": [1, 2], "BACKEND": ["a", "b"]}
    serve(project, None, {"shared-by": []}, run="./client $USERS", matrix=matrix)
    assert "`shared-by: [USERS]`" in project.benchbot("doctor").stdout


@pytest.mark.parametrize(
    ("server", "message"),
    [
        ({"shared-by": "USER"}, "did you mean 'USERS'?"),
        ({"start": "./serve $USERS"}, "the server uses USERS"),
    ],
)
def test_a_shared_by_that_cannot_hold_is_refused(project, server, message):
    serve(project, None, server)
    assert message in project.run().done.stderr


@pytest.mark.parametrize(
    "level",
    [
        "runner",
        *(
            pytest.param(each, marks=pytest.mark.slow)
            for each in ("suite", "benchmark", "matrix", "base alone", "launcher")
        ),
    ],
)
def test_a_server_gets_what_derives_from_a_shared_variable(project, journal, level):
    def env(*levels):
        return {"env": {"SEQS": "n$USERS"}} if level in levels else {}

    matrix = {"USERS": [1, 16]} | ({"SEQS": ["n$USERS"]} if level == "matrix" else {})
    rounds = {"min": 1, "max": 1, "warmup": 0}
    serve = {"serve": SERVED | env("benchmark") | {"matrix": matrix, "rounds": rounds}}
    runners = {"lab": {"launcher": "env SEQS=n$USERS"} if level == "launcher" else env("runner")}
    project.commit(FILES, config(serve, env("suite", "base alone"), runners=runners))
    project.commit(config=config(serve, env("suite"), runners=runners))

    project.run()

    seen = [[each["env"].get("SEQS") for each in life] for life in lives(journal())]
    assert ["n1"] * 3 in seen
    assert ["n16"] * 3 in seen
    if level == "suite":
        assert "saves no start for USERS" in project.benchbot("doctor").stdout


def test_a_servers_own_daemon_lives_as_long_as_the_server(project, journal):
    start = f"(env -i JOURNAL=$JOURNAL BENCHBOT_PORT=$BENCHBOT_PORT setsid {PYTHON} server.py &)"
    serve(project, None, {"start": f"{start}; sleep 900; true"})

    assert set(project.run().verdicts.values()) == {"unchanged"}
    assert not any(is_running(each["pid"]) for each in journal())


@pytest.mark.parametrize(
    ("server", "reason", "shown"),
    [
        ({"start": "echo no GPU; exit 3"}, "exited before it was ready: exit status 3", "no GPU"),
        ({"start": "echo no GPU; exit 3", "ready": "sleep 900"}, "exit status 3", "no GPU"),
        ({"start": "echo forked; sleep 900 &"}, "must stay in the foreground", "forked"),
        ({"ready": "echo busy; false", "timeout": "0.5s"}, "not ready after", "said: busy"),
    ],
)
def test_a_server_that_does_not_come_up_fails_at_once(project, journal, server, reason, shown):
    serve(project, None, server)

    outcome = project.run()

    assert outcome.status == 1
    on_head = [each for each in outcome.report["failures"] if each["column"] == "head"]
    assert [each["name"] for each in on_head] == ["USERS=1", "USERS=16", "USERS=64"]
    assert all(reason in each["reason"] for each in on_head)
    assert shown in outcome.comment
    assert (outcome.folder / "logs/s.serve.server.head.log").read_text().count("$ ") == 1
    assert not any(each["what"] == "launch" or is_running(each["pid"]) for each in journal())


def test_a_server_that_dies_ends_its_client_and_spares_earlier_variants(project, journal):
    serve(project, {"crash.txt": "16"}, run=f"{PYTHON} client.py || sleep 900")

    outcome = project.run()

    assert outcome.verdicts == {"latency [USERS=1]": "unchanged"}
    assert [(each["name"], each["reason"]) for each in outcome.report["failures"]] == [
        (name, "the server exited during a launch: exit status 1")
        for name in ("USERS=16", "USERS=64")
    ]
    assert "out of memory" in outcome.comment


@pytest.mark.slow
def test_a_client_that_fails_leaves_the_server_to_the_others(project, journal):
    serve(project, run=f"[ $USERS != 1 ] && {PYTHON} client.py")

    outcome = project.run()

    assert {each["name"] for each in outcome.report["failures"]} == {"USERS=1"}
    assert list(outcome.verdicts.values()) == ["unchanged"] * 2


@pytest.mark.slow
def test_a_server_keeps_its_files_in_the_output_folder_and_a_launch_does_not(project):
    start = """cd $BENCHBOT_OUTPUT; mkdir logs; echo 1 > cost
        until [ -e asked ]; do sleep 0.01; done; exec sleep 900 > logs/late"""
    run = f"""cd $BENCHBOT_OUTPUT; test ! -e asked; test ! -e logs/mine
        [ $USERS = 1 ] || test -e logs/late
        touch asked logs/mine; until [ -e logs/late ]; do sleep 0.01; done
        {print_time("k", "$(cat cost)")}"""
    server = {"start": start, "ready": "test -s $BENCHBOT_OUTPUT/cost"}
    more = {"artifacts": "$BENCHBOT_OUTPUT/cost", "timeout": "10s"}
    serve(project, None, server, run=run, rounds={"min": 2, "max": 2, "warmup": 0}, **more)

    outcome = project.run()

    assert (outcome.report["failures"], len(outcome.rows)) == ([], 3)
    assert [each.read_text() for each in outcome.folder.rglob("cost")] == ["1\n"] * 6


@pytest.mark.slow
def test_nothing_survives_a_cancel(project, journal, tmp_path):
    deaf = f"trap '' TERM; setsid sleep 900 & echo $! $$ > {tmp_path}/pids; {START}; sleep 900"
    serve(project, None, {"start": deaf}, run=f"{PYTHON} client.py; sleep 900")
    command = [*BENCHBOT, "run", "--base", "HEAD~1"]

    with subprocess.Popen(command, cwd=project.path, stdout=subprocess.PIPE, text=True) as process:
        while len(journal()) < 2 and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert "interrupted" in process.stdout.read()

    assert process.returncode == 130
    pids = [*(tmp_path / "pids").read_text().split(), *(each["pid"] for each in journal())]
    assert not any(map(is_running, pids))


@pytest.mark.slow
@pytest.mark.parametrize("helpers_too", [False, True])
def test_nothing_survives_a_kill(project, journal, tmp_path, helpers_too):
    (scratch := tmp_path / "scratch").mkdir()
    env = {**os.environ, "RUNNER_TEMP": str(scratch)}
    serve(project, run=f"{PYTHON} client.py; [ -e {tmp_path}/second ] || sleep 900")

    with subprocess.Popen([*BENCHBOT, "run", "--base", "HEAD~1"], cwd=project.path, env=env) as run:
        while len(journal()) < 2 and run.poll() is None:
            time.sleep(0.05)
        helpers = children_of(run.pid) if helpers_too else []
        helpers += [worker for agent in helpers for worker in children_of(agent)]
        for number in signal.SIGSTOP, signal.SIGKILL:
            for pid in run.pid, *helpers:
                os.kill(pid, number)
    if helpers_too:
        assert is_running(journal()[0]["pid"])
        (tmp_path / "second").touch()
        assert project.run(env=env).status == 0

    wait_until(lambda: not any(is_running(each["pid"]) for each in journal()))
    wait_until(lambda: not any(scratch.iterdir()))


@pytest.mark.parametrize(
    ("start", "ready"),
    [
        ("sleep 60", ": http://localhost:$PORT/health"),
        ("sleep 60", ": </dev/tcp/127.0.0.1/$PORT"),
        pytest.param("sleep 60; ./serve --port $PORT", ": ./health.sh", marks=pytest.mark.slow),
        pytest.param("sleep 60", ": </dev/tcp/localhost/$((PORT))", marks=pytest.mark.slow),
    ],
)
def test_another_server_on_a_fixed_port_does_not_answer_for_the_sides(project, start, ready):
    with socket.create_server(("127.0.0.1", 0)) as stranger:
        port = stranger.getsockname()[1]
        serve(
            project,
            server={"start": start, "ready": ready},
            env={"PORT": port},
        )

        outcome = project.run()

    assert outcome.status == 1
    assert f"another server is on port {port}" in outcome.report["failures"][0]["reason"]
