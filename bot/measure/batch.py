"""Connects a benchmark's variants to their sides, so that the rounds need not know the job."""

import re
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from bot.devices import Subject
from bot.job import Job
from bot.masking import mask, mask_settings
from bot.measure.explain.kept_files import KeptFiles
from bot.measure.explain.tracing import Tracer
from bot.measure.places.files import File, make_empty
from bot.measure.places.server import CommandWith, ServerError, Serving, serving
from bot.measure.places.shell import Command
from bot.measure.places.wrapper import Wrapper
from bot.measure.progress import Progress
from bot.measure.rounds.artifacts import Keep
from bot.measure.rounds.launch import Launcher, LaunchSpec, SideFiles
from bot.measure.rounds.loop import RoundLoop, Watch
from bot.measure.rounds.samples import SampleLog
from bot.measure.rounds.variant_rounds import LaunchedSide, VariantRounds
from bot.measure.rounds.variants import FileFinder, Variants
from bot.measure.scripts import sets_variable
from bot.measure.sides.builds import Builds
from bot.measure.sides.doubts import Doubts
from bot.measure.sides.side import Side
from bot.results import BenchmarkRun, Failure, SideName, Target, share_of
from bot.shards import is_chosen
from bot.text import expand

Failures = dict[SideName, Failure | None]


@dataclass(eq=False)
class Batch:
    """Variants that go through their rounds together, on sides that are built."""

    #: For each target, the sides to run it on, each with the failure that stops it, if any.
    wanted: dict[Target, Failures]
    variants: list[VariantRounds]

    @property
    def targets(self) -> list[Target]:
        return list(self.wanted)

    @property
    def title(self) -> str:
        first, *others = self.wanted
        return (first.whole if others else first).title

    @property
    def launches(self) -> bool:
        """Whether it needs a GPU."""
        return any(each.spec.benchmark.run and not each.stopped for each in self.variants)


