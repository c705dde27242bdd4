"""Running real workflows with act, on this machine, against the loopback GitHub.

act differs from GitHub: it enforces no `permissions`, gives composite steps `INPUT_*` variables,
and its `actions/checkout` copies the project's folder. Artifacts go through two stand-ins.
act 0.2.87 refuses the key `cache-mode`, so it gets the workflow without that line.
"""

import json
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from bot.action_source import PLACEHOLDER
from tests.support.github import REPOSITORY, TOKEN
from tests.support.project import ROOT

STAND_INS = Path(__file__).with_name("actions")
#: Of GitHub's own actions, those that run on Node 24.
VERSIONS = {
    "checkout": "v7",
    "setup-python": "v7",
    "upload-artifact": "v7",
    "download-artifact": "v8",
    "upload-pages-artifact": "v5",
    "deploy-pages": "v5",
}
#: Kept between tests, so that the action's pinned requirements are installed only once.
TOOL_CACHE = ROOT / ".tools/action-cache"
_ACTION_FILES = (
    "action.yml",
    "Dockerfile",
    "bot",
    "requirements",
    "scripts",
    "templates",
    "workflows",
)
# What pip needs to reach its index. Everything else is kept from the steps.
_INHERITED = "PATH", "LANG", "PIP_", "SSL_", "REQUESTS_CA", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"


def shipped_workflow(name="benchmark.yml"):
    """The file that a user copies, unedited, for `Project.commit`."""
    return {f".github/workflows/{name}": (ROOT / "workflows" / name).read_text()}


def machine_settings():
    """The test's stand-in machine, and whether regressions are profiled."""
    names = "BENCHBOT_SYSFS", "BENCHBOT_PROFILE"
    return {name: os.environ[name] for name in names if name in os.environ}


@dataclass
class ActRun:
    status: int
    log: str
    #: A folder for each artifact.
    artifacts: Path


def act(hub, event, workflow="benchmark.yml", labels=("self-hosted",)):
    """Run one workflow of the project's working copy. `labels` are its runners' labels."""
    folder = Path(tempfile.mkdtemp(prefix="act-", dir=hub.folder))
    (folder / "event.json").write_text(json.dumps(event.payload))
    for name in "artifacts", "home", "cache":
        (folder / name).mkdir()
    TOOL_CACHE.mkdir(parents=True, exist_ok=True)
    (folder / "cache/tool_cache").symlink_to(TOOL_CACHE)
    text = (hub.project.path / ".github/workflows" / workflow).read_text()
    (folder / workflow).write_text(text.replace("\ncache-mode: read\n", "\n"))
    actions = local_actions(folder)
    variables = {
        "GITHUB_API_URL": hub.api_url,
        "GITHUB_SERVER_URL": hub.server_url,
        "GITHUB_REPOSITORY": REPOSITORY,
        "GITHUB_RUN_ID": hub.next_id(),
        "SHA_REF": event.sha,
        "ARTIFACT_STORE": folder / "artifacts",
    }
    command = [
        *("act", event.name, "--directory", hub.project.path, "--eventpath", folder / "event.json"),
        *("--workflows", folder / workflow, "--secret", f"GITHUB_TOKEN={TOKEN}"),
        *("--action-offline-mode", "--action-cache-path", folder / "cache"),
        *("--no-cache-server", "--cache-server-addr=127.0.0.1", "--artifact-server-addr=127.0.0.1"),
        "--container-daemon-socket=-",
        *(f"--platform={label}=-self-hosted" for label in ("ubuntu-latest", *labels)),
        *(f"--local-repository={name}={path}" for name, path in actions.items()),
        *(f"--env={name}={value}" for name, value in variables.items()),
    ]
    env = {name: value for name, value in os.environ.items() if name.upper().startswith(_INHERITED)}
    env |= {name: str(folder / "home") for name in ("HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME")}
    env |= {"ACT_DISABLE_VERSION_CHECK": "1", **machine_settings()}
    hub.read_only = event.read_only
    done = subprocess.run(
        command, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=900
    )
    assert "Traceback" not in done.stdout, done.stdout
    return ActRun(done.returncode, done.stdout, folder / "artifacts")


def local_actions(folder):
    """The folder behind each `uses`."""
    return {
        # The second is the name in the first release's workflows.
        **dict.fromkeys(
            (PLACEHOLDER, "benchbot/benchbot@v1"), _copy_of_action(folder / "benchbot")
        ),
        **{f"actions/{each.name}@{VERSIONS[each.name]}": each for each in STAND_INS.iterdir()},
        # As the first release's workflows name them.
        **{f"actions/{each.name}@v4": each for each in STAND_INS.iterdir()},
    }


def _copy_of_action(folder):
    """act copies an action for every job, which the whole checkout is too large for."""
    folder.mkdir()
    for name in _ACTION_FILES:
        if (ROOT / name).is_dir():
            shutil.copytree(
                ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__")
            )
        else:
            shutil.copy(ROOT / name, folder)
    return folder
