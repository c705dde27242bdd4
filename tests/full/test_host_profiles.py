"""Slowdowns on the host, from a commit to the comment, with the real py-spy and perf."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.causes.projects import Planted
from benchmarks.why import explain, outcome
from bot.measure.explain.tools import Site, py_spy
from bot.measure.places.shell import BASH
from tests.report.rendering import Page
from tests.support.spills import config, suite

SERVER = """\
import os, socket, time
def load_weights():
    time.sleep({loading})
def schedule():
    time.sleep({scheduling})
def decode():
    time.sleep(0.004)
load_weights()
listener = socket.create_server(("127.0.0.1", int(os.environ["BENCHBOT_PORT"])))
while True:
    with listener.accept()[0] as client:
        while client.recv(1):
            schedule()
            decode()
            client.send(b".")
"""
CLIENT = """\
import os, socket
with socket.create_connection(("127.0.0.1", int(os.environ["BENCHBOT_PORT"]))) as server:
    for _ in range(100):
        server.send(b"?")
        server.recv(1)
"""
TWO_CASES = """\
import os, re, time
for name, ms in ("parse", {parse}), ("render", {render}):
    if re.search(os.environ.get("BENCHMARK_FILTER", ""), name):
        time.sleep(1 if os.environ.get("BENCHBOT_SAMPLED") else 0)
        print(name, ms)
"""


@pytest.fixture(autouse=True)
def _profiling(monkeypatch):
    monkeypatch.delenv("BENCHBOT_PROFILE")


@pytest.mark.parametrize(
    ("harness", "profiler", "place"),
    [("pytest-benchmark", "py-spy", "work.py:43"), ("Google Benchmark", "perf", "work.cc:39")],
)
def test_the_slower_function_is_named_ranked_and_kept(tmp_path, harness, profiler, place):
    case = Planted(harness, "longer loop", "rank", 2)
    _, why = explain(case, tmp_path, 0.2, warmup=0)
    assert outcome(case, why) == "right", why
    assert f"(`{place}`)" in why
    (profile,) = json.loads((tmp_path / "out/report.json").read_text())["profiles"]
    lost = [each["lost"] for each in profile["functions"]]
    assert (profile["profiler"], lost) == (profiler, sorted(lost, reverse=True))
    assert place in Page((tmp_path / "out/report.html").read_text()).text
    for side in "base", "head":
        folded = tmp_path / f"out/artifacts/{side}/s.pipeline/{profiler}/stacks.folded"
        assert f"({place}) " in folded.read_text()


@pytest.mark.parametrize(
    "command",
    ["sleep 0.5; exec {0} work.py", "{0} -c 'import time; time.sleep(0.5)'; {0} work.py"],
)
def test_a_shell_that_becomes_python_is_sampled(tmp_path, command):
    (tmp_path / "work.py").write_text("import time\ntime.sleep(1)\nexit(7)\n")
    site = Site(tmp_path, {}, {}, (tmp_path, tmp_path), 1)
    argv = [*py_spy.wrap(site).argv, *BASH, command.format(sys.executable)]
    assert subprocess.run(argv, cwd=tmp_path).returncode == 7
    assert "work.py" in {each.file for each in py_spy.read(site, 10).frames}


@pytest.mark.skipif(os.getuid() != 0, reason="the other tests already run with no privilege")
def test_the_samplers_need_no_capability(project):
    run = suite(f"{sys.executable} work.py; cat times", build=None)
    work = "import time\nend = time.time() + 0.5\nwhile time.time() < end: pass\n"
    base = project.commit({"work.py": work, "times": "step 5"}, config(s=run))
    project.commit({"times": "step 9"})
    out, drop = project.path.parent / "out", ["setpriv", "--inh-caps=-all", "--bounding-set=-all"]
    command = [*drop, sys.executable, "-m", "bot", "run", "--base", base, "--output", out]
    subprocess.run(command, cwd=project.path)
    kept = {each.parent.name for each in out.glob("artifacts/head/*/*/stacks.folded")}
    allowed = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) <= 2
    assert kept == {"py-spy", *(["perf"] if allowed else [])}


def test_a_server_is_profiled_without_its_start_up(project):
    served = {"server": {"start": f"{sys.executable} server.py"}}
    run = suite(f"{sys.executable} client.py; cat times", served, build=None)
    base = {"server.py": SERVER.format(loading=0, scheduling=0.001), "times": "step 5"}
    project.commit(base | {"client.py": CLIENT}, config(s=run))
    project.commit({"server.py": SERVER.format(loading=0.8, scheduling=0.005), "times": "step 9"})
    assert " time in `schedule` (`server.py:4`)." in project.run().comment


def test_the_sampled_case_is_named_where_others_regressed_too(project):
    run = suite(f"{sys.executable} work.py", build=None)
    project.commit({"work.py": TWO_CASES.format(parse=40, render=10)}, config(s=run))
    project.commit({"work.py": TWO_CASES.format(parse=80, render=30)})
    assert "**Why.** For `render`, " in project.run().comment
