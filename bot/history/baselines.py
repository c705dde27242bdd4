"""What a measurement takes from the stored history, and what it adds."""

import logging
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from bot.compare.result import Comparison
from bot.config import Config
from bot.environments import grouped, lasting
from bot.errors import BotError, InputError, OutageError
from bot.git import GitError, Repo
from bot.history import MAIN, History, Warn, check_name, open_history, publish, store
from bot.history.lookup import comparable, has_values, leading_up_to, median_run
from bot.job import MAIN as MAINS_SCOPE
from bot.job import Job
from bot.results import Machine, Measurement, Run
from bot.row_names import named_like_the_last

#: How many runs before a baseline tell its noise.
LOOKBACK = 30
TREND_LENGTH = 20
MAX_MEDIAN = 100

_to_stderr: Warn = logging.getLogger(__name__).warning


def stored_baseline(job: Job, repo: Repo, machine: Machine, warn: Warn = _to_stderr) -> list[Run]:
    """Main's run of the base commit, else of its nearest ancestor, after the runs before it."""
    suites = {suite for suite in job.suites if job.baseline_of(suite) == "stored"}
    if job.base is None or not suites:
        return []

    def wanted(run: Run) -> Run:
        kept = [b for b in run.benchmarks if b.suite in suites and job.covers(b.target)]
        return replace(run, benchmarks=kept)

    try:
        with open_history(repo, job.config, warn) as history:
            entries = leading_up_to(history, job.base.commit, job.runner)
            runs = map(wanted, comparable(history, entries, machine))
            return list(islice(filter(has_values, runs), LOOKBACK + 1))[::-1]
    except BotError as error:
        warn(f"base is measured, because {error}")
        return []


def run_before(job: Job, repo: Repo, machine: Machine) -> Run | None:
    """For a job that measures a commit of main alone: the run that its results are held against."""
    if job.base or job.scope != MAINS_SCOPE or not job.head.commit:
        return None
    # The comparison reads the history again, and tells what is wrong with it.
    with suppress(BotError), open_history(repo, job.config, lambda _: None) as history:
        entries = leading_up_to(history, job.head.commit, job.runner)
        return next(filter(has_values, comparable(history, entries, machine)), None)
    return None


def named_runs(
    repo: Repo, config: Config, names: Sequence[str], warn: Warn = _to_stderr
) -> dict[str, list[Run]]:
    """For each column's label, one run a runner. `NAME:5` is the median of the last five."""
    wanted = [_parse_baseline(name) for name in names]
    if not wanted:
        return {}
    with open_history(repo, config, warn) as history:
        return {
            f"{name} (median of {count})" if count > 1 else name: _latest(history, name, count)
            for name, count in wanted
        }


def add_trends(comparison: Comparison, repo: Repo, config: Config, warn: Warn = _to_stderr) -> None:
    """Give the changed rows main's latest values."""
    changed = [row for row in comparison.rows if row.verdict in ("regressed", "improved")]
    if not changed:
        return
    try:
        with open_history(repo, config, warn) as history:
            for runner in comparison.runners:
                if rows := [row for row in changed if row.key.runner == runner.name]:
                    entries = history.select(MAIN, runner.name)[::-1]
                    runs = islice(comparable(history, entries, runner.machine), TREND_LENGTH)
                    heads = [each.head for each in comparison.details if each.runner == runner.name]
                    *stored, _ = named_like_the_last([*list(runs)[::-1], Run(runner.name, heads)])
                    past = [run.values() for run in stored]
                    for row in rows:
                        found = (each[row.key] for each in past if row.key in each)
                        row.trend = [value for series, value in found if series.unit == row.unit]
    except BotError as error:
        warn(f"the report has no trends, because {error}")


def save_runs(
    repo: Repo, config: Config, measurements: Sequence[Measurement], name: str, *, push: bool
) -> list[str]:
    """Store head's run of each runner. Returns what to tell the user."""
    check_name(name)
    branch, runs, lines = config.data_branch, [], []
    for run in merge_shards([each.head for each in measurements]):
        if has_values(run):
            runs.append((name, replace(run, environments=lasting(run.environments))))
            lines.append(f"Saved the run on {run.runner} as {name}, on the branch {branch}.")
        else:
            lines.append(f"The run on {run.runner} has no results, so it was not saved.")
    store(repo, branch, runs)
    if push and runs:
        try:
            publish(repo, branch)
        except GitError as error:
            raise OutageError(
                f"the run is saved on the local branch {branch}, but {error}\n"
                "`benchbot history push` tries again"
            ) from None
        lines.append(f"Pushed {branch} to origin.")
    return lines


def merge_shards(runs: Sequence[Run]) -> list[Run]:
    """One run for each runner."""
    merged: dict[str, Run] = {}
    for run in runs:
        whole = merged.setdefault(run.runner, replace(run, benchmarks=[], environments=[]))
        whole.benchmarks += run.benchmarks
        both = *run.environments, *whole.environments
        whole.environments = grouped({suite: e.parts for e in both for suite in e.suites})
    return list(merged.values())


def _parse_baseline(text: str) -> tuple[str, int]:
    name, colon, count = text.partition(":")
    if colon and not (re.fullmatch("[0-9]{1,3}", count) and 1 <= int(count) <= MAX_MEDIAN):
        raise InputError(
            f"{text!r}: after the colon comes the number of runs to take the median of, "
            f"from 1 to {MAX_MEDIAN}"
        )
    return name, int(count or 1)


def _latest(history: History, name: str, count: int) -> list[Run]:
    runners = sorted({entry.runner for entry in history.require(name)})
    found = []
    for runner in runners:
        runs = filter(has_values, history.read(history.select(name, runner)[::-1]))
        if newest := next(runs, None):
            older = islice(runs, MAX_MEDIAN)
            alike = (run for run in older if not run.machine.hardware_differences(newest.machine))
            chosen = [newest, *islice(alike, count - 1)]
            found.append(median_run(named_like_the_last(chosen[::-1])[::-1]))
    if not found:
        raise InputError(f"none of the runs stored as {name!r} can be read, or has results")
    return found
