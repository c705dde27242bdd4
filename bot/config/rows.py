"""The `rows:` section, and the globs by which it and `budgets:` select rows."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Annotated, Protocol

from pydantic import BeforeValidator, Field, model_validator

from bot.config.fields import Name, Percent, Quantity, Section, Several, lower_case
from bot.config.suite import FailOn, Gate
from bot.results import Better, Machine, Place, Quality, RowKey
from bot.units import parse_quantity


def glob_matches(glob: str, text: str) -> bool:
    """A name also matches itself, though it holds brackets that a glob would read as a set."""
    return glob == text or fnmatchcase(text, glob)


def row_matches(glob: str, text: str) -> bool:
    """Only `*` and `?` are wildcards, since tools write a case's parameters in brackets."""
    return fnmatchcase(text, glob.replace("[", "[[]"))


class Selector(Section):
    runner: str | None = None
    """A glob for the runner's name."""
    gpu: str | None = None
    """A glob for the GPU's model (`MI325X`) or gfx target (`gfx942`), in any letter case."""
    suite: str | None = None
    """A glob for the suite's name."""
    within: Several[Name] | None = None
    """The only suites that it holds for. In an included file, that file's suites."""
    benchmark: str | None = None
    """A glob for the benchmark's name."""
    row: str | None = None
    """A glob for the row's name."""
    metric: str | None = None
    """A glob for the row's metric, in any letter case."""

    def selects(self, key: RowKey, machine: Machine, aliases: Iterable[str] = ()) -> bool:
        return (
            (self.selects_name(key.name) or any(map(self.selects_name, aliases)))
            and (self.metric is None or row_matches(self.metric.lower(), key.metric.lower()))
            and self.selects_place(key.place)
            and self.selects_machine(machine)
        )

    def selects_name(self, name: str) -> bool:
        return self.row is None or row_matches(self.row, name)

    def selects_place(self, place: Place) -> bool:
        """Whether rows from there could be selected. A bare result file may be from any."""
        if self.within is not None and place.suite and place.suite not in self.within:
            return False
        pairs = zip((self.runner, self.suite, self.benchmark), place, strict=True)
        return all(glob is None or not name or glob_matches(glob, name) for glob, name in pairs)

    def selects_machine(self, machine: Machine) -> bool:
        names = machine.gpu_names
        return self.gpu is None or any(glob_matches(self.gpu.lower(), n.lower()) for n in names)


class RowRule(Selector):
    """Settings for the rows that it selects. Of two rules, the later one wins."""

    threshold: Percent | None = None
    """Overrides every other threshold."""
    fail_threshold: Percent | None = None
    """Overrides every other `fail-threshold`."""
    min_change: Quantity | None = None
    """A smaller difference, such as `2 us`, is never called. Rows in another unit ignore it."""
    fail_on: Gate | None = None
    """Overrides the suite's `fail-on`. With `[]` the row is shown, and never fails the gate."""
    rename: Annotated[str, Field(min_length=1)] | None = None
    """The row's name, on both sides and in stored runs. Its `*`s may repeat those of `row`."""
    better: Annotated[Better, BeforeValidator(lower_case)] | None = None
    """`lower` or `higher`."""
    unit: str | None = None
    """The unit of the number as the tool prints it."""
    exact: bool | None = None
    """The row has no noise, so one launch decides it."""
    group: str | None = None
    """The group that the report shows it in."""
    ignore: bool | None = None
    """Leave the row, and its failures, out."""

    @model_validator(mode="after")
    def _makes_sense(self) -> "RowRule":
        if self.rename and self.row is None:
            raise ValueError("`rename` needs a `row` to say which row gets the name")
        if self.min_change and parse_quantity(self.min_change)[0] < 0:
            raise ValueError("`min-change` is a size, and cannot be negative")
        return self

    def selects_name(self, name: str) -> bool:
        return name == self.rename or super().selects_name(name)

    def new_name(self, name: str) -> str | None:
        old, new = (self.row or "").split("*"), (self.rename or "").split("*")
        if len(old) != len(new) or len(old) == 1 or old == new:
            return self.rename
        found = re.fullmatch("(.*?)".join(map(re.escape, old)), name, re.DOTALL)
        if not found:
            return self.rename
        return "".join(part + rest for part, rest in zip(new, (*found.groups(), ""), strict=True))


@dataclass(frozen=True, slots=True)
class RowSettings:
    """What the config says of one row. None leaves the choice to the format."""

    threshold: float
    fail_threshold: float = 0.0
    min_change: str | None = None
    fail_on: list[FailOn] | None = None
    rename: str | None = None
    better: Better | None = None
    unit: str | None = None
    exact: bool | None = None
    group: str | None = None
    ignore: bool = False
    #: A rule has set its `threshold` or its `min-change`.
    has_own_limit: bool = False

    def for_quality(self, quality: Quality | None, *sides: float, exact: bool) -> "RowSettings":
        """For a row that says how right an answer is, and has about these values."""
        if self.has_own_limit:
            return self
        if quality == "similarity":
            return replace(self, threshold=min(self.threshold, _jitter(1 - max(sides))))
        if quality == "error" and not exact:
            return replace(self, min_change=repr(_jitter(min(sides))))
        return self

    def least_change(self, unit: str) -> float:
        """`min-change` for a row in this unit. As seconds, a bare 2 would hide any slowdown."""
        size, its_unit = parse_quantity(self.min_change) if self.min_change else (0.0, "")
        return size if its_unit == unit or (not its_unit and unit != "s") else 0.0

    def threshold_at(self, value: float, unit: str) -> float:
        """The threshold of a row that has about this value, raised to its `min-change`."""
        least = self.least_change(unit)
        return (
            max(self.threshold, min(least / abs(value), 1e6)) if least and value else self.threshold
        )

    def with_rule(self, rule: RowRule, name: str) -> "RowSettings":
        given = rule.model_fields_set - Selector.model_fields.keys()
        changes = {key: getattr(rule, key) for key in given}
        if rule.rename:
            changes["rename"] = rule.new_name(name)
        if given & {"threshold", "min_change"}:
            changes["has_own_limit"] = True
        return replace(self, **changes)


def _jitter(error: float) -> float:
    """Rounding and the order of a sum move a small error severalfold, and do no harm."""
    size = abs(error)
    return min(max(1.5 * size, min(9 * size, 0.01), 1e-5), 1e300) if size else 1e-3


class Lookup(Protocol):
    """Gives the settings of one benchmark's rows. A rule for one of a row's aliases holds too."""

    def __call__(self, name: str, metric: str, /, *aliases: str) -> RowSettings: ...
