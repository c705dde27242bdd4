"""Comparing a new run of the default branch with the history, and finding what slowed it.

The history only gives suspects. A commit is blamed only after it is interleaved with an older one.
"""

import itertools
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from bot.blame.candidates import commits_between
from bot.blame.steps import Step, StepSearch, moved
from bot.blame.touching import between_changes
from bot.compare.result import ComparedRow, Comparison
from bot.compare.runs import compare_measurements
from bot.compare.with_history import UNCOMPARED, Evidence, compare_with_history, stand_ins
from bot.config import Config
from bot.errors import BotError, InputError
from bot.git import Repo
from bot.github.clone import fetch_range
from bot.history import History, Warn, open_history
from bot.history.baselines import LOOKBACK
from bot.history.layout import StoredFile
from bot.history.lookup import MAX_SEARCHED, comparable, has_values, leading_up_to
from bot.job import Job
from bot.results import Better, Measurement, RowKey, Run, Target
from bot.text import counted
from bot.trends.suspects import Suspect, find_suspects

if TYPE_CHECKING:  # the report stage lacks the packages that measure
    from bot.execute import Executor

T = TypeVar("T")

#: The time limit for a postsubmit job's automatic bisection.
BISECT_SECONDS = 3600.0
#: The time limit for measuring skipped commits, whose steps may have cancelled each other.
PASSED_OVER_SECONDS = 600.0
#: The seconds before each further try to read the history.
READ_PAUSES = (1.0, 3.0, 8.0)
_VERDICTS = ("regressed", "unchanged", "improved")
_OPPOSITE: dict[Better | None, Better] = {"lower": "higher", "higher": "lower"}


