"""Benchmarks with a `server`: real processes on loopback ports."""

import json
import signal
import subprocess
import time
from itertools import groupby
from pathlib import Path

import pytest

from tests.support.project import BENCHBOT
from tests.support.standins import PYTHON, config

# Answers with the cost in cost.txt. Both programs add a line to $JOURNAL for whatever they do.
SERVER = """\
import json, os, signal, socket, sys, time
def note(what):
    with open(os.environ["JOURNAL"], "a") as journal:
        entry = {"what": what, "side": os.getcwd().split("/")[-2], "pid": os.getpid()}
        print(json.dumps({**entry, "env": dict(os.environ)}), file=journal)
def stop(*_):
    time.sleep(0.05)
    note("stop")
    sys.exit()
if __name__ == "__main__":
    signal.signal(signal.SIGTERM, stop)
    note("start")
    print("loading weights", flush=True)
    listener = socket.create_server(("127.0.0.1", int(os.environ["BENCHBOT_PORT"])))
    while True:
        with listener.accept()[0] as client:
            if users := client.recv(10):
                if users == open("crash.txt", "rb").read():
                    sys.exit("out of memory")
                client.sendall(open("cost.txt", "rb").read())
"""
CLIENT = """\
import json, os, random, socket, sys
sys.path.insert(0, ".")
from server import note
note("launch")
with socket.create_connection(("127.0.0.1", int(os.environ["URL"].split(":")[1]))) as server:
    server.sendall(os.environ["USERS"].encode())
    cost = json.loads(server.recv(100)).get(os.environ["USERS"], 10)
print(json.dumps([{"name": "latency", "unit": "ms", "value": cost * random.uniform(0.999, 1.001)}]))
"""
FILES = {"server.py": SERVER, "client.py": CLIENT, "cost.txt": "{}", "crash.txt": ""}
START = f"cd .; {PYTHON} server.py; true"


@pytest.fixture
def journal(tmp_path, monkeypatch):
    monkeypatch.setenv("JOURNAL", str(tmp_path / "journal"))
    path = tmp_path / "journal"
    path.touch()
    return lambda: [json.loads(line) for line in path.read_text().splitlines()]


def serve(project, head=None, server=None, **more):
    benchmark = {
        "server": {"start": START, **(server or {})},
        "run": f"{PYTHON} client.py",
        "env": {"URL": "localhost:$BENCHBOT_PORT"},
        "matrix": {"USERS": [1, 16, 64]},
        **more,
    }
    project.commit(FILES, config({"serve": benchmark}))
    project.commit(head)


def lives(entries):
    """What happened from each start of a server to the next."""
    starts = [n for n, each in enumerate(entries) if each["what"] == "start"]
    return [entries[a:b] for a, b in zip(starts, [*starts[1:], None], strict=True)]


def is_running(pid):
    stat = Path(f"/proc/{pid}/stat")
    return stat.exists() and stat.read_text().rpartition(")")[2].split()[0] != "Z"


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


def test_a_variable_that_the_server_names_gives_each_value_a_server(project, journal):
    env = {"URL": "localhost:$BENCHBOT_PORT", "FLAGS": "--model=$MODEL"}
    matrix = {"USERS": [1, 2], "MODEL": ["a", "b"]}
    server = {"start": f"{PYTHON} server.py $FLAGS"}
    serve(project, None, server, env=env, matrix=matrix, rounds={"min": 1, "max": 1, "warmup": 0})

    assert len(project.run().rows) == 4

    seen = [[each["env"]["FLAGS"][-1] for each in life] for life in lives(journal())]
    assert seen == [["a"] * 4] * 2 + [["b"] * 4] * 2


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


def test_a_client_that_fails_leaves_the_server_to_the_others(project, journal):
    serve(project, run=f"[ $USERS != 1 ] && {PYTHON} client.py")

    outcome = project.run()

    assert {each["name"] for each in outcome.report["failures"]} == {"USERS=1"}
    assert list(outcome.verdicts.values()) == ["unchanged"] * 2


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
