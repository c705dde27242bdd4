"""What becomes of a killed run's folder and processes."""

import signal
import subprocess
import sys

import pytest

KILLED_RUN = """
import os
from bot.measure.scratch import Scratch
scratch = Scratch()
print(scratch.root, flush=True)
input()
os._exit(1)
"""


@pytest.mark.slow
def test_a_server_whose_agent_was_killed_too_goes_with_the_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("RUNNER_TEMP", str(tmp_path))
    argv, pipe = [sys.executable, "-c", KILLED_RUN], subprocess.PIPE
    with subprocess.Popen(argv, stdin=pipe, stdout=pipe, text=True) as run:
        checkout = f"{run.stdout.readline().strip()}/000/head/checkout"
        with subprocess.Popen(["sleep", "60"], env={"BENCHBOT_CHECKOUT": checkout}) as server:
            run.communicate("\n")

    assert server.returncode == -signal.SIGKILL
