"""What benchbot itself costs, as whole processes, beside a peer in the same run."""

import argparse
import compileall
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

import bot
from benchmarks.cost import launches, projects
from benchmarks.cost.processes import BENCHBOT, Cost, cost_of, machine, typical
from benchmarks.cost.result_files import worst_case, write_pair

#: Debian's libbenchmark-tools, with the Python that has its SciPy.
COMPARE_PY = Path("/usr/share/benchmark/compare.py")
SYSTEM_PYTHON = "/usr/bin/python3"
FEW, MANY, FILES = 10_000, 100_000, 50_000
CACHED = """\
suites:
  s:
    cache: true
    build: cat src/0/* >program
    benchmarks:
      b: {sizes: program}
"""

#: What was measured, benchbot's figure, and the peer's.
Line = tuple[str, str, str]


def compare(folder: Path, repeats: int) -> Iterator[Line]:
    if not COMPARE_PY.exists():
        raise SystemExit(f"{COMPARE_PY} is missing: install libbenchmark-tools and python3-scipy")
    few = _compare(folder, FEW, repeats)
    peer = cost_of([SYSTEM_PYTHON, COMPARE_PY, "benchmarks", "base.json", "head.json"], folder)
    yield (
        f"`compare`, {FEW:,} rows, all reports written",
        str(few),
        f"compare.py: {peer} ({peer.seconds / few.seconds:.0f}× the time)",
    )
    many = _compare(folder, MANY, repeats)
    ratios = f"{many.seconds / few.seconds:.1f}× and {many.megabytes / few.megabytes:.1f}×"
    yield f"`compare`, {MANY:,} rows", f"{many} ({ratios})", ""
    comment = (folder / "out/report.md").read_text(encoding="utf-8")
    first = re.findall(r"BM_\w+/\d+", comment)[0]
    order = "first" if first == worst_case(MANY) else "NOT first"
    yield "Its comment", f"{len(comment):,} characters, the worst regression {order}", ""


def between_launches(folder: Path, repeats: int) -> Iterator[Line]:
    for where, contained in ("in place", False), ("through a stand-in engine", True):
        (own := folder / str(contained)).mkdir()
        ours, peers = launches.gaps(own, repeats, contained=contained)
        title = f"Between launches {where}, {launches.ROWS} rows: median, 90th percentile, worst"
        yield title, _spread(ours), f"a shell loop: {_spread(peers)}"


def start(folder: Path, repeats: int) -> Iterator[Line]:
    ours, peer = (
        typical([cost_of(command, folder) for _ in range(4 * repeats)]).seconds
        for command in ([*BENCHBOT, "--help"], [sys.executable, "-c", ""])
    )
    yield "`benchbot --help`", f"{ours:.2f} s", f"Python alone: {peer:.2f} s"


def flood(folder: Path, _repeats: int) -> Iterator[Line]:
    cost, disk = launches.flood(folder, 2 * 10**9)
    yield "`run`, each side printing 2 GB", f"{cost}, {disk / 1e6:.1f} MB on disk", ""


def many_files(folder: Path, repeats: int) -> Iterator[Line]:
    """Each run is of a new head, and finds base's build kept."""
    project, env = folder / "project", os.environ | {"XDG_CACHE_HOME": str(folder / "cache")}
    files = {f"src/{n // 100}/{n}.cc": f"// {n}\n" * 100 for n in range(FILES)}
    projects.create(project, CACHED, files, {})
    run = [*BENCHBOT, "run", "--base", "HEAD~1"]
    cost_of(run, project, env)
    ours, peers = [], []
    for number in range(repeats):
        git = "git -c user.name=b -c user.email=b@example.com -c gc.auto=0"
        edit = f"echo {number} >src/0/0.cc; {git} commit --all --amend --message=Edit"
        cost_of(["sh", "-c", edit], project)
        ours.append(cost_of(run, project, env))
        trees = "for n in 0 1; do git worktree add ../$n HEAD~$n; git worktree remove ../$n; done"
        peers.append(cost_of(["sh", "-ec", trees], project))
    peer = f"two git worktrees, added and removed: {typical(peers).seconds:.2f} s"
    yield f"`run` with `cache` after a push, {FILES:,} files", str(typical(ours)), peer


PARTS: dict[str, Callable[[Path, int], Iterator[Line]]] = {
    "compare": compare,
    "launches": between_launches,
    "start": start,
    "flood": flood,
    "files": many_files,
}


def _compare(folder: Path, rows: int, repeats: int) -> Cost:
    write_pair(folder, rows)
    command = [*BENCHBOT, "compare", "base.json", "head.json", "--output", "out"]
    return typical([cost_of(command, folder) for _ in range(repeats)])


def _spread(seconds: Sequence[float]) -> str:
    figures = median(seconds), quantiles(seconds, n=10)[-1], max(seconds)
    return ", ".join(f"{each * 1000:.1f}" for each in figures) + " ms"


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks speed", description=__doc__)
    parser.add_argument("--only", choices=PARTS)
    parser.add_argument("--repeats", type=int, default=5, help="of benchbot (default: 5)")
    args = parser.parse_args(argv)
    if args.repeats < 1:
        parser.error("--repeats takes a number from 1 up")
    compileall.compile_dir(bot.__path__[0], quiet=1)  # as pip does when it installs a package
    print(f"On {machine()}. Times are medians, and memory is the peak.\n")
    print("| | benchbot | Peer |\n|---|---|---|")
    for name in [args.only] if args.only else PARTS:
        with TemporaryDirectory() as folder:
            for line in PARTS[name](Path(folder), args.repeats):
                print(f"| {' | '.join(line)} |", flush=True)


if __name__ == "__main__":
    main()
