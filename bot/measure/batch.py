"""Measuring the variants that go through their rounds together: building, and wiring them up."""

import re
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial

from bot.job import Job, SideName
from bot.measure.builds import Builds
from bot.measure.doubts import Doubts
from bot.measure.explain.kept_files import KeptFiles
from bot.measure.explain.tracing import Tracer
from bot.measure.launch import Launcher, LaunchSpec
from bot.measure.progress import Progress
from bot.measure.rounds import RoundLoop, Serve
from bot.measure.samples import SampleLog
from bot.measure.server import CommandWith, Serving, serving
from bot.measure.shell import Command, Shell
from bot.measure.variant_rounds import Side, VariantRounds
from bot.measure.variants import Variants
from bot.results import BenchmarkRun, Failure, Target, share_of
from bot.rocm.health import Subject

Failures = dict[SideName, Failure | None]


class Batches:
    """`runs` holds what has been measured so far, whatever ends the work."""

    def __init__(self, job: Job, shell: Shell, builds: Builds, progress: Progress) -> None:
        self.runs: dict[SideName, dict[Target, BenchmarkRun]] = {"base": {}, "head": {}}
        self.variants = Variants(job)
        self.doubts = Doubts(job, shell)
        self.kept_files = KeptFiles(shell.workspace.root)
        self.tracer = Tracer(job, shell, builds, self.kept_files, progress)
        self._job, self._shell, self._builds, self._progress = job, shell, builds, progress

    def prepare(self, target: Target, sides: Sequence[SideName]) -> Failures:
        """Build each side, head first, and learn which variants it has."""
        failures: Failures = {}
        for side in sides:
            failures[side] = self._builds.ready(side, target.suite) or self._look(side, target)
            if failures["head"]:
                break  # base has nothing to be compared with, so its build is spared
            if sides[1:] and self._job.config.suites[target.suite].build:
                self.doubts.note_build(side)
        return failures

    def open(self, wanted: Mapping[Target, Sequence[SideName]]) -> list[VariantRounds]:
        """Get each variant of one benchmark ready for its rounds on the given sides."""
        failures = self.prepare(next(iter(wanted)), max(wanted.values(), key=len))
        return [
            self._open(target, {side: failures[side] for side in sides if side in failures})
            for target, sides in wanted.items()
        ]

    def measure(self, batch: Sequence[VariantRounds]) -> None:
        RoundLoop(batch, self._serve(batch[0].spec), self._shell, self._progress).measure()
        for variant in batch:
            self.tracer.note(variant)

    def _look(self, side: SideName, target: Target) -> Failure | None:
        start = self._commands(side, target, "", {})({})
        return self.variants.look(side, target, start.cwd, start.env)

    def _open(self, target: Target, failures: Failures) -> VariantRounds:
        job, variant = self._job, self.variants.of(target)
        settings = job.row_settings(target, self._shell.device.machine)
        wanted = re.compile(job.filter) if job.filter else None
        spec = LaunchSpec(target, job.benchmark(target), variant, settings, wanted)
        self.runs["head"][target] = BenchmarkRun(*target, rounds=0)  # stays if only base has it
        sides = {}
        for side, failure in failures.items():
            if failure or self.variants.exists(side, target):
                commands = self._commands(side, target, spec.benchmark.run or "", variant.env)
                keep = partial(self.kept_files.keep, side, target)
                launcher = Launcher(self._shell, commands, spec, keep)
                sides[side] = Side(launcher, self._samples(side, spec))
            if failure:
                sides[side].samples.give_up(failure, [])
        if len(sides) > 1 and not any(failures.values()):
            envs = {name: each.launcher.env for name, each in sides.items()}
            self.doubts.examine(target, variant, envs)
        share = share_of(target, job.share, self.variants.found)
        return VariantRounds(spec, sides, job.rounds_of(target), share, self._progress)

    def _samples(self, side: SideName, spec: LaunchSpec) -> SampleLog:
        # Recorded as written: an expanded value could hold a secret of the machine.
        levels = (*self._builds.levels(spec.target.suite), spec.benchmark.env, spec.variant.env)
        env = {k: v for level in levels for k, v in level.items()} | self._job.sides[side].overrides
        run = BenchmarkRun(*spec.target, command=spec.benchmark.run or "", env=env, rounds=0)
        self.runs[side][spec.target] = run
        return SampleLog(run)

    def _serve(self, spec: LaunchSpec) -> Serve | None:
        if (server := spec.benchmark.server) is None:
            return None
        matrix, logged_as = (
            self.variants.for_server(spec.target),
            spec.target._replace(variant="server"),
        )

        def serve(side: SideName) -> AbstractContextManager[Serving]:
            start = self._commands(side, logged_as, server.start, matrix)
            return serving(server, start, self._shell)

        return serve

    def _commands(
        self, side: SideName, target: Target, text: str, matrix: Mapping[str, str]
    ) -> CommandWith:
        levels = self._job.benchmark(target).env
        own = self._shell.workspace.side(side, target.suite)
        log = self._shell.log(".".join(filter(None, target)), side)

        def command_with(more: Mapping[str, str]) -> Command:
            env = self._builds.environment(side, target.suite, levels, matrix={**matrix, **more})
            env = self._shell.with_short_tmpdir(env, own)
            return Command(text, own.checkout, env, log, subject=Subject(target.title, side))

        return command_with
