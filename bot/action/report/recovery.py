"""Closing the issue of a regression once its rows are back where they were.

The issue's third hidden line has the level of each row before the step.
"""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from bot.action.context import ActionContext
from bot.blame.steps import Step
from bot.compare.result import ComparedRow
from bot.github.markers import REGRESSION
from bot.github.posts import Issues
from bot.results import RowKey, Run

#: If an issue has more rows than this, only the worst must recover to close it.
MOST_ROWS = 300

_LINE = re.compile(r"(?:[^\n]*\n){2}<!-- after=(\w+) levels=(\S+) -->")


def levels_line(rows: Sequence[ComparedRow], step: Step) -> str:
    """A level is the worst cost that counts as recovered. A rate's cost is its negative."""
    levels = []
    for row in rows[:MOST_ROWS]:
        cost = _cost(row.values[0] or 0.0, row.better)
        levels.append(f"{_name(row.key, row.unit)}:{cost + abs(cost) * row.threshold!r}")
    return f"<!-- after={step.commits[-1]} levels={','.join(levels)} -->"


def close_recovered(action: ActionContext, runs: Sequence[Run], sha: str) -> Iterator[str]:
    """Yields Markdown on each issue that it closes."""
    costs = {
        _name(key, row.unit): _cost(value, row.better)
        for run in runs
        for key, (row, value) in run.values().items()
    }
    issues = Issues(action.github)
    for issue in issues.find(REGRESSION, state="open"):
        match, recovered = _LINE.match(issue.body), False
        with suppress(KeyError, ValueError):  # a row was not measured, or the line was edited
            levels = (each.split(":") for each in match[2].split(",")) if match else ()
            recovered = all(costs[name] <= float(level) for name, level in levels)
        # The run of a commit before the step can end after the issue was opened.
        if match and recovered and match[1] != sha and action.github.is_ancestor(match[1], sha):
            issues.close(issue.number, "completed")
            yield f"The rows of #{issue.number} have recovered, so it is closed."


def _cost(value: float, better: str | None) -> float:
    return -value if better == "higher" else value


def _name(key: RowKey, unit: str) -> str:
    return hashlib.sha256(repr((*key, unit)).encode()).hexdigest()[:10]
