"""Comparing the GPU kernels that each suite left on base and on head."""

import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from bot.demangle import demangle
from bot.job import Job, SideName
from bot.kernel_results import KernelChange, KernelDiff, Profile, SuiteKernels
from bot.kernels.changes import compare_kernels
from bot.kernels.inventory import FileStamp, Inventory, take_inventory
from bot.kernels.names import spelling_key
from bot.kernels.targets import chip_of
from bot.measure.builds import BuildKey, Builds, build_key
from bot.measure.environment import expand
from bot.measure.explain.room import fitting
from bot.measure.folders import Folders
from bot.measure.progress import Progress
from bot.measure.result_files import matches
from bot.measure.shell import Shell
from bot.report.text import counted, duration

#: How long a suite's kernels are read where they are only advice. The GPU waits meanwhile.
ADVICE_SECONDS = 120.0
#: For each side of a suite.
_MOST_WARNINGS = 3
#: How many kernels of each trace are looked up among those that were read.
_LOOKED_UP = 5


class _NotComparedError(Exception):
    """The message says why."""


@dataclass
class _Left:
    """What one side's folder holds. Suites with other builds may have used it before."""

    seen: set[FileStamp] = field(default_factory=set)
    build: BuildKey | None = None
    #: What the suites with that build have left.
    inventory: Inventory = field(default_factory=Inventory)


class KernelComparer:
    def __init__(self, job: Job, shell: Shell, builds: Builds, progress: Progress) -> None:
        self.warnings: dict[str, None] = {}
        self._job, self._shell, self._builds, self._progress = job, shell, builds, progress
        self._found: dict[str, SuiteKernels] = {}
        #: Apart for the suites that owe kernels: what was only advice must not escape their gate.
        self._left: dict[tuple[Folders, bool], _Left] = {}
        #: The names and symbols of head's kernels.
        self._names: set[str] = set()

    def compare(self, suite: str) -> None:
        """Call after the suite's last launch, before another build overwrites its files."""
        job = self._job
        wanted = job.explain and job.base and job.config.suites[suite].reads_kernels
        if not (wanted and self._builds.worked("head", suite)):
            return
        # It stands if the deadline or an interrupt ends the work.
        self._found[suite] = SuiteKernels(job.runner, suite, problem="the run ended first")
        try:
            found = self._compare(suite) if self._has_base(suite) else None
        except _NotComparedError as error:
            found = SuiteKernels(job.runner, suite, problem=str(error))
        if found:
            self._found[suite] = found
        else:
            del self._found[suite]

    def results(self, profiles: Sequence[Profile]) -> list[SuiteKernels]:
        """As much as a report has room for. The traces learn which kernels were compared."""
        traced = [kernel for profile in profiles for kernel in profile.kernels[:_LOOKED_UP]]
        known = set(map(spelling_key, self._names)) if traced else set()
        for kernel in traced:
            kernel.compared = spelling_key(kernel.name) in known
        wanted = {spelling_key(kernel.name) for kernel in traced}
        for found in self._found.values():
            self._trim(found, wanted)
        return list(self._found.values())

    def _has_base(self, suite: str) -> bool:
        """Base is built just for its kernels only where those are owed."""
        job = self._job
        if job.config.owes_kernels(suite) and job.baseline_of(suite) != "none":
            self._builds.ready("base", suite)
            if not job.sides["base"].has_suite(suite):
                return True  # if it does not build there, all of its kernels are new
        return self._builds.worked("base", suite)

    def _compare(self, suite: str) -> SuiteKernels | None:
        named, check_time = self._job.config.suites[suite].kernels, self._time_limit(suite)
        head = self._read("head", suite, check_time)
        if named and not head.compiled:
            target = f" for {chip}" if (chip := self._chip(suite)) else ""
            where = f" in {', '.join(named)[:200]}" if isinstance(named, list) else ""
            raise _NotComparedError(f"head has no GPU kernels{target}{where}")
        if not (head.compiled or head.warnings):
            return None  # so a project with no GPU code pays for one side only
        has_base = self._builds.worked("base", suite)
        base = self._read("base", suite, check_time) if has_base else Inventory()
        self._names.update(text for c in head.compiled for text in (c.kernel.name, c.kernel.symbol))
        partial = bool(base.warnings or head.warnings)
        return SuiteKernels(self._job.runner, suite, compare_kernels(base, head), partial=partial)

    def _read(self, side: SideName, suite: str, check_time: Callable[[], None]) -> Inventory:
        self._progress.status(f"{suite} ({side}): reading kernels")
        folders = self._shell.workspace.side(side, suite)
        owed = self._job.config.owes_kernels(suite)
        left, paths = self._left.setdefault((folders, owed), _Left()), [folders.root]
        if isinstance(globs := self._job.config.suites[suite].kernels, list):
            env = self._builds.environment(side, suite, matrix={})
            found = (matches(folders.checkout, expand(glob, env)) for glob in globs)
            left, paths = _Left(), [path for each in found for path in each.values()]
        seen, chip = set(left.seen), self._chip(suite)
        new = take_inventory(
            paths, folders.checkout, demangle, chip=chip, seen=seen, on_progress=check_time
        )
        self._warn(side, new.warnings)
        if left.build == (build := build_key(self._job, suite)):
            earlier, rewritten = left.inventory, {each.kernel.file for each in new.compiled}
            new.compiled[:0] = (c for c in earlier.compiled if c.kernel.file not in rewritten)
            new.warnings += earlier.warnings
        left.seen, left.build, left.inventory = seen, build, new
        return new

    def _chip(self, suite: str) -> str | None:
        """A suite without benchmarks checks every target, whatever machine it meets."""
        arch = self._shell.device.machine.arch
        return chip_of(arch) if arch and self._job.config.suites[suite].benchmarks else None

    def _time_limit(self, suite: str) -> Callable[[], None]:
        seconds = math.inf if self._job.config.owes_kernels(suite) else ADVICE_SECONDS
        end = time.monotonic() + seconds

        def check() -> None:
            if self._shell.seconds_left <= 0:
                raise _NotComparedError("the deadline came first")
            if time.monotonic() > end:
                raise _NotComparedError(
                    f"reading them took over {duration(seconds)}; name your own files in `kernels`"
                )

        return check

    def _warn(self, side: SideName, problems: list[str]) -> None:
        lead = f"Some kernels of {side} were not read, in"
        self.warnings |= dict.fromkeys(f"{lead} {each}." for each in problems[:_MOST_WARNINGS])
        if more := len(problems[_MOST_WARNINGS:]):
            self.warnings[f"{lead} {counted(more, 'more file')}."] = None

    def _trim(self, found: SuiteKernels, wanted: set[str]) -> None:
        """The worst changes stay, and the worst of each `wanted` kernel."""
        changes, wanted = found.diff.changes, set(wanted)
        count = fitting(map(_text_in, changes), self._job, found.suite, len(self._found))
        kept, left_out = changes[:count], Counter(each.status for each in changes[count:])
        for each in changes[count:]:
            if wanted and (keys := wanted & {spelling_key(each.kernel.name), each.kernel.symbol}):
                wanted -= keys
                kept.append(each)
                left_out[each.status] -= 1
        found.diff = KernelDiff(found.diff.same, kept, dict(+left_out))


def _text_in(change: KernelChange) -> int:
    sides = filter(None, (change.base, change.head))
    return sum(len(each.name) + len(each.symbol) + len(each.file) for each in sides)
