"""Resources that a task needs exclusive or shared use of while other tasks run."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

#: A prefix of every name, so it clashes with any claim.
EVERYTHING = ""
FIXED_PORT = "a fixed port"


@dataclass(frozen=True)
class Claims:
    """Names match by prefix, so a folder covers its files. `own` is exclusive."""

    own: tuple[str, ...] = ()
    #: These clash only with another task's `own`.
    shared: tuple[str, ...] = ()

    def clash(self, other: "Claims") -> str | None:
        """The name that keeps the two from running at once."""
        for ours, theirs in (self.own, other.own + other.shared), (self.shared, other.own):
            for name in ours:
                if any(name.startswith(each) or each.startswith(name) for each in theirs):
                    return name
        return None


ALONE = Claims((EVERYTHING,))


def start_order(tasks: Sequence[tuple[Claims, float]]) -> list[int]:
    """The indices of tasks with these claims and seconds, longest first.

    Two that clash keep their order, since the first may write a file for the second.
    """
    urgency: dict[int, float] = {}
    later: dict[Claims, float] = {}
    for index, (own, seconds) in reversed(list(enumerate(tasks))):
        waiting = (most for each, most in later.items() if own.clash(each) is not None)
        urgency[index] = max([seconds, *waiting])
        later[own] = max(urgency[index], later.get(own, 0))
    return sorted(range(len(tasks)), key=lambda index: -urgency[index])


def of_files(checkout: Path, globs: Iterable[str]) -> list[str]:
    """A glob claims every file that starts with what comes before its first wildcard."""
    paths = (os.path.normpath(checkout / each) for each in globs)
    return [re.split(r"[*?\[]", f"{path}/")[0] for path in paths]


def of_build(root: Path) -> str:
    """The claim for launching in this build's folder."""
    return f"launches in {root}/"
