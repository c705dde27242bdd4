"""Where in a range two steps could cancel each other, by the suites' own `paths`."""

from collections.abc import Iterable, Mapping
from itertools import pairwise

from bot.blame.candidates import commits_between
from bot.config import Suite
from bot.config.touched import touched_by
from bot.git import Repo
from bot.github.clone import fetch_range, files_between
from bot.results import Target


def between_changes(
    repo: Repo, good: str, bad: str, targets: Iterable[Target], suites: Mapping[str, Suite]
) -> dict[str, list[Target]]:
    """Oldest first, each commit with the targets that it touches and a later one touches again.

    Only suites that would have been measured, had each commit been pushed alone.
    """
    watched = [t for t in targets if suites[t.suite].all_paths and "push" in suites[t.suite].when]
    if not watched or good == bad:
        return {}
    fetch_range(repo, good, bad)
    if not (commits := commits_between(repo, good, bad))[1:]:
        return {}
    found, later = {}, set[Target]()
    for parent, commit in reversed(list(pairwise([good, *commits]))):
        files, names = files_between(repo, parent, commit), {each.suite for each in watched}
        touched = {name: touched_by(files, name, suites[name]) for name in names}
        own = [
            target
            for target in watched
            if (by := touched[target.suite]).file
            if by.benchmarks is None or target.benchmark in by.benchmarks
        ]
        if again := [target for target in own if target in later]:
            found[commit] = again
        later.update(own)
    return dict(reversed(found.items()))
