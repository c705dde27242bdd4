"""How long the action takes to be ready: on a new machine, and on one that has run it before.

"Ready" is the whole process, up to where a stage has imported its code and finds nothing to do.
The peer is the least that an action which calls pip in every job pays: pip finding all in place.
"""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median

from benchmarks.cost.processes import machine

ROOT = Path(__file__).resolve().parents[1]
#: For each stage: its requirements, and what it says once it is ready.
STAGES = {
    "plan": ("plan", "No benchmark is started"),
    "report": ("report", "needs the input `plan`"),
    "run": ("full", "needs the input `plan`"),
}


def timed(command: Sequence[str | Path], env: Mapping[str, str], expected: str) -> float:
    started = time.perf_counter()
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    seconds = time.perf_counter() - started
    if expected not in done.stdout + done.stderr:
        raise SystemExit(done.stdout + done.stderr)
    return seconds


def start(stage: str, folder: Path, env: Mapping[str, str]) -> float:
    """The runner downloads an action for every job, so its source is never compiled yet."""
    action = Path(tempfile.mkdtemp(dir=folder))
    for name in "bot", "requirements", "scripts":
        shutil.copytree(ROOT / name, action / name, ignore=shutil.ignore_patterns("__pycache__"))
    return timed(["bash", action / "scripts/start-action.sh", stage], env, STAGES[stage][1])


def measure(stage: str, folder: Path, repeats: int) -> str:
    (folder / "event.json").write_text("{}")
    env = os.environ | {
        "GITHUB_API_URL": "http://127.0.0.1:9",
        "GITHUB_EVENT_NAME": "issue_comment",
        "GITHUB_EVENT_PATH": str(folder / "event.json"),
        "GITHUB_REPOSITORY": "acme/demo",
        "GITHUB_TOKEN": "unused",
        "GITHUB_OUTPUT": os.devnull,
        "PIP_NO_CACHE_DIR": "1",
        "PYTHONDONTWRITEBYTECODE": "",
        "RUNNER_TOOL_CACHE": str(folder),
    }
    cold = start(stage, folder, env)
    warm = median(start(stage, folder, env) for _ in range(repeats))
    (python,) = folder.glob("benchbot/environments/*/bin/python")
    subprocess.run([python, "-m", "ensurepip"], check=True, capture_output=True)
    pip = python, "-m", "pip", "install", "-r", ROOT / f"requirements/{STAGES[stage][0]}.txt"
    peer = median(timed(pip, env, "already satisfied") for _ in range(repeats))
    return f"| {stage} | {cold:.1f} s | {warm:.2f} s | {peer:.2f} s |"


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks action", description=__doc__)
    parser.add_argument("--repeats", type=int, default=7, help="warm starts (default: 7)")
    repeats = max(parser.parse_args(argv).repeats, 1)
    print(f"On {machine()}.\n")
    print("| Stage | Cold | Warm | pip alone, with all in place |\n|---|--:|--:|--:|")
    for stage in STAGES:
        with tempfile.TemporaryDirectory() as folder:
            print(measure(stage, Path(folder), repeats), flush=True)


if __name__ == "__main__":
    main()
