"""What a piece of work must have to itself while others run beside it."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

#: The start of every name.
EVERYTHING = ""
FIXED_PORT = "a fixed port"


@dataclass(frozen=True)
class Claims:
    """A name covers all that start with it."""

    own: tuple[str, ...] = ()
    #: What it uses, and others may use too unless they own it.
    shared: tuple[str, ...] = ()

    def clash(self, other: "Claims") -> str | None:
        """The name that keeps the two from running at once."""
        for ours, theirs in (self.own, other.own + other.shared), (self.shared, other.own):
            for name in ours:
                if any(name.startswith(each) or each.startswith(name) for each in theirs):
                    return name
        return None


ALONE = Claims((EVERYTHING,))


def of_files(checkout: Path, globs: Iterable[str]) -> list[str]:
    """A glob claims every file that starts with what comes before its first wildcard."""
    paths = (os.path.normpath(checkout / each) for each in globs)
    return [re.split(r"[*?\[]", f"{path}/")[0] for path in paths]


def of_build(root: Path) -> str:
    """Launching there."""
    return f"launches in {root}/"
