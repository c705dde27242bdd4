"""Splitting a request into jobs: one for each runner and shard."""

from collections import defaultdict
from collections.abc import Collection

from bot.config import Config
from bot.errors import InputError, suggest
from bot.formats import check_format
from bot.measure.job import Job, Request, Target

#: GitHub's limit for one matrix.
MAX_JOBS = 256


def make_jobs(
    request: Request,
    suites: Collection[str] = (),
    runners: Collection[str] = (),
    *,
    sharded: bool = True,
) -> list[Job]:
    """The jobs for these suites on these runners; none named means all."""
    config = request.config
    if not config.suites:
        raise InputError(f"{request.config_path} has no `suites`; add one to have it measured")
    _check_known("suite", suites, config.suites)
    _check_known("runner", runners, config.runners)
    places = [
        (runner, suite)
        for suite in config.suites
        for runner in config.runners_of(suite)
        if (not suites or suite in suites) and (not runners or runner in runners)
    ]
    if not places:
        raise InputError(f"none of the chosen suites runs on {', '.join(runners)}; see `runners:`")
    for suite in dict.fromkeys(suite for _, suite in places):
        _check_formats(request, suite)
    runner_count = len({runner for runner, _ in places})
    if runner_count > MAX_JOBS:
        raise InputError(f"{runner_count} runners are more than GitHub's {MAX_JOBS} jobs")
    most_shards = MAX_JOBS // runner_count if sharded else 1

    shards: dict[str, dict[int, list[Target]]] = defaultdict(lambda: defaultdict(list))
    for runner, suite in places:
        count = min(config.suites[suite].shards, most_shards)
        for index, target in enumerate(targets_of(config, suite)):
            shards[runner][index % count].append(target)
    total = sum(len(targets) for each in shards.values() for targets in each.values())
    return [
        Job(
            request=request,
            name=f"{runner} ({shard + 1} of {len(each)})" if len(each) > 1 else runner,
            runner=runner,
            targets=targets,
            share=1 / total,
        )
        for runner, each in shards.items()
        for shard, targets in each.items()
    ]


def targets_of(config: Config, suite: str) -> list[Target]:
    return [
        Target(suite, name, variant.label)
        for name, benchmark in config.suites[suite].benchmarks.items()
        for variant in benchmark.variants()
    ]


def _check_formats(request: Request, suite: str) -> None:
    """A mistyped name would otherwise come out only after both builds."""
    for name, benchmark in request.config.suites[suite].benchmarks.items():
        try:
            check_format(benchmark.format)
        except InputError as error:
            place = f"suites.{suite}.benchmarks.{name}.format"
            raise InputError(f"{request.config_path}: {place}: {error}") from None


def _check_known(kind: str, names: Collection[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise InputError(f"there is no {kind} {name!r}; {suggest(name, known)}")
