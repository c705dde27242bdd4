"""Wiring a benchmark's variants to their sides, for the rounds, which know nothing of the job."""

import re
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial

from bot.devices import Subject
from bot.job import Job
from bot.masking import mask, mask_settings
from bot.measure.explain.kept_files import KeptFiles
from bot.measure.explain.tracing import Tracer
from bot.measure.places.server import CommandWith, Serving, serving
from bot.measure.places.shell import Command
from bot.measure.progress import Progress
from bot.measure.rounds.launch import Launcher, LaunchSpec, SideFiles
from bot.measure.rounds.loop import RoundLoop, Serve
from bot.measure.rounds.samples import SampleLog
from bot.measure.rounds.variant_rounds import LaunchedSide, VariantRounds
from bot.measure.rounds.variants import Variants
from bot.measure.sides.builds import Builds
from bot.measure.sides.doubts import Doubts
from bot.measure.sides.side import Side
from bot.results import BenchmarkRun, Failure, SideName, Target, share_of
from bot.shards import is_chosen

Failures = dict[SideName, Failure | None]


class Batches:
    """`runs` holds what has been measured so far, whatever ends the work."""

    def __init__(
        self,
        job: Job,
        sides: Mapping[SideName, Side],
        builds: Builds,
        doubts: Doubts,
        whole_only: set[Target],
        progress: Progress,
    ) -> None:
        """`whole_only` has, for all jobs of the run, the targets that must not be narrowed."""
        self._whole_only = whole_only
        self.runs: dict[SideName, dict[Target, BenchmarkRun]] = {"base": {}, "head": {}}
        #: The chosen variants of the matrices with `files`, on any side and for any shard.
        self.found: list[Target] = []
        self.warnings: list[str] = []
        self.kept_files = KeptFiles(sides["head"].shell.output)
        self.tracer = Tracer(job, sides, self.kept_files, progress)
        self._job, self._sides, self._builds = job, sides, builds
        self._doubts, self._progress = doubts, progress
        # One set for both sides, so that a row has one name. What the config holds is no secret.
        given = {f"{n}_{k}": v for n, s in sides.items() for k, v in s.recipe.overrides.items()}
        self._secrets = sides["head"].inherited | given
        self._variants = {t.whole: Variants(job.benchmark(t)) for t in job.targets}

    def find(self, whole: Target, sides: Sequence[SideName], stored: Sequence[Target]) -> None:
        """Learn the variants of a matrix with `files`."""
        if not self._prepare(whole, sides)["head"]:
            labels = [*self._variants[whole].labels, *(each.variant for each in stored)]
            targets = (whole._replace(variant=label) for label in dict.fromkeys(labels))
            self.found += [each for each in targets if is_chosen(each, self._job.chosen)]

    @property
    def unlisted(self) -> list[Target]:
        """The files that base's config finds, and that head's matrix of fixed values lacks."""
        fixed = (
            (t, each)
            for t, each in self._variants.items()
            if not self._job.benchmark(t).finds_files
        )
        return [t._replace(variant=label) for t, each in fixed for label in each.only_on_base]

    def divide(self, targets: Sequence[Target]) -> list[list[Target]]:
        """Variants of one benchmark, with those that share a server together."""
        batches: dict[object, list[Target]] = {}
        for target in targets:
            variants, shares = self._variants[target.whole], self._job.benchmark(target).server
            key = frozenset(variants.for_server(target.variant).items()) if shares else target
            batches.setdefault(key, []).append(target)
        return list(batches.values())

    def open(self, wanted: Mapping[Target, Sequence[SideName]]) -> list[VariantRounds]:
        """Get each variant of one benchmark ready for its rounds on the given sides."""
        failures = self._prepare(next(iter(wanted)), max(wanted.values(), key=len))
        return [
            self._open(target, {side: failures[side] for side in sides if side in failures})
            for target, sides in wanted.items()
        ]

    def measure(self, batch: Sequence[VariantRounds]) -> None:
        deadline, serve = self._sides["head"].shell.deadline, self._serve(batch[0].spec)
        RoundLoop(batch, serve, self._doubts.watch, deadline, self._progress).measure()
        for variant in batch:
            self.tracer.note(variant)
            if variant.needs_whole_launches:
                self._whole_only.add(variant.spec.target)
                self.warnings.append(
                    f"In {variant.spec.target.title}, some cases seem to give other results when "
                    "the rest is left out, so only whole launches were counted. "
                    "A `--filter` of one row may not show it."
                )

    def _prepare(self, target: Target, sides: Sequence[SideName]) -> Failures:
        """Build each side, head first, and learn which variants it has."""
        failures: Failures = {}
        for name in sides:
            side = self._sides[name]
            failures[name] = self._builds.ready(name, target.suite) or self._look(side, target)
            if failures["head"]:
                break  # base has nothing to be compared with, so its build is spared
            if sides[1:] and side.builds[target.suite].identity.command:
                self._doubts.note_build(name, target.suite)
        return failures

    def _look(self, side: Side, target: Target) -> Failure | None:
        own = side.recipe.benchmark(target) or self._job.benchmark(target)
        start, variants = self._commands(side, target, "", {})({}), self._variants[target.whole]
        return variants.look(side.name, own.matrix, side.place, start.cwd, start.env)

    def _open(self, target: Target, failures: Failures) -> VariantRounds:
        job, variants = self._job, self._variants[target.whole]
        settings = job.row_settings(target, self._sides["head"].shell.device.machine)
        wanted = re.compile(job.filter) if job.filter else None
        variant = variants.of(target.variant)
        spec = LaunchSpec(target, job.benchmark(target), variant, settings, wanted, self._secrets)
        self.runs["head"][target] = BenchmarkRun(*target, rounds=0)  # stays if only base has it
        sides = {}
        for name, failure in failures.items():
            if failure or variants.exists(name, target.variant):
                sides[name] = self._launched(self._sides[name], spec)
            if failure:
                sides[name].samples.give_up(failure, [])
        if len(sides) > 1 and not any(failures.values()):
            envs = {name: each.launcher.env for name, each in sides.items()}
            self._doubts.examine(target, variant, envs)
        share = share_of(target, job.share, self.found)
        rounds = VariantRounds(spec, sides, job.rounds_of(target), share, self._progress)
        if target in self._whole_only:
            rounds.filters.give_up()
        return rounds

    def _launched(self, side: Side, spec: LaunchSpec) -> LaunchedSide:
        target, text = spec.target, spec.benchmark.run or ""
        own = side.recipe.benchmark(target) or spec.benchmark
        folders = side.folders(target.suite), side.heads[target.suite].folders
        files = SideFiles(*folders, side.shared, side.tmpdir(target.suite), own.sizes)
        commands = self._commands(side, target, text, spec.variant.env)
        keep = partial(self.kept_files.keep, side.name, side.place, target)
        launcher = Launcher(side.shell, commands, spec, files, keep)
        # Recorded as written: an expanded value could hold a secret of the machine.
        levels = *side.levels(target.suite), spec.benchmark.env, spec.variant.env
        written = {k: v for level in (*levels, side.recipe.overrides) for k, v in level.items()}
        run = self.runs[side.name][target] = BenchmarkRun(
            *target,
            command=mask(text, launcher.env),
            env=mask_settings(written, launcher.env),
            rounds=0,
        )
        return LaunchedSide(launcher, SampleLog(run))

    def _serve(self, spec: LaunchSpec) -> Serve | None:
        if (server := spec.benchmark.server) is None:
            return None
        matrix = self._variants[spec.target.whole].for_server(spec.target.variant)
        logged_as = spec.target._replace(variant="server")

        def serve(name: SideName) -> AbstractContextManager[Serving]:
            side = self._sides[name]
            return serving(
                server, self._commands(side, logged_as, server.start, matrix), side.shell
            )

        return serve

    def _commands(
        self, side: Side, target: Target, text: str, matrix: Mapping[str, str]
    ) -> CommandWith:
        level, log = self._job.benchmark(target).env, ".".join(filter(None, target))
        checkout, subject = side.folders(target.suite).checkout, Subject(target.title, side.name)

        def command_with(more: Mapping[str, str]) -> Command:
            env = side.launch_env(target.suite, level, matrix={**matrix, **more})
            return Command(text, checkout, env, log, subject=subject)

        return command_with
