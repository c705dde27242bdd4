"""Every test runs apart from the developer's git settings, caches, GPUs, engines and GitHub."""

import os
import time

import pytest
from hypothesis import settings

from tests.support import kernels
from tests.support.github import serve
from tests.support.project import ROOT, Project
from tests.support.stages import WorkflowRun

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("seeded")

# Nothing listens on the discard port; a test that needs GitHub starts its own on loopback.
NO_GITHUB = "http://127.0.0.1:9"
# With xdist's variables, a project's own pytest-benchmark would switch itself off.
INHERITED = (
    "GITHUB_",
    "GIT_",
    "BENCHBOT_",
    "BENCHMARK_",
    "ROCR_",
    "HIP_",
    "CUDA_VISIBLE_",
    "PYTEST_XDIST_",
)


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path_factory):
    scratch = tmp_path_factory.mktemp("machine")
    for name in list(os.environ):
        if name.startswith(INHERITED):
            monkeypatch.delenv(name)
    variables = {
        "GITHUB_API_URL": NO_GITHUB,
        "GITHUB_SERVER_URL": NO_GITHUB,
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_AUTHOR_NAME": "test",
        "GIT_AUTHOR_EMAIL": "test@example.com",
        "GIT_COMMITTER_NAME": "test",
        "GIT_COMMITTER_EMAIL": "test@example.com",
        # Profiling each regression would take most of the tests' time. Its own tests ask for it.
        "BENCHBOT_PROFILE": "0",
        "COLUMNS": "200",
        "XDG_CACHE_HOME": str(scratch / "cache"),
        "BENCHBOT_SYSFS": str(scratch / "sys"),
    }
    if not os.environ.get("TEST_ENGINE"):
        variables["PATH"] = f"{ROOT}/tests/support/no_engine:{os.environ['PATH']}"
    for name, value in variables.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def project(tmp_path):
    """An empty git repository on branch main."""
    return Project.create(tmp_path / "project")


@pytest.fixture
def pauses(monkeypatch):
    """The seconds that the bot would have waited for GitHub."""
    waited = []

    class Clock:
        sleep = waited.append
        time = time.time

    for module in "github.api", "action.events.pin_commits":
        monkeypatch.setattr(f"bot.{module}.time", Clock)
    return waited


@pytest.fixture
def hub(project, tmp_path):
    """A GitHub with the suites gemm and scan on main."""
    with serve(project, tmp_path / "github") as hub:
        hub.commit_to_main(kernels.FILES, kernels.config())
        yield hub


@pytest.fixture
def plan(hub):
    """Start a workflow run for an event, as far as the end of its plan job."""
    return lambda event: WorkflowRun(hub, event).plan()
