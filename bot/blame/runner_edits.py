"""What a change does to the runner, where both sides are measured on head's."""

from bot.config import Config, Runner, parse_config
from bot.errors import InputError
from bot.git import CommitFiles, Repo
from bot.github.runner_changes import differing
from bot.job import Job

_OF_CONTAINERS = {"engine", "mounts", "options"}


def unapplied_edits(job: Job, repo: Repo) -> dict[str, str]:
    """By suite, why its result says nothing of the change. Being behind base is no change."""
    if job.base is None or not job.base.own_config:
        return {}
    fork = repo.ask("merge-base", job.base.commit, job.head.commit) or job.base.commit
    base, before = (_config_at(repo, each, job.config_path) for each in (job.base.commit, fork))
    if base is None:
        return {}
    heads, given, reasons = job.config.runners[job.runner], job.runner_of("base"), {}
    for suite in job.suites:
        edited = _departures(heads, before or base, job, suite) - _overridden(job)
        if keys := edited & _departures(given, base, job, suite):
            reasons[suite] = (
                f"the change to {', '.join(sorted(keys)).replace('_', '-')} of runner {job.runner} "
                "was not measured; only one runner's `env` and `image` can be"
            )
    return reasons


def _config_at(repo: Repo, commit: str, path: str) -> Config | None:
    data = repo.read(commit, path)
    try:
        return None if data is None else parse_config(data, path, CommitFiles(repo, commit))
    except InputError:
        return None


def _departures(runner: Runner, config: Config, job: Job, suite: str) -> set[str]:
    """The keys in which `runner` differs from what an earlier config gave the suite."""
    names = config.runners_of(suite) if suite in config.suites else []
    if job.runner in names:
        return set(differing(runner, config.runners[job.runner]))
    # The suite has moved. A known runner with other labels is another machine, and no edit.
    known = config.runners.get(job.runner)
    left = (config.runners[name] for name in names if name not in job.config.runners_of(suite))
    olds = (each for each in left if known is None or known.labels == each.labels)
    return min((set(differing(runner, each)) for each in olds), key=len, default=set())


def _overridden(job: Job) -> set[str]:
    """The keys that the command line replaces, or that base has no use for."""
    keys = {"image", "gpus", "vendor", "launcher"} if job.in_place else set()
    keys |= {"image"} if job.sides["base"].image else set()
    keys |= {"parallel"} if job.parallel else set()
    return keys if job.runner_of("base").image else keys | _OF_CONTAINERS
