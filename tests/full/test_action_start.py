"""The action's installation, with real pip."""

import os
import shutil
import subprocess

import pytest

from tests.support.project import ROOT

START = [shutil.which("bash"), ROOT / "scripts/start-action.sh", "plan", "--help"]


def start(folder, **env):
    env = os.environ | {"RUNNER_TOOL_CACHE": str(folder / "cache"), **env}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    return subprocess.Popen(START, cwd=folder, env=env, **pipes)


def test_two_jobs_share_one_installation_and_import_nothing_from_the_checkout(tmp_path):
    (tmp_path / "cache").mkdir()
    for module in "bot", "click", "hashlib", "pip", "sitecustomize", "venv":
        (tmp_path / f"{module}.py").write_text("print('from the checkout')")
    oldest = f"{ROOT / '.tools/python-oldest/bin'}:{os.environ['PATH']}"
    env = {"PYTHONPATH": str(tmp_path), "PATH": oldest}
    jobs = [start(tmp_path, **env) for _ in range(2)]
    logs = [job.communicate()[0] for job in jobs]
    logs.append(start(tmp_path, PIP_NO_INDEX="1", **env).communicate()[0])

    assert all("Usage: benchbot action" in log for log in logs), logs
    assert sum("Installing plan.txt" in log for log in logs) == 1
    assert "from the checkout" not in "".join(logs)


def test_an_installation_that_failed_is_not_taken_for_ready(tmp_path):
    (tmp_path / "cache").mkdir()
    job = start(tmp_path, PIP_NO_INDEX="1")
    assert "::error::benchbot could not install its requirements" in job.communicate()[0]
    assert job.returncode == 2
    assert not list(tmp_path.glob("cache/benchbot/environments/*/ready"))


@pytest.mark.parametrize(("env", "installer"), [({}, "uv"), ({"PIP_PREFER_BINARY": "1"}, "pip")])
def test_uv_installs_unless_pip_has_a_setting_that_it_lacks(tmp_path, env, installer):
    (tmp_path / "cache").mkdir()
    job = start(tmp_path, UV_OFFLINE="1", **env)
    assert "Usage: benchbot action" in job.communicate()[0]
    (record,) = tmp_path.glob("cache/benchbot/environments/*/lib/*/*/click-*/INSTALLER")
    assert record.read_text().strip() == installer


@pytest.mark.parametrize("python", ["3.10", "3.11", "3.12", "3.13", "3.14"])
def test_every_pin_has_a_wheel_for_every_python(python, tmp_path):
    command = ["uv", "pip", "install", "--dry-run", "--target", tmp_path, "--only-binary=:all:"]
    command += [f"--python-version={python}", "--python-platform=x86_64-manylinux_2_28"]
    done = subprocess.run([*command, "-r", ROOT / "requirements/full.txt"], capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
