"""A history of thousands of runs: look-up, storing and the dashboard.

The peer keeps the same runs as github-action-benchmark does: in one data.js on a branch, which is
fetched and parsed to read any run. It holds no samples.
"""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime, timedelta, timezone
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from playwright.sync_api import sync_playwright

from bot.commands.local import Choice
from bot.config import Config
from bot.errors import InputError
from bot.git import Repo
from bot.history import MAIN, publish, store
from bot.history.baselines import LOOKBACK, stored_baseline
from bot.history.objects import add_files
from bot.job import make_recipe
from bot.results import BenchmarkRun, Machine, Run, Series

ROWS, SAMPLES, REPEATS = 200, 5, 5
MACHINE = Machine(gpu="MI300X", arch="gfx942", gpus=1, driver="6.10.5", rocm="7.0")
CONFIG = Config.model_validate(
    {"suites": {"kernels": {"baseline": "stored", "benchmarks": {"all": {"run": "true"}}}}}
)
PEER_BRANCH = "gh-pages"


def report(runs: int) -> None:
    columns = {}
    for count in (runs // 10, runs):
        with TemporaryDirectory() as folder:
            columns[count] = _measure(Path(folder), count)
    print(f"\n{f'stored runs of {ROWS} rows':44}" + "".join(f"{count:>10,}" for count in columns))
    for label in columns[runs]:
        print(f"{label:44}" + "".join(f"{column[label]:10.2f}" for column in columns.values()))


def _measure(folder: Path, count: int) -> dict[str, float]:
    origin, commits = _fill_origin(folder, count)
    Repo(folder).run("clone", "--quiet", "--depth=1", origin.path.as_uri(), "clone")
    clone = Repo(folder / "clone")
    recipe = make_recipe(clone, commits[-1], CONFIG)
    job = Choice().job(CONFIG, "benchbot.yml", recipe, recipe)

    def look_up() -> None:
        assert len(stored_baseline(job, clone, MACHINE)) == min(count, LOOKBACK + 1)

    def add_run() -> None:
        store(clone, CONFIG.data_branch, [(MAIN, next(_runs(commits[-1:], dated=False)))])
        publish(clone, CONFIG.data_branch)

    def build() -> None:
        command = [sys.executable, "-m", "bot", "dashboard", "--output", str(folder / "site")]
        subprocess.run(command, cwd=clone.path, check=True, stdout=subprocess.DEVNULL)

    figures = {
        "baseline look-up from a shallow clone, s": _seconds(look_up),
        "  data.js: fetch and parse, s": _seconds(lambda: _peer_read(folder, origin), 1),
        "dashboard: fetch and build, s": _seconds(build, 1),
    }
    figures |= _open(folder / "site")
    figures["store and push a run, s"] = _seconds(add_run)
    return figures


def _seconds(work: Callable[[], object], repeats: int = REPEATS) -> float:
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return median(times)


def _in_turns(timers: Mapping[str, Callable[[], float]], count: int) -> dict[str, float]:
    """Each timer's median. They take turns, so that other load on the machine affects all alike."""
    turns = [{label: timer() for label, timer in timers.items()} for _ in range(count)]
    return {label: median(turn[label] for turn in turns) for label in timers}


def _fill_origin(folder: Path, count: int) -> tuple[Repo, list[str]]:
    """A bare repository with `count` commits on main, each with a stored run."""
    origin = Repo(folder / "origin.git")
    Repo(folder).run("init", "--quiet", "--bare", "--initial-branch=main", str(origin.path))
    commit = "commit refs/heads/main\ncommitter a <a@example.com> {} +0000\ndata 0\n\n"
    script = "".join(commit.format(1_700_000_000 + index) for index in range(count))
    origin.run("fast-import", "--quiet", stdin=script.encode())
    commits = origin.run("rev-list", "--reverse", "main").split()
    entries = []

    def noting(runs: Iterator[Run]) -> Iterator[tuple[str, Run]]:
        for run in runs:
            benches = [
                {"name": row.name, "value": row.samples[0], "unit": row.unit}
                for row in run.benchmarks[0].rows
            ]
            entries.append(json.dumps({"commit": {"id": run.commit}, "benches": benches}))
            yield MAIN, run

    store(origin, CONFIG.data_branch, noting(_runs(commits)))
    data_js = f'window.BENCHMARK_DATA = {{"entries": {{"kernels": [{",".join(entries)}]}}}}'
    add_files(origin, f"refs/heads/{PEER_BRANCH}", None, {"data.js": data_js.encode()})
    return origin, commits


def _runs(commits: list[str], *, dated: bool = True) -> Iterator[Run]:
    """1% of noise, and one step of 10% in every other row."""
    random = np.random.default_rng(0)
    steps = random.integers(0, 2 * len(commits), ROWS)
    for index, commit in enumerate(commits):
        levels = np.where(index >= steps, 1.1e-3, 1e-3) * random.lognormal(0, 0.01, ROWS)
        samples = (levels[:, None] * random.lognormal(0, 0.01, (ROWS, SAMPLES))).round(9).tolist()
        rows = [Series(f"gemm/{n}", "time", "s", "lower", each) for n, each in enumerate(samples)]
        date = datetime(2024, 1, 1, tzinfo=timezone.utc) + timedelta(hours=3 * index)
        benchmarks = [BenchmarkRun("kernels", "all", rows=rows)]
        yield Run("default", benchmarks, commit, date=date if dated else None, machine=MACHINE)


def _peer_read(folder: Path, origin: Repo) -> None:
    options = "--quiet", "--depth=1", f"--branch={PEER_BRANCH}"
    Repo(folder).run("clone", *options, origin.path.as_uri(), "peer")
    json.loads((folder / "peer/data.js").read_text().partition("=")[2])


def _open(site: Path) -> dict[str, float]:
    """Each time in a new browser context, so nothing is cached."""
    if not (chromium := shutil.which("chromium")):
        raise InputError("timing the dashboard needs chromium on PATH")
    peer = site.with_name("peer") / "index.html"
    peer.write_text('<script src="data.js"></script><p id="loaded">Loaded')
    waits = {
        "dashboard: open, until the changes show, s": (site / "index.html", ".card"),
        "dashboard: open, until a chart shows, s": (site / "index.html", ".scatterlayer .trace"),
        "  data.js: load it, drawing nothing, s": (peer, "#loaded"),
    }
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)

        def until(page_file: Path, selector: str) -> float:
            with browser.new_page() as page:
                page.add_init_script(_STOPWATCH % json.dumps(selector))
                page.goto(page_file.as_uri(), timeout=0)
                return float(page.evaluate("window.shown")) / 1000

        return _in_turns({label: partial(until, *each) for label, each in waits.items()}, 7)


# Milliseconds from the start of navigation to the first frame that has the element.
_STOPWATCH = """window.shown = new Promise(function look(done) {
  requestAnimationFrame(() => document.querySelector(%s) ? done(performance.now()) : look(done));
});"""
