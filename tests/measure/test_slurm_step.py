"""What goes around a launch on Slurm's node."""

import os
import subprocess

import pytest

from bot.measure.places.process import Finished
from bot.measure.places.slurm_step import STEP, TIMED, exporting_all, timed_on_node
from tests.support.processes import wait_until

#: It holds the lock for as long as it lives.
DAEMON = "exec 8>lock; flock 8; (setsid sleep 60 >/dev/null 2>&1 &)"


def step(checkout, command, **env):
    argv = ["bash", "-c", STEP, "step", checkout, "bash", "-c", command]
    return subprocess.run(argv, cwd="/", env={"PATH": os.environ["PATH"], **env}).returncode


@pytest.mark.parametrize(("ending", "status"), [("exit 3", 3), ("kill -KILL $PPID", -9)])
def test_a_daemon_ends_with_its_step(tmp_path, ending, status):
    assert step(tmp_path, f"{DAEMON}; {ending}", BENCHBOT_CHECKOUT=str(tmp_path)) == status

    assert (tmp_path / "lock").exists()
    wait_until(lambda: not subprocess.run(["flock", "-n", tmp_path / "lock", "true"]).returncode)


def test_a_step_without_its_sides_variables_fails(tmp_path):
    assert step(tmp_path, "true") == 2


@pytest.mark.parametrize(
    ("typed", "used"),
    [
        ("--export=NONE", "--export=ALL"),
        ("--export=ALL,A=1", "--export=ALL,A=1"),
        ("--export 'ALLOC=1,PATH'", "--export 'ALL,ALLOC=1,PATH'"),
    ],
)
def test_export_only_adds_variables(typed, used):
    assert exporting_all(f"srun {typed} -n1") == f"srun {used} -n1"


def test_the_slowest_task_gives_the_time():
    said = "0: hello\n0: benchbot-ran 1000000 1020000\n1: benchbot-ran 5000000 5060000\n"

    done = timed_on_node(Finished(None, 9.0, "", said, said))

    assert (done.seconds, done.log) == (0.06, "0: hello\n")


def test_a_step_says_its_time_and_keeps_its_status(tmp_path):
    env = {"PATH": "/usr/bin:/bin", "BENCHBOT_CHECKOUT": str(tmp_path), **TIMED}
    argv = ["bash", "-c", STEP, "step", str(tmp_path), "sh", "-c", "exit 3"]
    step = subprocess.run(argv, env=env, capture_output=True, text=True)

    done = timed_on_node(Finished(None, -1.0, "", step.stderr, step.stderr))

    assert (step.returncode, done.seconds > 0, done.log) == (3, True, "")
