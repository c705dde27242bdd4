"""Comparing the GPU kernels that each suite left on base and on head."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from bot.job import Job
from bot.kernel_results import KernelChange, KernelDiff, SuiteKernels
from bot.kernels.changes import compare_kernels
from bot.kernels.inventory import FileStamp, Inventory
from bot.kernels.names import spelling_key
from bot.kernels.targets import chip_of
from bot.measure.explain.readers import read_kernels
from bot.measure.explain.report_size import fitting
from bot.measure.interrupts import Deadline
from bot.measure.places.files import find
from bot.measure.progress import Progress
from bot.measure.sides.builds import Builds
from bot.measure.sides.environment import expand
from bot.measure.sides.side import Side
from bot.measure.sides.workspace import Build
from bot.results import SideName
from bot.text import counted, duration
from bot.trace_results import Profile

#: How long a suite's kernels are read where they are only advice. The GPU waits meanwhile.
ADVICE_SECONDS = 120.0
#: For each side of a suite.
_MOST_WARNINGS = 3
#: How many kernels of each trace are looked up among those that were read.
_LOOKED_UP = 5


class _NotComparedError(Exception):
    """The message says why."""


class KernelComparer:
    def __init__(
        self, job: Job, sides: Mapping[SideName, Side], builds: Builds, progress: Progress
    ) -> None:
        self.warnings: dict[str, None] = {}
        self._job, self._sides, self._builds, self._progress = job, sides, builds, progress
        self._found: dict[str, SuiteKernels] = {}
        #: What was read in a build's whole folder, which the suites that share it need not repeat.
        self._read_before: dict[Build, tuple[Inventory, set[FileStamp]]] = {}
        #: The names and symbols of head's kernels.
        self._names: set[str] = set()

    def compare(self, suite: str) -> None:
        """Call after the suite's last launch, which may have compiled some."""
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
            if not job.sides["base"].declares(suite):
                return True  # if it does not build there, all of its kernels are new
        return self._builds.worked("base", suite)

    def _compare(self, suite: str) -> SuiteKernels | None:
        named = self._job.config.suites[suite].kernels
        limit = Deadline(math.inf if self._job.config.owes_kernels(suite) else ADVICE_SECONDS)
        head = self._read("head", suite, limit)
        if named and not head.compiled:
            target = f" for {chip}" if (chip := self._chip(suite)) else ""
            where = f" in {', '.join(named)[:200]}" if isinstance(named, list) else ""
            raise _NotComparedError(f"head has no GPU kernels{target}{where}")
        if not (head.compiled or head.warnings):
            return None  # so a project with no GPU code pays for one side only
        has_base = self._builds.worked("base", suite)
        base = self._read("base", suite, limit) if has_base else Inventory()
        self._names.update(text for c in head.compiled for text in (c.kernel.name, c.kernel.symbol))
        partial = bool(base.warnings or head.warnings)
        return SuiteKernels(self._job.runner, suite, compare_kernels(base, head), partial=partial)

    def _read(self, name: SideName, suite: str, limit: Deadline) -> Inventory:
        self._progress.status(f"{suite} ({name}): reading kernels")
        side = self._sides[name]
        build, paths, deadline = side.builds[suite], self._paths(side, suite), side.shell.deadline
        whole = paths == [build.folders.root] and self._job.config.suites[suite].benchmarks
        earlier, seen = (self._read_before.get(build) if whole else None) or (Inventory(), set())
        seconds = min(limit.seconds_left, deadline.seconds_left)
        root, chip = build.folders.checkout, self._chip(suite)
        if not (found := side.place.call(read_kernels, paths, root, chip, seen, seconds)):
            slow = f"reading them took over {duration(ADVICE_SECONDS)}"
            raise _NotComparedError(
                f"{slow}; name your own files in `kernels`"
                if deadline.seconds_left > 0
                else "the deadline came first"
            )
        new = found[0]
        self._warn(name, new.warnings)
        rewritten = {each.kernel.file for each in new.compiled}
        new.compiled[:0] = (each for each in earlier.compiled if each.kernel.file not in rewritten)
        new.warnings += earlier.warnings
        if whole:
            self._read_before[build] = found
        return new

    def _paths(self, side: Side, suite: str) -> list[Path]:
        """What head's `kernels` names, and what the side's own does: head may have moved them."""
        folders, paths = side.folders(suite), []
        for settings in (self._job.config.suites[suite], side.recipe.suites[suite]):
            if isinstance(settings.kernels, list):
                env = side.launch_env(suite, matrix={})
                globs = [expand(glob, env) for glob in settings.kernels]
                found = side.place.call(find, folders.checkout, globs)
                paths += [match.path for matches in found for match in matches]
            elif settings.reads_kernels:
                paths.append(folders.root)
        return list(dict.fromkeys(paths))

    def _chip(self, suite: str) -> str | None:
        """A suite without benchmarks checks every target, whatever machine it meets."""
        arch = self._sides["head"].shell.device.machine.arch
        return chip_of(arch) if arch and self._job.config.suites[suite].benchmarks else None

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
