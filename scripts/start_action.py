"""Install the action's pinned requirements once per machine, and become `benchbot action`.

This runs before anything is installed, so it needs only the standard library.
"""

import fcntl
import hashlib
import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# benchbot itself is not installed, so that one environment serves every version with these pins.
START = "import sys; sys.path.insert(0, sys.argv.pop(1)); import bot.__main__"
# Whether there is a pip that has --python.
PIP_CAN_LEND = "import pip, sys; sys.exit(int(pip.__version__.split('.')[0]) < 23)"
# These stages start cold on GitHub's machines, so each installs only what it imports.
HOSTED = {"plan": "plan", "refresh": "plan", "page": "report", "report": "report"}


def environment_for(requirements: Path) -> Path:
    cache = os.environ.get("RUNNER_TOOL_CACHE")
    if not (cache and os.access(cache, os.W_OK)):
        cache = os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache")
    # Containers with different systems may share one tool cache.
    system = os.path.realpath(sys.executable), sys.version, platform.machine(), os.getuid()
    digest = hashlib.sha256(repr(system).encode() + requirements.read_bytes()).hexdigest()
    return Path(cache, "benchbot", "environments", f"{requirements.stem}-{digest[:16]}")


def install(requirements: Path, folder: Path) -> None:
    """Jobs that start together wait for one installation. One that was cut off is redone."""
    ready = folder / "ready"
    if ready.exists():
        return
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if ready.exists():
            return
        print(f"Installing {requirements.name} into {folder}", flush=True)
        shutil.rmtree(folder, ignore_errors=True)
        pip = [*make_environment(folder), "--disable-pip-version-check"]
        options = ["--quiet", "--no-compile", "--require-hashes", "--only-binary=:all:"]
        step([*pip, "install", *options, "-r", str(requirements)], "install its requirements")
        ready.touch()


def make_environment(folder: Path) -> list[str]:
    """Returns the command for pip. Borrowing the machine's saves a quarter of a cold start."""
    python, own = [sys.executable, "-I"], str(folder / "bin/python")
    borrow = subprocess.run([*python, "-c", PIP_CAN_LEND], capture_output=True).returncode == 0
    step(
        [*python, "-m", "venv", *(["--without-pip"] if borrow else []), str(folder)],
        "make a virtual environment; on Debian and Ubuntu, install python3-venv",
    )
    return [*python, "-m", "pip", "--python", own] if borrow else [own, "-I", "-m", "pip"]


def step(command: list[str], goal: str) -> None:
    # `pip --python` starts a second Python without -I, which would obey PYTHONPATH.
    hidden = "GITHUB_TOKEN", "PYTHON"
    env = {name: value for name, value in os.environ.items() if not name.startswith(hidden)}
    if subprocess.run(command, cwd=ROOT, env=env, stdin=subprocess.DEVNULL).returncode:
        print(f"::error::benchbot could not {goal}", file=sys.stderr)
        sys.exit(2)


def main(arguments: list[str]) -> None:
    stage = "".join(arguments[:1]).lower()
    requirements = ROOT / "requirements" / f"{HOSTED.get(stage, 'full')}.txt"
    folder = environment_for(requirements)
    install(requirements, folder)
    python = str(folder / "bin/python")
    os.execv(python, [python, "-I", "-c", START, str(ROOT), "action", *arguments])


if __name__ == "__main__":
    main(sys.argv[1:])
