"""The `rows:` section, and the globs by which it and `budgets:` select rows."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Annotated

from pydantic import BeforeValidator

from bot.config.fields import Percent, Section, lower_case
from bot.results import Better, Machine, Place, RowKey


def glob_matches(glob: str, text: str) -> bool:
    """A name also matches itself, though it holds brackets that a glob would read as a set."""
    return glob == text or fnmatchcase(text, glob)


class Selector(Section):
    runner: str | None = None
    """A glob for the runner's name."""
    gpu: str | None = None
    """A glob for the GPU's model (`MI325X`) or gfx target (`gfx942`), in any letter case."""
    suite: str | None = None
    """A glob for the suite's name."""
    benchmark: str | None = None
    """A glob for the benchmark's name."""
    row: str | None = None
    """A glob for the row's name."""
    metric: str | None = None
    """A glob for the row's metric, in any letter case."""

    def selects(self, key: RowKey, machine: Machine) -> bool:
        return (
            (self.row is None or glob_matches(self.row, key.name))
            and (self.metric is None or glob_matches(self.metric.lower(), key.metric.lower()))
            and self.selects_place(key.place)
            and self.selects_machine(machine)
        )

    def selects_place(self, place: Place) -> bool:
        """Whether rows from there could be selected. A bare result file may be from any."""
        pairs = zip((self.runner, self.suite, self.benchmark), place, strict=True)
        return all(glob is None or not name or glob_matches(glob, name) for glob, name in pairs)

    def selects_machine(self, machine: Machine) -> bool:
        names = filter(None, (machine.gpu, machine.arch))
        return self.gpu is None or any(glob_matches(self.gpu.lower(), n.lower()) for n in names)


class RowRule(Selector):
    """Settings for the rows that it selects. Of two rules, the later one wins."""

    threshold: Percent | None = None
    """Overrides every other threshold."""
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


@dataclass(frozen=True, slots=True)
class RowSettings:
    """What the config says of one row. None leaves the choice to the format."""

    threshold: float
    better: Better | None = None
    unit: str | None = None
    exact: bool | None = None
    group: str | None = None
    ignore: bool = False

    def with_rules(self, rules: Iterable[RowRule], key: RowKey, machine: Machine) -> "RowSettings":
        settings = self
        for rule in rules:
            if rule.selects(key, machine):
                given = rule.model_fields_set - Selector.model_fields.keys()
                settings = replace(settings, **{name: getattr(rule, name) for name in given})
        return settings


#: Gives the settings of one benchmark's rows, by name and metric.
Lookup = Callable[[str, str], RowSettings]
