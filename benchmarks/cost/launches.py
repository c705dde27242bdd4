"""`benchbot run` around programs that take no time, or that print far too much."""

import json
import os
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from benchmarks.cost.processes import BENCHBOT, Cost, cost_of
from benchmarks.cost.result_files import times, write_results

ROWS, ROUNDS, VARIANTS = 100, 30, 64
# Noise this wide keeps rows undecided, so that the bot judges all of them after every round.
NOISE = 0.05
# The same on every side and launch, with two time stamps from bash itself.
STAMPED = (
    'echo "$EPOCHREALTIME" >>"$FOLDER/stamps"; '
    f'cat "$FOLDER/rows-$((RANDOM % {VARIANTS})).json"; '
    'echo "$EPOCHREALTIME" >>"$FOLDER/stamps"'
)


# An engine that isolates nothing. Like a real one, it copies both directions of the pipe.
ENGINE = f"""#!/bin/bash
[ "$1" != run ] || cat | {shlex.join(BENCHBOT)} "${{@: -2}}" | cat
"""


def gaps(folder: Path, repeats: int, *, contained: bool) -> tuple[list[float], list[float]]:
    """Seconds from the end of one launch to the start of the next: the bot's, and a loop's."""
    for seed in range(VARIANTS):
        write_results(folder / f"rows-{seed}.json", times(ROWS, seed, NOISE))
    variables = {"FOLDER": str(folder), "LC_ALL": "C"}
    _make_project(folder, {"run": STAMPED, "env": variables, "rounds": {"max": ROUNDS}})
    (folder / "docker").write_text(ENGINE)
    (folder / "docker").chmod(0o755)
    loop = f'for _ in {{1..{2 * ROUNDS}}}; do bash -c "$0" >/dev/null; done'
    ours, peers = [], []
    for _ in range(repeats):
        _run(folder, contained=contained)
        ours += _take_gaps(folder)
        cost_of(["bash", "-c", loop, STAMPED], folder, os.environ | variables)
        peers += _take_gaps(folder)
    return ours, peers


def flood(folder: Path, size: int) -> tuple[Cost, int]:
    """Each side prints `size` bytes once. The cost, and the most bytes on disk at any look."""
    write_results(folder / "rows.json", times(ROWS, 0))
    command = f'head -c {size} <(yes "a line of a debug log"); cp "$ROWS" out.json'
    benchmark = {"run": command, "results": "out.json", "env": {"ROWS": str(folder / "rows.json")}}
    _make_project(folder, benchmark | {"rounds": {"min": 1, "max": 1, "warmup": 0}})
    with ThreadPoolExecutor() as pool:
        running, most = pool.submit(_run, folder), 0
        while wait([running], timeout=0.1).not_done:
            most = max(most, _disk_use(folder))
    return running.result(), max(most, _disk_use(folder))


def _make_project(folder: Path, benchmark: dict[str, object]) -> None:
    config = {
        "fail-on": "failure",
        "runners": {"lab": {"image": "any", "engine": "docker", "gpus": 0}},
        "suites": {"speed": {"benchmarks": {"tiny": benchmark}}},
    }
    (folder / "tmp").mkdir()
    (folder / "repo/.github").mkdir(parents=True)
    (folder / "repo/.github/benchbot.yml").write_text(json.dumps(config))
    git = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.com"]
    for step in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run([*git, *step], cwd=folder / "repo", check=True)


def _run(folder: Path, *, contained: bool = False) -> Cost:
    """Everything that the bot writes lands in `folder`."""
    places = {"XDG_CACHE_HOME": str(folder / "cache"), "TMPDIR": str(folder / "tmp")}
    places["PATH"] = f"{folder}:{os.environ['PATH']}"
    command = [*BENCHBOT, "run", "--base=HEAD", f"--output={folder / 'out'}"]
    command += [] if contained else ["--in-place"]
    return cost_of(command, folder / "repo", os.environ | places)


def _take_gaps(folder: Path) -> list[float]:
    stamps = [float(line) for line in (folder / "stamps").read_text().split()]
    (folder / "stamps").unlink()
    return [start - end for end, start in zip(stamps[1:-1:2], stamps[2::2], strict=True)]


def _disk_use(folder: Path) -> int:
    # du complains of files that vanish while it looks, and still gives the total.
    done = subprocess.run(["du", "-s", "--block-size=1", folder], capture_output=True, text=True)
    return int(done.stdout.split()[0])