@dataclass
class RecheckResult:
    """What a job found when it measured its suspects again."""

    #: Head once more, interleaved with a last good commit. A benchmark is in one at most.
    checks: list[Measurement] = field(default_factory=list)
    regressions: list[Step] = field(default_factory=list)
    gains: list[Step] = field(default_factory=list)
    #: The commit that first printed each row that is new within a range.
    additions: list[tuple[RowKey, str]] = field(default_factory=list)
    #: For the stored run: the ranges that were fully searched, for each benchmark.
    searched: list[tuple[Target, str]] = field(default_factory=list)
    #: By suite, the commits that its checks span, oldest first.
    spans: dict[str, list[str]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def past_of(history: History, fresh: Run, *, with_unsettled: bool = False) -> list[Run]:
    """The runs that lead up to `fresh`, oldest first.

    A benchmark that has none on this hardware gets its last on any other, ahead of the rest.

    Runs of its own commit count only where there is no other, so that measuring a commit again
    gives the same answer again, and makes up for a run that could not finish.
    """
    usable = (lambda run: run) if with_unsettled else _settled
    commit = fresh.commit or ""
    own = leading_up_to(history, commit, fresh.runner)
    # A runner that is new, or newly named, starts from the runs of the others.
    entries = _earlier(own, fresh) or _earlier(leading_up_to(history, commit, None), fresh) or own
    alike = filter(has_values, map(usable, comparable(history, entries, fresh.machine)))
    past, newest = [], list(itertools.islice(alike, 1))
    # Count runs by suite: a nightly suite's runs lie far apart among those of pushes.
    wanted = Counter({each.suite: LOOKBACK + 1 for each in fresh.benchmarks})
    for run in itertools.chain(newest, alike):
        if suites := {each.suite for each in run.benchmarks} & wanted.keys():
            past.append(run)
            if not (wanted := wanted - Counter(suites)):
                break
    lacking = {each.target for each in fresh.benchmarks}.difference(*map(_with_rows, past))
    for run in map(usable, history.read(entries[:MAX_SEARCHED])) if lacking else ():
        found = _with_rows(run) & lacking
        # One on this hardware is too old, or the search above would have had it.
        if found and (not past or run.machine.hardware_differences(fresh.machine)):
            past.append(replace(run, benchmarks=[b for b in run.benchmarks if b.target in found]))
        if not (lacking := lacking - found):
            break
    # Suites that are all new or renamed still need a commit to be followed back to.
    return [replace(run, runner=fresh.runner) for run in reversed(past or newest)]


def _earlier(entries: list[StoredFile], fresh: Run) -> list[StoredFile]:
    return [entry for entry in entries if entry.commit != fresh.commit]


def _with_rows(run: Run) -> set[Target]:
    return {each.target for each in run.benchmarks if each.rows}


def _settled(run: Run) -> Run:
    """A value that may be a regression is no baseline, so the next push raises it again."""
    return replace(run, benchmarks=[each for each in run.benchmarks if not each.unsettled])


def read_pasts(repo: Repo, config: Config, runs: Sequence[Run], warn: Warn) -> list[list[Run]]:
    return _from_history(repo, config, warn, lambda h: [past_of(h, run) for run in runs])


def _from_history(repo: Repo, config: Config, warn: Warn, look_up: Callable[[History], T]) -> T:
    """A read that fails is tried again."""

    def read() -> T:
        with open_history(repo, config, warn) as history:
            return look_up(history)

    for pause in READ_PAUSES:
        with suppress(BotError):
            return read()
        time.sleep(pause)
    return read()


def suspects_to_confirm(
    fresh: Run, past: Sequence[Run], config: Config
) -> Iterator[tuple[Target, Suspect]]:
    """The rows to measure again, each with its benchmark. The oldest last good run comes first."""
    order = [run.commit for run in past]
    targets = {
        RowKey(*each.target.on(fresh.runner), row.name, row.metric): each.target
        for each in fresh.benchmarks
        for row in each.rows
    }
    for suspect in sorted(find_suspects(fresh, past, config), key=lambda s: order.index(s.good)):
        if config.suites[suspect.key.suite].baseline != "none":
            yield targets[suspect.key], suspect


def _uncompared(fresh: Run, past: list[Run], config: Config) -> dict[Target, str]:
    """The benchmarks that the history cannot judge, each with the commit of its last run.

    The workload or machine may have changed, so that commit is measured again with today's.
    """
    comparison = compare_with_history([Evidence(Measurement(fresh), past, [])], [], config)
    last = {each.target: run.commit for run in past for each in run.benchmarks if each.rows}
    return {
        row.target: good
        for row in comparison.rows
        if row.verdict in UNCOMPARED and (row.better or row.verdict == "missing")
        if row.verdict in (config.gate_of(row.key.suite) if row.fail_on is None else row.fail_on)
        if (good := last.get(row.target)) and good != fresh.commit
    }


def _suspected_gains(
    fresh: Run, past: Sequence[Run], config: Config
) -> Iterator[tuple[Target, Suspect]]:
    benchmarks = [
        replace(each, rows=[replace(row, better=_OPPOSITE.get(row.better)) for row in each.rows])
        for each in fresh.benchmarks
    ]
    return suspects_to_confirm(replace(fresh, benchmarks=benchmarks), past, config)


def _range(good: Run, bad: Run) -> str:
    return f"{(good.commit or '')[:12]}..{(bad.commit or '')[:12]}"


def _unsearched(past: Sequence[Run], fresh: Run) -> dict[tuple[int, int], list[Target]]:
    """The pairs of consecutive runs that no job has compared, as indexes, with their benchmarks.

    Each benchmark's last pair ends in `fresh`. Others are left by runs that ended out of order,
    or were cancelled. A new benchmark's first run is paired with the run before it.
    """
    runs = [*past, fresh]
    by_target = [{b.target: b for b in run.benchmarks if b.rows} for run in runs]
    pairs = defaultdict(list)
    for target in by_target[-1]:
        chain = {at: each[target] for at, each in enumerate(by_target) if target in each}
        settled = (each for each in chain.values() if not each.unsettled)
        searched = {text for each in settled for text in each.searched or ()}
        first = min(chain)
        is_new = first > 0 and (first == len(past) or chain[first].searched == [])
        for good, bad in itertools.pairwise([first - 1, *chain] if is_new else chain):
            older = bad < len(past)
            if older and (chain[bad].searched is None or _range(runs[good], runs[bad]) in searched):
                continue
            if runs[good].commit != runs[bad].commit or not older:
                pairs[good, bad].append(target)
    return dict(sorted(pairs.items(), key=lambda pair: -pair[0][1]))


def unsettled_targets(
    fresh: Run, past: Sequence[Run], checks: Sequence[Measurement], config: Config
) -> dict[Target, str]:
    """The benchmarks with a suspect that could fail the gate and has no verdict, and why not.

    A commit that does not build on today's machine never will, so no later push could settle that.
    """
    rows: dict[RowKey, ComparedRow] = {}
    cut: dict[Target, str] = {}
    outdated: set[Target] = set()
    for check in checks:
        outdated |= _failed_on_base_only(check)
        rows |= {row.key: row for row in _compare_check(check, past, config).rows}
        for side, run in ("the last good commit", check.base), ("this commit", check.head):
            faults = ((each.target, each.fault) for each in (run.benchmarks if run else ()))
            cut |= {target: f"{side}: {fault.reason}" for target, fault in faults if fault}
    unsettled = {}
    for target, suspect in suspects_to_confirm(fresh, past, config):
        key, row = suspect.key, rows.get(suspect.key)
        own = config.row_settings(key.place, fresh.machine)(key.name, key.metric).fail_on
        if "regression" not in (config.gate_of(key.suite) if own is None else own):
            continue
        if suspect.causes and target in outdated:
            continue
        answers = _VERDICTS if target in cut else (*_VERDICTS, "inconclusive")
        if not (row and row.confirmed and row.verdict in answers):
            unsettled[target] = (
                cut.get(target) or (row and row.reason) or "it was not measured again"
            )
    return unsettled


def _failed_on_base_only(check: Measurement) -> set[Target]:
    """A deadline or a cancel is no fault of the commit."""
    base = check.base.benchmarks if check.base else []
    failed = {each.target for each in base if each.fault and each.stopped == "failure"}
    return failed - {each.target for each in check.head.benchmarks if each.fault}


def _compare_check(check: Measurement, past: Sequence[Run], config: Config) -> Comparison:
    return compare_measurements([replace(check, past=stand_ins(check, past))], config)


class Recheck:
    """`result` is filled in as it goes, so it is usable after an error or a cancel."""

    def __init__(self, job: Job, executor: "Executor", output: Path) -> None:
        self.result = RecheckResult()
        self._job, self._executor, self._output = job, executor, output
        self._repo, self._progress = executor.repo, executor.progress
        self._config, self._head = job.config, job.head.commit

    def run(self, fresh: Run, build_seconds: float) -> None:
        def both(history: History) -> tuple[list[Run], list[Run]]:
            return past_of(history, fresh), past_of(history, fresh, with_unsettled=True)

        # An unsettled run is no baseline, but it may show a step that has since been undone.
        past, every = _from_history(self._repo, self._config, self._progress.say, both)
        runs = [*every, fresh]
        # Confirm every suspect first, so that a long search cannot use up their time.
        goods: dict[Target, str] = {}
        for target, suspect in suspects_to_confirm(fresh, past, self._config):
            goods.setdefault(target, suspect.good)
        for target, commit in _uncompared(fresh, past, self._config).items():
            goods.setdefault(target, commit)
        moves, spans = [], self.result.spans
        for commit, targets in _by_commit(goods).items():
            move = self._measure(commit, self._head, targets, past, checks=self.result.checks)
            moves.append(move)
            spans |= {t.suite: max(move.commits, spans.get(t.suite, []), key=len) for t in targets}
        job = self._job.within(0 if self._job.head.prebuilt else BISECT_SECONDS)
        found = self.result.regressions, self.result.gains, self.result.additions
        search = StepSearch(job, self._executor, self._output, *found)
        for move in moves:
            search.place(move)
        ranges = _unsearched(every, fresh)
        for (good, bad), targets in ranges.items():
            left = [target for target in targets if bad < len(every) or target not in goods]
            in_time = self._search(search, runs[bad], runs[:bad], left)
            if self._search_added(search, runs[good], runs[bad], targets) and in_time:
                self.result.searched += ((t, _range(runs[good], runs[bad])) for t in targets)
        spare = job.within(PASSED_OVER_SECONDS)
        for (good, bad), targets in ranges.items() if spare.seconds_left > 0 else ():
            with suppress(InputError):  # such as when neither is the other's ancestor
                inside = self._passed_over(spare, runs[good], runs[bad], targets, build_seconds)
                chain = [*runs[:bad], *inside, _only(runs[bad], targets)]
                for place in range(bad, len(chain)) if inside else ():
                    self._search_undone(search, chain[place], chain[:place], chain[good:place])

    def _passed_over(
        self, job: Job, old: Run, new: Run, targets: list[Target], build_seconds: float
    ) -> list[Run]:
        """Measure each commit between `old` and `new` that touches a suite, on its own."""
        good, suites, runs = old.commit or "", self._config.suites, []
        compared = [each for each in targets if suites[each.suite].baseline != "none"]
        touching = between_changes(self._repo, good, new.commit or "", compared, suites)
        for commit, own in touching.items():
            seconds = sum(each.seconds for each in new.benchmarks if each.target in own)
            if build_seconds + seconds < job.seconds_left:
                self._progress.say(f"measuring {commit[:7]}, since a later commit may undo it")
                alone = replace(job.of_rows_only().between(self._repo, good, commit), base=None)
                done = self._executor.execute(replace(alone, targets=own), self._output / commit)
                if done.interrupted:
                    raise KeyboardInterrupt
                runs.append(done.head)
        return runs

    def _search_undone(
        self, search: StepSearch, run: Run, past: list[Run], within: list[Run]
    ) -> None:
        """Find the commits for changes since a run in `within` that no known step explains.

        Gains too, since a pull request is not told of what it won back itself.
        """
        bad, starts, goods = run.commit or "", {each.commit for each in within}, dict[Target, str]()
        known = *self.result.regressions, *self.result.gains
        for find in suspects_to_confirm, _suspected_gains:
            for target, suspect in find(run, past, self._config):
                if suspect.good in starts:
                    commits = set(commits_between(self._repo, suspect.good, bad))
                    steps = (step for step in known if commits.intersection(step.commits))
                    if not any(row.key == suspect.key for step in steps for row in step.rows):
                        goods.setdefault(target, suspect.good)
        for good, suspected in _by_commit(goods).items():
            if search.job.seconds_left > 0:
                search.place(self._measure(good, bad, suspected, past, checks=[]))

    def _search(self, search: StepSearch, run: Run, past: list[Run], targets: list[Target]) -> bool:
        """Look for losses in older ranges, or hidden by a gain. False if the time ran out."""
        run = _only(run, targets)
        bad, goods = run.commit or "", dict[Target, str]()
        if not targets or self._job.head.prebuilt:  # those files exist for two commits only
            return True
        for target, suspect in suspects_to_confirm(run, past, self._config):
            goods.setdefault(target, suspect.good)
        for target, suspect in _suspected_gains(run, past, self._config):
            self._repo.fetch_commit(bad)
            if suspect.good not in self._repo.parents(bad)[:1]:  # one commit cannot hide a loss
                goods.setdefault(target, suspect.good)
        for good, suspected in _by_commit(goods).items():
            if search.job.seconds_left > 0:
                search.place(self._measure(good, bad, suspected, past, checks=[]))
        return not goods or search.job.seconds_left > 0

    def _search_added(self, search: StepSearch, old: Run, new: Run, targets: list[Target]) -> bool:
        """Look for losses in the rows that `old` lacks. False if there was no time."""
        known, (good, bad) = old.values(), (old.commit or "", new.commit or "")
        rows = {
            key: each.target
            for each in new.benchmarks
            if each.target in targets and self._config.suites[each.suite].baseline != "none"
            for row in each.rows
            if row.better
            if (key := RowKey(*each.target.on(new.runner), row.name, row.metric)) not in known
        }
        if not rows or good == bad or self._job.head.prebuilt:
            return True
        fetch_range(self._repo, good, bad)
        with suppress(InputError):  # runs of two branches that were merged are in no order
            search.place_new(good, commits_between(self._repo, good, bad), rows)
        return search.job.seconds_left > 0

    def _measure(
        self, good: str, bad: str, targets: list[Target], past: list[Run], checks: list[Measurement]
    ) -> Step:
        """The rows that moved between two commits. The measurement is added to `checks`."""
        self._progress.say(f"measuring {counted(len(targets), 'suspect')} again, beside {good[:7]}")
        fetch_range(self._repo, good, bad)
        job = replace(self._job.between(self._repo, good, bad), targets=targets)
        name = good[:10] if checks is self.result.checks else f"{good[:10]}-{bad[:10]}-whole"
        check = self._executor.execute(job, self._output / name)
        if check.interrupted:
            raise KeyboardInterrupt
        checks.append(check)
        comparison = _compare_check(check, past, self._config)
        step = Step(good, commits_between(self._repo, good, bad), moved(comparison))
        step.explain_with(comparison)
        return step


def _only(run: Run, targets: list[Target]) -> Run:
    return replace(run, benchmarks=[each for each in run.benchmarks if each.target in targets])


def _by_commit(goods: dict[Target, str]) -> dict[str, list[Target]]:
    return {good: [t for t in goods if goods[t] == good] for good in goods.values()}
