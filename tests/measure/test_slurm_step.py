"""What goes around a launch on Slurm's node."""

import os
import subprocess

import pytest

from bot.measure.places.slurm_step import STEP, exporting_all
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
