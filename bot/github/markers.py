"""The hidden first lines by which the bot finds its acceptances and regression reports again.

The first line of such a post gives its kind. The second names what it is about.
"""

import hashlib
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from bot.results import RowKey

#: A maintainer accepted the regressions of some suites.
ACCEPTED = "<!-- benchbot:accepted "
#: A regression on the default branch was reported.
REGRESSION = "<!-- benchbot:regression "

_SHORT = 12
#: A post about more benchmarks than this stands for their whole suites.
_MOST_BENCHMARKS = 300
_LINE = re.compile(r"[^\n]*\n<!-- suites=(\S*) commits=(\S*)(?: benchmarks=(\S+))? -->")


@dataclass(frozen=True)
class About:
    suites: frozenset[str]
    commits: frozenset[str]
    #: Hashes. Without any, the post is about all of its suites' benchmarks.
    benchmarks: frozenset[str] = frozenset()

    @classmethod
    def of(cls, suites: Iterable[str], commits: Iterable[str]) -> "About":
        return cls(frozenset(suites), frozenset(commit[:_SHORT] for commit in commits))

    @classmethod
    def of_rows(cls, keys: Collection[RowKey], commits: Iterable[str]) -> "About":
        about, names = cls.of((key.suite for key in keys), commits), frozenset(map(_name, keys))
        return about if len(names) > _MOST_BENCHMARKS else replace(about, benchmarks=names)

    @classmethod
    def read(cls, body: str) -> "About":
        if not (match := _LINE.match(body)):
            return cls.of((), ())
        about = cls.of(match[1].split(","), match[2].split(","))
        return replace(about, benchmarks=frozenset(match[3].split(","))) if match[3] else about

    @property
    def line(self) -> str:
        suites, commits = ",".join(sorted(self.suites)), ",".join(sorted(self.commits))
        part = f" benchmarks={','.join(sorted(self.benchmarks))}" if self.benchmarks else ""
        return f"<!-- suites={suites} commits={commits}{part} -->"

    def covers(self, suite: str) -> bool:
        """A post that names no suite is about them all."""
        return suite in self.suites or not self.suites

    def covers_row(self, key: RowKey) -> bool:
        """By its benchmark, since noise can change which of that one's rows are called."""
        return self.covers(key.suite) and (_name(key) in self.benchmarks or not self.benchmarks)


def _name(key: RowKey) -> str:
    return hashlib.sha256(repr((key.suite, key.benchmark)).encode()).hexdigest()[:8]
