"""Groups failures so that each is reported once, with the rows that it affected."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from bot.compare.result import ComparedRow, Comparison
from bot.results import Failure, Target

#: Runner, suite, benchmark, name and metric. A wider failure leaves the last ones empty.
Scope = tuple[str, ...]


@dataclass(slots=True)
class Incident:
    scope: Scope
    failure: Failure
    #: Whether the candidate failed. If not, only the columns in `others` did.
    on_head: bool
    #: The name in `scope` is that of one combination of a matrix, all of which failed.
    is_variant: bool = False
    others: list[str] = field(default_factory=list)
    rows: list[ComparedRow] = field(default_factory=list)

    @property
    def is_case(self) -> bool:
        return bool(self.scope[3]) and not self.is_variant

    @property
    def name(self) -> str:
        runner, suite, benchmark, name, _ = self.scope
        if self.is_variant:
            return Target(suite, benchmark, name).title
        return name or benchmark or suite or runner or "all results"

    @property
    def hidden_rows(self) -> list[ComparedRow]:
        """The rows whose values don't fit on the failure's single line."""
        return self.rows[1:] if self.is_case else self.rows

    @property
    def what(self) -> str:
        others = ", ".join(self.others)
        if self.on_head:
            return f"failed, as on {others}" if others else "failed"
        return f"failed on {others} only"


def incidents_of(comparison: Comparison, failed_rows: Sequence[ComparedRow]) -> list[Incident]:
    """The candidate's failures first. The same failure in several columns counts once."""
    incidents = []
    known: dict[Scope, Incident] = {}
    variants = {
        (each.runner, *each.head.target) for each in comparison.details if each.head.variant
    }
    for each in sorted(comparison.failures, key=lambda each: each.column.role != "candidate"):
        failure, on_head = each.failure, each.column.role == "candidate"
        scope = (each.runner, each.suite, each.benchmark, failure.name or "", failure.metric or "")
        incident = None if on_head else _covering(scope, known)
        if incident is None or not (incident.on_head or incident.failure.reason == failure.reason):
            incident = Incident(scope, failure, on_head, scope[:4] in variants)
            incidents.append(incident)
            known.setdefault(scope, incident)
        if not on_head and each.column.label not in incident.others:
            incident.others.append(each.column.label)
    for row in failed_rows:
        variant = known.get((*row.key.place, row.variant, "")) if row.variant else None
        if incident := _covering(row.key, known, variant):
            incident.rows.append(row)
        else:
            incidents.append(Incident(row.key, Failure(None, row.reason or ""), True, rows=[row]))
    return sorted(incidents, key=lambda incident: not incident.on_head)


def _covering(
    scope: Scope, known: dict[Scope, Incident], *also: Incident | None
) -> Incident | None:
    found = filter(None, (*map(known.get, _widening(scope)), *also))
    return max(found, key=lambda incident: incident.on_head, default=None)


def _widening(scope: Scope) -> Iterator[Scope]:
    for kept in range(5, 0, -1):
        yield scope[:kept] + ("",) * (5 - kept)
