"""A benchmark's `matrix`, and the variants that it stands for."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Annotated

from pydantic import Discriminator, Field, Tag

from bot.config.fields import Env, Section, Several, Text, Variable

MAX_VARIANTS = 1000


class Files(Section):
    """Values of a matrix variable that are known only after the build."""

    files: Annotated[Several[Text], Field(min_length=1)]
    """Globs for files, from the root of the side's checkout. Each file's path is one value."""


Values = Annotated[
    Annotated[Several[Text], Field(min_length=1), Tag("[values]")]
    | Annotated[Files, Tag("[files]")],
    Discriminator(lambda value: "[files]" if isinstance(value, dict | Files) else "[values]"),
]
Matrix = dict[Variable, Values] | list[Env]


@dataclass(frozen=True)
class Variant:
    """One combination of a benchmark's matrix."""

    label: str = ""
    env: dict[str, str] = field(default_factory=dict)
    #: For the parts of the label that a row's name may tell by itself: the part's own value, and
    #: the values that other variants have there. None for a part that is always added.
    parts: dict[str, tuple[str, frozenset[str]] | None] = field(default_factory=dict)

    def extends(self, other: "Variant") -> bool:
        """It has all of the other's values, as after the matrix has gained a variable."""
        given = {name: value for name, value in other.env.items() if name != "name"}
        return self.label == other.label or (
            given.items() <= self.env.items() and bool(given or not other.env)
        )

    def qualify(self, name: str) -> str:
        """A row's name, plus the parts of the label that it does not already tell.

        A part is left out only if the name holds this variant's value and no other variant's,
        so two variants never give one name.
        """
        untold = [
            part for part, values in self.parts.items() if not (values and _tells(name, *values))
        ]
        return f"{name} [{' '.join(untold)}]" if untold else name


def _tells(name: str, own: str, others: frozenset[str]) -> bool:
    return _holds(name, own) and not any(_holds(name, other) for other in others)


def _holds(name: str, value: str) -> bool:
    return value in name and bool(re.search(rf"(?<![^\W_]){re.escape(value)}(?![^\W_])", name))


def file_globs(matrix: Matrix) -> dict[str, list[str]]:
    """The variables whose values are files, each with its globs."""
    entries = matrix.items() if isinstance(matrix, dict) else ()
    return {name: values.files for name, values in entries if isinstance(values, Files)}


def varying(matrix: Matrix) -> list[str]:
    """The variables that have several values, or may have."""
    if isinstance(matrix, dict):
        return [name for name, each in matrix.items() if isinstance(each, Files) or each[1:]]
    names = dict.fromkeys(name for each in matrix for name in each if name != "name")
    return [name for name in names if len({each.get(name) for each in matrix}) > 1]


def variants_of(matrix: Matrix, found: Mapping[str, Sequence[str]]) -> list[Variant]:
    """`found` has the paths for each of `file_globs`. Raises ValueError past `MAX_VARIANTS`.

    In a list of combinations, `name` stands for the rest in reports. A path is always added to a
    row's name, so that a new program renames no row of another.
    """
    if isinstance(matrix, list):
        _check_count(len(matrix))
        combinations = matrix or [{}]
        shown = [{"": each["name"]} if "name" in each else each for each in combinations]
    else:
        axes = [found[name] if isinstance(each, Files) else each for name, each in matrix.items()]
        _check_count(math.prod(map(len, axes)))
        shown = combinations = [dict(zip(matrix, each, strict=True)) for each in product(*axes)]
    keys = {key for each in shown for key in each}
    choices = {key: frozenset(each[key] for each in shown if key in each) for key in keys}
    variants = []
    for env, told in zip(combinations, shown, strict=True):
        parts = {
            f"{key}={value}" if key else value: (
                None if key in found else (value, choices[key] - {value})
            )
            for key, value in told.items()
        }
        variants.append(Variant(" ".join(parts), env, parts))
    return variants


def _check_count(count: int) -> None:
    if count > MAX_VARIANTS:
        raise ValueError(f"the matrix has {count} combinations; the limit is {MAX_VARIANTS}")
