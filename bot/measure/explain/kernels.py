"""Comparing the GPU kernels that each suite left on base and on head."""

import math
import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from bot.job import Job
from bot.kernel_results import Kernel, KernelChange, KernelDiff, SuiteKernels
from bot.kernels.changes import Changed, compare_kernels, gaps_in, interest, worst_first
from bot.kernels.inventory import FileStamp, Inventory
from bot.kernels.names import signature, spelling_key
from bot.kernels.targets import chip_of
from bot.measure.explain.instructions import explain_changes
from bot.measure.explain.readers import read_kernels
from bot.measure.explain.report_size import fitting
from bot.measure.interrupts import Deadline
from bot.measure.places.files import find
from bot.measure.progress import Progress
from bot.measure.sides.builds import Builds
from bot.measure.sides.side import Side, is_shared
from bot.measure.sides.users_copies import led_to
from bot.measure.sides.watches import installed_once
from bot.measure.sides.workspace import Build
from bot.results import SideName
from bot.text import counted, duration, expand
from bot.trace_results import Profile

#: Time limit for reading a suite's kernels when they are not gated. The GPU is idle meanwhile.
ADVICE_SECONDS = 120.0
#: For each side of a suite.
_MOST_WARNINGS = 3
#: How many kernels of each trace are looked up among those that were read.
_LOOKED_UP = 5
#: How many kernels of a suite get the diff of their assembly, besides those that lost time.
_DIFFED = 5
#: The approximate size of an event as JSON, without its file name.
_EVENT = 150
_SIDES: tuple[SideName, ...] = "base", "head"


class _NotComparedError(Exception):
    """The message says why."""


