"""Explaining the benchmarks that regressed: a trace of the GPU, and if need be of the host.

The launches come after the job's last round, so that they take no time from a verdict and warm no
cache.
"""

import os
import re
from collections.abc import Mapping
from dataclasses import replace

from bot.codec import decode, encode
from bot.compare.result import ComparedRow
from bot.compare.runs import compare_measurements
from bot.errors import InputError
from bot.job import Job
from bot.masking import mask
from bot.measure.explain.kept_files import KeptFiles
from bot.measure.explain.libraries import Loaded
from bot.measure.explain.relaunch import Relauncher, ServeUnder
from bot.measure.explain.report_size import fitting
from bot.measure.interrupts import DeadlineError
from bot.measure.places.place import PlaceError
from bot.measure.progress import Progress
from bot.measure.rounds.variant_rounds import VariantRounds
from bot.measure.sides.side import Side
from bot.report.ratios import size_of_change
from bot.results import Measurement, Run, SideName
from bot.text import clip
from bot.trace_results import Profile

INTERRUPTED = "the run was interrupted"
#: The host is profiled for at most this many of a job's regressions, the worst first.
MOST_HOSTS = 5
#: Units of size, energy and power, which no trace explains.
_NOT_TIME = "B", "J", "W"
#: One of ROCm's profilers as a whole word of a command, and not as a part of some path.
_PROFILER = re.compile(r"(?<![\w.-])rocprof(v\d|-compute|-sys-\w+)?(?![\w./-])")


class Tracer:
    def __init__(
        self,
        job: Job,
        sides: Mapping[SideName, Side],
        serve: ServeUnder,
        kept: KeptFiles,
        progress: Progress,
    ) -> None:
        self._job, self._sides, self._serve = job, sides, serve
        self._kept, self._progress = kept, progress
        self._wanted = job.explain and os.environ.get("BENCHBOT_PROFILE") != "0"
        #: Every variant with a regression, and those of them that a trace may explain.
        self.regressed: list[tuple[VariantRounds, list[ComparedRow]]] = []
        self._regressions: list[tuple[VariantRounds, list[ComparedRow]]] = []

    def note(self, variant: VariantRounds) -> None:
        """Call when its rounds have ended."""
        benchmark = variant.spec.benchmark
        wanted = self._wanted and benchmark.profile and len(variant.sides) > 1
        if wanted and benchmark.run and (rows := self._regressed(variant)):
            self.regressed.append((variant, rows))
            # Profilers do not nest.
            if not _PROFILER.search(benchmark.run) and (times := list(filter(_tells_time, rows))):
                self._regressions.append((variant, times))

    @property
    def variants(self) -> list[VariantRounds]:
        """Those that `trace_all` will launch."""
        return [variant for variant, _ in self._regressions]

    def trace_all(
        self,
        ended: str | None,
        lane: Mapping[SideName, Side] | None = None,
        loaded: Loaded | None = None,
    ) -> list[Profile]:
        """Whatever goes wrong is a profile's `problem`. `ended` is why nothing may be launched."""
        profiles, hosts_left = [], MOST_HOSTS
        self._regressions.sort(key=lambda each: -size_of_change(each[1][0]))
        for variant, rows in self._regressions:
            # Only here, since the readers take a while to load and most runs have no regression.
            from bot.measure.explain.inquiry import Inquiry

            sides = lane or self._sides
            relauncher = Relauncher(variant, sides, self._serve, self._kept, loaded or {})
            profile = Profile(self._job.runner, *variant.spec.target)
            inquiry, problem = Inquiry(relauncher, rows, profile, self._progress), ended
            try:
                if not ended:
                    inquiry.trace_gpu()
                    if hosts_left and not inquiry.blames_gpu(self._job.config.threshold):
                        hosts_left -= 1
                        inquiry.sample_host()
                    relauncher.clear()
            except (OSError, PlaceError) as error:
                problem = str(error)
            except DeadlineError:
                problem = ended = "the deadline came first"
            except KeyboardInterrupt:
                problem = ended = INTERRUPTED
            profiles.append(self._for_report(inquiry.ended(problem), variant))
        return [each for each in profiles if each.has_figures or each.problems]

    def _regressed(self, variant: VariantRounds) -> list[ComparedRow]:
        """By the report's own rule, the worst first."""
        job, machine = self._job, self._sides["head"].shell.device.machine
        if any(side.samples.broken for side in variant.sides.values()):
            return []
        runs = variant.sides["base"].samples.run, variant.sides["head"].samples.run
        base, head = (Run(job.runner, [run], machine=machine) for run in runs)
        measurement = Measurement(head, base, share=variant.share, filter=job.filter)
        rows = compare_measurements(
            [measurement], job.config, threshold=job.threshold, budgets=False
        ).rows
        confirmed = (row for row in rows if row.verdict == "regressed" and row.confirmed)
        return sorted(confirmed, key=size_of_change, reverse=True)

    def _for_report(self, profile: Profile, variant: VariantRounds) -> Profile:
        """A result that is too large, or out of bounds, would be refused with its verdicts."""
        lists = 2 * len(self._regressions)
        for entries in (profile.kernels, profile.host.functions if profile.host else []):
            sizes = (len(each.name) + len(getattr(each, "file", "")) for each in entries)
            del entries[fitting(sizes, self._job, profile.suite, lists) :]
        env = {**variant.spec.secrets, **variant.sides["head"].launcher.env}
        profile.problem = profile.problem and clip(mask(profile.problem, env), 300)
        profile.host_problem = profile.host_problem and clip(mask(profile.host_problem, env), 300)
        try:
            return decode(Profile, encode(profile), "it")
        except (InputError, ValueError):
            empty = Profile(self._job.runner, *variant.spec.target)
            return replace(empty, problem="it has figures or names that make no sense")


def _tells_time(row: ComparedRow) -> bool:
    is_count = row.exact and not row.unit
    return not (row.quality or row.unit in _NOT_TIME or is_count)
