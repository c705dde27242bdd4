"""The hidden first lines by which the bot finds its acceptances and regression reports again.

The first line of such a post gives its kind. The second names what it is about.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass

#: A maintainer accepted the regressions of some suites.
ACCEPTED = "<!-- benchbot:accepted "
#: A regression on the default branch was reported.
REGRESSION = "<!-- benchbot:regression "

_SHORT = 12
_LINE = re.compile(r"[^\n]*\n<!-- suites=(\S*) commits=(\S*) -->")


@dataclass(frozen=True)
class About:
    suites: frozenset[str]
    commits: frozenset[str]

    @classmethod
    def of(cls, suites: Iterable[str], commits: Iterable[str]) -> "About":
        return cls(frozenset(suites), frozenset(commit[:_SHORT] for commit in commits))

    @classmethod
    def read(cls, body: str) -> "About":
        match = _LINE.match(body)
        return cls.of(match[1].split(","), match[2].split(",")) if match else cls.of((), ())

    @property
    def line(self) -> str:
        suites, commits = ",".join(sorted(self.suites)), ",".join(sorted(self.commits))
        return f"<!-- suites={suites} commits={commits} -->"

    def covers(self, suite: str) -> bool:
        """A post that names no suite is about them all."""
        return suite in self.suites or not self.suites