class KernelComparer:
    def __init__(
        self, job: Job, sides: Mapping[SideName, Side], builds: Builds, progress: Progress
    ) -> None:
        self.warnings: dict[str, None] = {}
        self._job, self._sides, self._builds, self._progress = job, sides, builds, progress
        self._found: dict[str, SuiteKernels] = {}
        self._paired: dict[str, list[Changed]] = {}
        #: Scans of whole build folders, reused by suites that share a build.
        self._read_before: dict[Build, tuple[Inventory, set[FileStamp]]] = {}
        #: The names and symbols of head's kernels.
        self._names: set[str] = set()

    def expect(self, suite: str) -> None:
        """Record a failure up front, so that a gated suite fails if `compare` is never reached."""
        job = self._job
        is_owed = job.config.owes_kernels(suite) or self._was_gated(suite)
        if is_owed and job.explain and job.base and self._builds.worked("head", suite):
            self._found[suite] = SuiteKernels(job.runner, suite, problem="the run ended first")

    def compare(self, suite: str) -> None:
        """Call after the suite's last launch, which may have compiled some."""
        job = self._job
        if not (job.explain and job.base and self._builds.worked("head", suite)):
            return
        # This result stays if the deadline or an interrupt stops the comparison.
        self._found[suite] = SuiteKernels(job.runner, suite, problem="the run ended first")
        try:
            found = self._outcome(suite)
        except _NotComparedError as error:
            found = SuiteKernels(job.runner, suite, problem=str(error))
        if found:
            self._found[suite] = found
            self._explain(found)
        else:
            del self._found[suite]

    def results(self, profiles: Sequence[Profile]) -> list[SuiteKernels]:
        """The diffs, trimmed to fit a report. Also marks the traced kernels that were compared."""
        traced = [kernel for profile in profiles for kernel in profile.kernels[:_LOOKED_UP]]
        known = set(map(spelling_key, self._names)) if traced else set()
        for kernel in traced:
            kernel.compared = spelling_key(kernel.name) in known
        wanted = {spelling_key(kernel.name) for kernel in traced}
        with suppress(KeyboardInterrupt):  # what was measured is still reported
            for suite, paired in self._paired.items() if wanted else ():
                own = [c for c in paired if c.change.assembly is None and wanted & _keys(c.change)]
                explain_changes(own[: _LOOKED_UP * _DIFFED], suite, self._sides, with_text=True)
        for found in self._found.values():
            self._trim(found, wanted)
        return list(self._found.values())

    def _outcome(self, suite: str) -> SuiteKernels | None:
        """None if there is nothing to compare and the gate requires nothing."""
        job, base = self._job, self._job.sides["base"]
        own, owed = job.config.suites[suite], job.config.owes_kernels(suite)
        if not own.reads_kernels or job.baseline_of(suite) == "none":
            if self._was_gated(suite):
                return self._gap(suite, "base's config compares them, and head's does not")
            return None
        if owed:  # only then is base built just for its kernels
            self._builds.ready("base", suite)
        # A new suite need not build on base. All of its kernels are then new.
        if self._builds.worked("base", suite) or (owed and not base.declares(suite)):
            return self._compare(suite)
        return self._gap(suite, "base did not build") if owed else None

    def _was_gated(self, suite: str) -> bool:
        job, base = self._job, self._job.base
        if not (base and base.declares(suite) and "kernel" in job.config.gate_of(suite)):
            return False
        before = base.suites[suite]
        return before.reads_kernels and "none" not in (before.baseline, job.baseline)

    def _gap(self, suite: str, why: str) -> SuiteKernels:
        """A missed comparison that may not be head's fault, so `/benchmark accept` can lift it."""
        self.warnings[f"In {suite}, kernels were not compared: {why}."] = None
        return SuiteKernels(self._job.runner, suite, partial=True)

    def _compare(self, suite: str) -> SuiteKernels | None:
        named, owed = self._job.config.suites[suite].kernels, self._job.config.owes_kernels(suite)
        limit = Deadline(math.inf if owed else ADVICE_SECONDS)
        target = f" for {chip}" if (chip := self._chip(suite)) else ""
        head = self._read("head", suite, limit)
        if named and not head.compiled:
            where = f" in {', '.join(named)[:200]}" if isinstance(named, list) else ""
            raise _NotComparedError(f"head has no GPU kernels{target}{where}")
        if not (head.compiled or head.warnings or owed):
            return None  # so a project with no GPU code pays for one side only
        base = self._read("base", suite, limit) if self._builds.worked("base", suite) else None
        if not (head.compiled or head.warnings):
            lost = f"base has GPU kernels{target}, and head has none"
            return self._gap(suite, lost) if base and (base.compiled or base.warnings) else None
        compared = compare_kernels(base, head)
        gaps = []
        if owed and base:
            if isinstance(named, list) and self._add_moved(head, compared.diff, suite, limit):
                compared = compare_kernels(base, head)
            gaps = [*self._misplaced(suite, base, compared.diff), *gaps_in(compared.diff, head)]
            gaps += self._same_code(suite)
        self.warnings |= {f"In {suite}, not all kernels were compared: {g}.": None for g in gaps}
        if self._job.config.suites[suite].benchmarks:  # else they may be for another chip
            self._names.update(t for c in head.compiled for t in (c.kernel.name, c.kernel.symbol))
        self._paired[suite] = compared.paired
        partial = bool(gaps or head.warnings or (base and base.warnings))
        return SuiteKernels(self._job.runner, suite, compared.diff, partial=partial)

    def _same_code(self, suite: str) -> Iterator[str]:
        """Signs that the kernels of one side were read for both."""
        stated = [each.env for each in self._job.config.suites[suite].benchmarks.values()]
        sides = self._sides.values()
        for side in sides:
            yield from side.unclear_paths(suite, *stated)
            if own := side.builds[suite].replaced:
                yield led_to(f"{side.name}'s build", own, side.folders(suite))
        base, head = (self._sides[side].builds[suite].installed for side in _SIDES)
        if written := {Path(os.fsdecode(name)) for name, _ in base.items() ^ head.items()}:
            read = set.intersection(*(set(self._paths(side, suite)) for side in sides))
            for path in sorted(each for each in written if read & {each, *each.parents}):
                if is_shared(path, self._sides):
                    yield installed_once(path)
                    return

    def _add_moved(self, head: Inventory, diff: KernelDiff, suite: str, limit: Deadline) -> bool:
        """Kernels that seem to be gone may be in a file that `kernels` does not name."""
        gone = {signature(each.kernel.name).family for each in diff.changes if not each.head}
        if not gone:
            return False
        root = self._sides["head"].folders(suite).root
        elsewhere = self._take("head", suite, [root], set(), limit)[0].compiled
        # Object files hold copies of what is linked from them, which must not hide a change.
        known = {_function(each.kernel) for each in head.compiled}
        moved = [
            each
            for each in elsewhere
            if signature(each.kernel.name).family in gone and _function(each.kernel) not in known
        ]
        head.compiled += moved
        return bool(moved)

    def _misplaced(self, suite: str, base: Inventory, diff: KernelDiff) -> Iterator[str]:
        """Messages for `kernels` globs that match on one side only."""
        recipe = self._job.sides["base"]
        if recipe.declares(suite) and recipe.suites[suite].kernels and not base.compiled:
            yield "base has none where its `kernels` says"
        elif any(not each.head for each in diff.changes):
            named = self._job.config.suites[suite].kernels
            for glob in named if isinstance(named, list) else ():
                on_base, on_head = (self._find(self._sides[s], suite, [glob]) for s in _SIDES)
                if on_base and not on_head:
                    yield f"only base has files in {glob[:200]}"

    def _explain(self, found: SuiteKernels) -> None:
        """The events of all changed kernels, and the assembly's diff of the worst few."""
        paired, suite = self._paired.get(found.suite, []), found.suite
        if paired[_DIFFED:]:
            explain_changes(paired, suite, self._sides, with_text=False)
            known = (each for each in paired if each.change.instructions is not None)
            paired = sorted(known, key=lambda each: interest(each.change))
        explain_changes(paired[:_DIFFED], suite, self._sides, with_text=True)
        found.diff.changes = worst_first(found.diff.changes)

    def _read(self, name: SideName, suite: str, limit: Deadline) -> Inventory:
        side = self._sides[name]
        build, paths = side.builds[suite], self._paths(side, suite)
        whole = paths == [build.folders.root] and self._job.config.suites[suite].benchmarks
        earlier, seen = (self._read_before.get(build) if whole else None) or (Inventory(), set())
        found = self._take(name, suite, paths, seen, limit)
        new = found[0]
        self._warn(name, new.warnings)
        rewritten = {each.kernel.file for each in new.compiled}
        new.compiled[:0] = (each for each in earlier.compiled if each.kernel.file not in rewritten)
        new.warnings += earlier.warnings
        new.unlinked |= earlier.unlinked
        if whole:
            self._read_before[build] = found
        return new

    def _take(
        self, name: SideName, suite: str, paths: list[Path], seen: set[FileStamp], limit: Deadline
    ) -> tuple[Inventory, set[FileStamp]]:
        self._progress.status(f"{suite} ({name}): reading kernels")
        side = self._sides[name]
        seconds = min(limit.seconds_left, side.shell.deadline.seconds_left)
        root, chip = side.folders(suite).checkout, self._chip(suite)
        if found := side.place.call(read_kernels, paths, root, chip, seen, seconds):
            return found
        slow = f"reading them took over {duration(ADVICE_SECONDS)}"
        raise _NotComparedError(
            f"{slow}; name your own files in `kernels`"
            if side.shell.deadline.seconds_left > 0
            else "the deadline came first"
        )

    def _paths(self, side: Side, suite: str) -> list[Path]:
        """What head's `kernels` names, and what the side's own does: head may have moved them."""
        paths = []
        for settings in (self._job.config.suites[suite], side.recipe.suites[suite]):
            if isinstance(settings.kernels, list):
                paths += self._find(side, suite, settings.kernels)
            elif settings.reads_kernels:
                paths.append(side.folders(suite).root)
        return list(dict.fromkeys(paths))

    def _find(self, side: Side, suite: str, globs: list[str]) -> list[Path]:
        env = side.launch_env(suite, matrix={})
        found = side.place.call(find, side.folders(suite).checkout, [expand(g, env) for g in globs])
        return [match.path for matches in found for match in matches]

    def _chip(self, suite: str) -> str | None:
        """A suite without benchmarks checks every target, whatever machine it runs on."""
        arch = self._sides["head"].shell.device.machine.arch
        return chip_of(arch) if arch and self._job.config.suites[suite].benchmarks else None

    def _warn(self, side: SideName, problems: list[str]) -> None:
        lead = f"Some kernels of {side} were not read, in"
        self.warnings |= dict.fromkeys(f"{lead} {each}." for each in problems[:_MOST_WARNINGS])
        if more := len(problems[_MOST_WARNINGS:]):
            self.warnings[f"{lead} {counted(more, 'more file')}."] = None

    def _trim(self, found: SuiteKernels, wanted: set[str]) -> None:
        """Keep the worst changes that fit, plus the worst one for each `wanted` kernel."""
        changes, wanted = found.diff.changes, set(wanted)
        count = fitting(map(_text_in, changes), self._job, found.suite, len(self._found))
        kept, left_out = changes[:count], Counter(each.status for each in changes[count:])
        for each in changes[count:]:
            if wanted and (keys := wanted & _keys(each)):
                wanted -= keys
                kept.append(each)
                left_out[each.status] -= 1
        found.diff = KernelDiff(found.diff.same, kept, dict(+left_out))


def _text_in(change: KernelChange) -> int:
    sides = filter(None, (change.base, change.head))
    events = sum(len(each.file or "") + _EVENT for each in change.instructions or ())
    names = sum(len(each.name) + len(each.symbol) + len(each.file) for each in sides)
    return names + events + len(change.assembly or "")


def _keys(change: KernelChange) -> set[str]:
    """The names that a trace may use for this kernel."""
    return {spelling_key(change.kernel.name), change.kernel.symbol}


def _function(kernel: Kernel) -> tuple[str, str]:
    return signature(kernel.name).function, chip_of(kernel.target)
