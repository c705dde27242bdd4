"""The `budgets:` section."""

from bot.config.fields import Percent, Several
from bot.config.rows import Selector


class Budget(Selector):
    """An absolute limit or expected value for the rows that it selects."""

    max: str | None = None
    min: str | None = None
    equals: str | None = None
    expect: Several[str] | None = None
    tolerance: Percent | None = None
