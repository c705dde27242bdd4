"""How often "Why" names the function in which a slowdown was planted, with the real profilers."""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.causes.projects import EXTRA, STAGES, Planted
from benchmarks.cost.processes import machine
from tests.support.project import Project

HARNESSES = (
    *("pytest-benchmark", "Python script, fixed work", "Python script, fixed time"),
    *("Google Benchmark", "C++ program, fixed work", "C++ program, fixed time"),
)
#: A smaller slowdown is shown, and not counted.
LEAST = 0.1


def planted(count: int, seed: int) -> Iterator[Planted]:
    chance = random.Random(seed)
    for number in range(count):
        harness = HARNESSES[number % len(HARNESSES)]
        kinds = [each for each in EXTRA if each != "sleep" or harness in HARNESSES[:3]]
        size = chance.choice((0.13, 0.16, 0.2, 0.3, 0.6))
        yield Planted(harness, chance.choice(kinds), chance.choice(STAGES), size)


def explain(
    case: Planted, folder: Path, seconds: float, warmup: int = 3
) -> tuple[float, str | None]:
    """The measured slowdown, and what the comment says of it. None without a regression."""
    project, (files, suite) = Project.create(folder / "project"), case.harness_and_suite(seconds)
    # The verdict is not what is tested, so the best of a few launches decides it.
    config = {
        "suites": {"s": suite},
        "rounds": {"warmup": warmup},
        "rows": [{"row": "*", "exact": True}],
    }
    base = project.commit(files | case.work(slowed=False), config)
    project.commit(case.work(slowed=True))
    command = [sys.executable, "-m", "bot", "run", "--base", base, "--output", folder / "out"]
    subprocess.run(command, cwd=project.path, capture_output=True)
    rows = json.loads((folder / "out/report.json").read_text())["rows"]
    why = re.search(r"\*\*Why\.\*\* (.*)", (folder / "out/report.md").read_text())
    regressed = [row["change"] for row in rows if row["verdict"] == "regressed"]
    return max(regressed, default=0), (why[1] if why else "") if regressed else None


def outcome(case: Planted, why: str) -> str:
    """A shared helper is right only together with the caller that changed."""
    named = re.findall(r"(?:time in|called from) `(\w+)", why)
    if not named:
        return "none"
    through_helper = named[0] == "checksum" and case.kind == "shared helper"
    return "right" if case.right & set(named[through_helper:][:1]) else "wrong"


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks why", description=__doc__)
    parser.add_argument("--cases", type=int, default=24)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=0.5, help="of timed work in a launch")
    args = parser.parse_args(argv)
    os.environ.pop("BENCHBOT_PROFILE", None)
    os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    for role in "AUTHOR", "COMMITTER":
        os.environ |= {f"GIT_{role}_NAME": "bench", f"GIT_{role}_EMAIL": "bench@example.com"}
    print(f"On {machine()}.\n\n| Harness | Planted | Slower | Named | Why |\n|---|---|--:|---|---|")
    counts, started = Counter[str](), time.monotonic()
    for case in planted(args.cases, args.seed):
        with TemporaryDirectory() as folder:
            change, why = explain(case, Path(folder), args.seconds)
        result = "no verdict" if why is None else outcome(case, why)
        counts[result if why is None or change >= LEAST else "too small"] += 1
        cells = case.harness, f"{case.kind} in `{case.stage}`", f"{change:.0%}", result, why or ""
        print(f"| {' | '.join(cells)} |", flush=True)
    tally = ", ".join(f"{result}: {count}" for result, count in counts.most_common())
    print(f"\n{tally}, in {time.monotonic() - started:.0f} s.")


if __name__ == "__main__":
    main()
