"""Short names for rows, so that an acceptance covers the rows that it was given for and no others.

They are stored in a status's link. If a suite has too many, their benchmarks are named instead.
"""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import replace

from bot.compare import gate
from bot.compare.obstacles import unjudged_moves
from bot.compare.result import ComparedRow, Comparison
from bot.compare.with_history import UNCOMPARED
from bot.results import RowKey

MOST_ROWS = 100


def names_of_lost(comparison: Comparison, suite: str) -> tuple[str, ...]:
    rows = [row for row in comparison.rows if row.key.suite == suite]
    uncompared = (row for row in rows if row.verdict in UNCOMPARED)
    lost = [row for row in uncompared if row.verdict == "missing" or row.needs_comparing]
    return _few([_names(row.key) for row in (*lost, *unjudged_moves(rows))])


def names_of_seen(comparison: Comparison, suite: str) -> tuple[str, ...]:
    rows = (row for row in comparison.rows if row.key.suite == suite and _may_be_worse(row))
    return _few([_names(row.key, row.key.runner) for row in rows])


def _may_be_worse(row: ComparedRow) -> bool:
    """A row that is just within its threshold may be just past it when it is measured again."""
    return row.verdict not in ("unchanged", "improved") or (row.loss or 0) > row.threshold / 2


def covers_lost(names: Collection[str], comparison: Comparison, suite: str) -> bool:
    """Whether the suite has no other lost row that fails its gate."""
    rows = (row for row in comparison.rows if row.key.suite == suite)
    others = [row for row in rows if not is_named(row.key, names)]
    return not gate.blockers(replace(comparison, rows=others))[suite] & UNCOMPARED


def is_named(key: RowKey, names: Collection[str]) -> bool:
    return any(name in names for name in _names(key))


def was_seen(key: RowKey, names: Collection[str]) -> bool:
    return any(name in names for name in _names(key, key.runner))


def _few(names: Sequence[tuple[str, str]]) -> tuple[str, ...]:
    own = {row for row, _ in names}
    return tuple(sorted(own if len(own) <= MOST_ROWS else {benchmark for _, benchmark in names}))


def _names(key: RowKey, *runner: str) -> tuple[str, str]:
    """Hashes of the row and its benchmark. A row that is lost on one runner is lost on all."""
    return _digest(*runner, key.benchmark, key.name, key.metric), _digest(*runner, key.benchmark)


def _digest(*parts: str) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:8]
