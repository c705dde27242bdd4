"""The `budgets:` section."""

from typing import Annotated, Literal

from pydantic import Field, model_validator

from bot.config.fields import Percent, Quantity, Several
from bot.config.rows import Selector, glob_matches
from bot.results import Machine
from bot.units import parse_quantity

LimitKind = Literal["max", "min", "equals", "expect"]


class Budget(Selector):
    """An absolute limit or expected value for the rows that it selects."""

    partition: str | None = None
    """A glob for the GPU's modes (`CPX`, `NPS4`, `CPX/NPS4`) or its MIG profile (`3g.20gb`)."""
    max: Quantity | None = None
    """The highest value that passes, such as `370 ms`. A bare number is in the base unit."""
    min: Quantity | None = None
    """The lowest value that passes."""
    equals: Quantity | None = None
    """The one value that passes."""
    expect: Annotated[Several[Quantity], Field(min_length=1)] | None = None
    """An expected value, or a list of which any one will do."""
    tolerance: Percent | None = None
    """How far the value may lie beyond a limit or beside an expected value. Default: 0%."""

    @model_validator(mode="after")
    def _can_be_met(self) -> "Budget":
        limits = self.limits()
        if not limits:
            raise ValueError("a budget needs `max`, `min`, `equals` or `expect`")
        if len(limits) > 1 and limits.keys() != {"max", "min"}:
            raise ValueError(f"{' and '.join(limits)} do not go together; only max and min do")
        units = {parse_quantity(text)[1] for texts in limits.values() for text in texts}
        if len(units) > 1:
            mixed = " and ".join(sorted(unit or "no unit" for unit in units))
            raise ValueError(f"the values mix {mixed}; give them all one kind of unit")
        if self.min and self.max and parse_quantity(self.min) > parse_quantity(self.max):
            raise ValueError(f"min ({self.min}) is above max ({self.max})")
        return self

    def limits(self) -> dict[LimitKind, list[str]]:
        """The values of each limit that is given. Only `expect` can have several."""
        single: dict[LimitKind, str | None] = {
            "max": self.max,
            "min": self.min,
            "equals": self.equals,
        }
        limits = {kind: [text] for kind, text in single.items() if text is not None}
        return {**limits, "expect": self.expect} if self.expect else limits

    def selects_machine(self, machine: Machine) -> bool:
        whole = (machine.partition or "").lower()
        names = whole, *whole.replace("/", " ").split()
        return super().selects_machine(machine) and (
            self.partition is None or any(glob_matches(self.partition.lower(), n) for n in names)
        )