class Batches:
    """`runs` holds the results so far, and is valid even after an interrupt."""

    def __init__(
        self,
        job: Job,
        sides: Mapping[SideName, Side],
        builds: Builds,
        doubts: Doubts,
        whole_only: set[Target],
        selector: str | None,
        progress: Progress,
    ) -> None:
        """`whole_only` has, for all jobs of the run, the targets that must not be narrowed."""
        self._whole_only, self._selector = whole_only, selector
        self._sets = cache(self._script_sets)
        self.runs: dict[SideName, dict[Target, BenchmarkRun]] = {"base": {}, "head": {}}
        #: The chosen variants of the matrices with `files`, on any side and for any shard.
        self.found: list[Target] = []
        #: The numbers of the `rows:` rules that have selected a row.
        self.rules: set[int] = set()
        self.warnings: list[str] = []
        self.kept_files = KeptFiles(sides["head"].shell.output)
        self._matched = defaultdict[tuple[Target, str], bool](bool)
        self._keeping = threading.Lock()
        self.tracer = Tracer(job, sides, self._serving, self.kept_files, progress)
        self._job, self._sides, self._builds = job, sides, builds
        self._doubts, self._progress = doubts, progress
        # Mask the same secrets on both sides, so row names match. Config values are not secret.
        given = {f"{n}_{k}": v for n, s in sides.items() for k, v in s.recipe.overrides.items()}
        self._secrets = sides["head"].inherited | given
        wholes = dict.fromkeys(each.whole for each in job.targets)
        self._variants = {t: Variants(job.benchmark(t), self._levels(t)) for t in wholes}

    def _levels(self, target: Target) -> Iterator[Mapping[str, str]]:
        yield {"launcher": self._job.runner_settings.launcher or ""}  # it starts the server too
        for name, side in self._sides.items():
            yield from side.levels(target.suite)
            yield from (self._job.benchmark_env(name, target), side.recipe.overrides)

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
        """Group targets into batches. Variants that share a server go in one batch."""
        batches: dict[object, list[Target]] = {}
        for target in targets:
            variants, shares = self._variants[target.whole], self._job.benchmark(target).server
            key = frozenset(variants.for_server(target.variant).items()) if shares else target
            batches.setdefault((target.whole, key), []).append(target)
        return list(batches.values())

    def open(self, wanted: Mapping[Target, Sequence[SideName]]) -> Batch:
        """Get each variant of one benchmark ready for its rounds on the given sides."""
        found = self._prepare(next(iter(wanted)), max(wanted.values(), key=len))
        own = {t: {s: found[s] for s in sides if s in found} for t, sides in wanted.items()}
        batch = Batch(own, [self._open(*each, self._sides) for each in own.items()])
        for each in batch.variants:
            if len(each.sides) > 1 and not any(own[each.spec.target].values()):
                envs = {name: side.launcher.env for name, side in each.sides.items()}
                self._doubts.examine(each.spec.target, each.spec.variant, envs)
        return batch

    def reset(self, batch: Batch, sides: Mapping[SideName, Side]) -> None:
        """Throw its samples away."""
        batch.variants = [self._open(*each, sides) for each in batch.wanted.items()]

    def refuse(self, batch: Batch, why: str) -> None:
        """Its numbers say nothing of the change."""
        self._doubts.obstacles.update(dict.fromkeys(batch.targets, why))

    def measure(
        self, batch: Batch, sides: Mapping[SideName, Side], watch: Watch | None = None
    ) -> None:
        """Run all its rounds from the start, in the lane that `sides` belong to."""
        self.reset(batch, sides)
        spec, deadline = batch.variants[0].spec, sides["head"].shell.deadline
        serve = (lambda name: self._serving(spec, sides[name])) if spec.benchmark.server else None
        watch = watch or self._doubts.watches.watch
        RoundLoop(batch.variants, serve, watch, deadline, self._progress).measure()

    def works(self, variant: VariantRounds, side: Side, seconds: float | None = None) -> bool:
        """Launch once, for at most `seconds`, without recording samples or artifacts."""
        spec = variant.spec
        if seconds:
            limits = {"timeout": min(seconds, spec.benchmark.timeout), "retries": 0}
            spec = replace(spec, benchmark=spec.benchmark.model_copy(update=limits))
        launcher = self._launcher(side, spec, lambda _: None)
        try:
            with self._serving(spec, side) if spec.benchmark.server else nullcontext() as server:
                return not launcher.launch(variant.filters.next, server).failed
        except ServerError:
            return False

    def move(self, variant: VariantRounds, sides: Mapping[SideName, Side]) -> None:
        """Send the variant's later launches to another lane."""
        variant.sides = {
            name: replace(each, launcher=self._launcher(sides[name], variant.spec))
            for name, each in variant.sides.items()
        }

    def conclude(self, batch: Batch) -> None:
        """Call once the batch's samples are final."""
        for variant in batch.variants:
            self.tracer.note(variant)
            if (head := variant.sides.get("head")) and not head.samples.broken:
                for glob in variant.spec.benchmark.artifacts:
                    key = variant.spec.target.whole, glob
                    self._matched[key] |= glob not in head.launcher.unmatched_artifacts
            if variant.needs_whole_launches:
                self._whole_only.add(variant.spec.target)
                self.warnings.append(
                    f"In {variant.spec.target.title}, some cases seem to give other results when "
                    "the rest is left out, so only whole launches were counted."
                )

    @property
    def idle_artifacts(self) -> list[str]:
        """A warning for each glob that matched no file in any variant."""
        return [
            f"In {whole.benchmark}, `artifacts` has {glob!r}, which matches no file."
            for (whole, glob), matched in self._matched.items()
            if not matched
        ]

    def _prepare(self, target: Target, sides: Sequence[SideName]) -> Failures:
        """Build each side, head first, and learn which variants it has."""
        failures: Failures = {}
        for name in sides:
            side = self._sides[name]
            failures[name] = self._builds.ready(name, target.suite) or self._look(side, target)
            if failures["head"]:
                break  # head failed, so building base would be wasted
            # Only base's build can undo what head has, whether or not head has a build.
            if sides[1:] and self._sides["base"].builds[target.suite].identity.command:
                self._doubts.note_build(name, target.suite)
        return failures

    def _look(self, side: Side, target: Target) -> Failure | None:
        own = side.recipe.benchmark(target) or self._job.benchmark(target)
        start, variants = self._commands(side, target, "", {})({}), self._variants[target.whole]
        finder = FileFinder(side.place, start.cwd, start.env)
        return variants.look(side.name, finder, own.matrix, self._own_env(side, target, {}))

    def _own_env(self, side: Side, target: Target, matrix: Mapping[str, str]) -> dict[str, str]:
        """What fills the globs of the side's own config. Head's `env` could narrow or move them."""
        own = side.recipe.benchmark(target)
        level = own.env if own else self._job.benchmark_env(side.name, target)
        return side.launch_env(target.suite, level, matrix=matrix)

    def _open(
        self, target: Target, failures: Failures, lane: Mapping[SideName, Side]
    ) -> VariantRounds:
        job, variants = self._job, self._variants[target.whole]
        settings = job.row_settings(target, self._sides["head"].shell.device.machine, self.rules)
        wanted = re.compile(job.filter) if job.filter else None
        variant = variants.of(target.variant)
        spec = LaunchSpec(target, job.benchmark(target), variant, settings, wanted, self._secrets)
        self.runs["head"][target] = BenchmarkRun(*target, rounds=0)  # stays if only base has it
        sides = {}
        for name, failure in failures.items():
            if failure or variants.exists(name, target.variant):
                sides[name] = self._launched(lane[name], spec)
            if failure:
                sides[name].samples.give_up(failure, [])
        share = share_of(target, job.share, self.found)
        rounds = VariantRounds(spec, sides, job.rounds_of(target), share, self._progress)
        if target in self._whole_only:
            rounds.filters.give_up()
        return rounds

    def _launcher(self, side: Side, spec: LaunchSpec, keep: Keep | None = None) -> Launcher:
        target, suite = spec.target, spec.target.suite
        own = side.recipe.benchmark(target) or spec.benchmark
        folders = side.folders(suite), side.heads[suite].folders
        env = self._own_env(side, target, spec.variant.env)
        sizes = [expand(glob, env) for glob in own.sizes]
        files = SideFiles(*folders, side.shared, side.tmpdir(suite), side.output(suite), sizes)
        commands = self._commands(side, target, spec.benchmark.run or "", spec.variant.env)
        return Launcher(
            side.shell, commands, spec, files, keep or partial(self._keep, side, target)
        )

    def _keep(self, side: Side, target: Target, files: Mapping[File, Path]) -> None:
        with self._keeping:
            self.kept_files.keep(side.name, side.place, target, files)

    def _launched(self, side: Side, spec: LaunchSpec) -> LaunchedSide:
        target, text, launcher = spec.target, spec.benchmark.run or "", self._launcher(side, spec)
        # Recorded as written: an expanded value could hold a secret of the machine.
        of_benchmark = self._job.benchmark_env(side.name, target)
        levels = *side.levels(target.suite), of_benchmark, spec.variant.env
        written = {k: v for level in (*levels, side.recipe.overrides) for k, v in level.items()}
        run = self.runs[side.name][target] = BenchmarkRun(
            *target,
            command=mask(text, launcher.env),
            env=mask_settings(mask_settings(written, spec.secrets), launcher.env),
            rounds=0,
            gpus=side.shell.device.numbers,
            chooses_gpu=self._chooses_gpu(side, spec, launcher.env),
        )
        return LaunchedSide(launcher, SampleLog(run))

    def _chooses_gpu(self, side: Side, spec: LaunchSpec, env: Mapping[str, str]) -> bool:
        name, run, server = self._selector, spec.benchmark.run, spec.benchmark.server
        if not (name and run):
            return False
        command = f"{run} {server.start if server else ''}"
        is_in_env = env[name] != side.shell.device_env[name]
        return is_in_env or self._sets(name, command, side.name, spec.target.suite)

    def _script_sets(self, variable: str, command: str, name: SideName, suite: str) -> bool:
        side = self._sides[name]
        return side.place.call(sets_variable, variable, command, side.folders(suite).checkout)

    def _serving(
        self, spec: LaunchSpec, side: Side, tool: Wrapper | None = None
    ) -> AbstractContextManager[Serving]:
        server, target = spec.benchmark.server, spec.target
        assert server
        matrix = self._variants[target.whole].for_server(target.variant)
        start = self._commands(side, target._replace(variant="server"), server.start, matrix)
        side.place.call(make_empty, side.output(target.suite))
        added = tool or Wrapper()
        return serving(
            server, lambda env: start({**env, **added.env}).under(added.argv), side.shell
        )

    def _commands(
        self, side: Side, target: Target, text: str, matrix: Mapping[str, str]
    ) -> CommandWith:
        level, log = self._job.benchmark_env(side.name, target), ".".join(filter(None, target))
        checkout, subject = side.folders(target.suite).checkout, Subject(target.title, side.name)

        def command_with(more: Mapping[str, str]) -> Command:
            env = side.launch_env(target.suite, level, matrix={**matrix, **more})
            return Command(text, checkout, env, log, subject=subject)

        return command_with
