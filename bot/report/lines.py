"""Turns a row, a failure or a budget into text. None of it is escaped yet."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf, isfinite, log1p

from bot.budgets.check import BudgetCheck
from bot.compare.result import Column, ComparedRow, Comparison
from bot.report.cases import KINDS, QUIET, Case, kind_of
from bot.report.failures import Incident
from bot.report.ratios import gain, percent, relative
from bot.results import Place
from bot.text import clip, counted
from bot.units import format_values

_BARS = "▁▂▃▄▅▆▇█"
_TREND_LENGTH = 12
_OWN_RULE = ("error", "similarity")
_WORDED = ("regressed", "suspect", "improved", "budgeted")
#: A case's line names this many of its other metrics.
_MOST_METRICS = 4
_MOST_LABELS = 3
_LABEL_LENGTH = 100
#: A metric is only named if its change is within this share, or the interval, of the lead's.
_REPEATS = 0.1


@dataclass(slots=True, eq=False)
class Line:
    """One line of a table."""

    kind: str
    name: str
    #: The metric, unless it is the time.
    metric: str
    #: As much of runner, suite and benchmark as this report needs to tell rows apart.
    place: str
    #: One entry a column; all share a prefix.
    values: Sequence[str] = ()
    #: One entry a column: an extra column's change, and the tool's own bounds.
    asides: Sequence[str] = ()
    #: The column with the best value, in a row that changed.
    best: int | None = None
    relative: str = ""
    change: str = ""
    #: `change` ends in its 95% interval.
    has_interval: bool = False
    reason: str = ""
    trend: str = ""
    #: The labels that changed, each as its name and its old and new text.
    relabelled: Sequence[tuple[str, str, str]] = ()
    #: How the case's other metrics changed, if they did.
    others: str = ""
    #: The tail of a failure's output, or the config lines that would fix a budget.
    more: str = ""

    @property
    def icon(self) -> str:
        return KINDS[self.kind].icon

    @property
    def label(self) -> str:
        name = f"{self.name} {self.metric}".strip()
        return f"{name} ({self.place})" if self.place else name

    @property
    def outcome(self) -> str:
        said = ": ".join(filter(None, (self.change, self.reason)))
        if not self.relabelled:
            return said
        labels = (f"{key} {old} → {new}" for key, old, new in self.relabelled)
        return "; ".join(filter(None, (said, *labels)))


class Describer:
    def __init__(self, comparison: Comparison) -> None:
        self._width = len(comparison.columns)
        self._candidate = comparison.candidate
        self._threshold = comparison.threshold
        places: set[tuple[str, ...]] = {row.key[:3] for row in comparison.rows}
        places.update(
            Place(each.runner, each.suite, each.benchmark) for each in comparison.failures
        )
        places.update(each.head.target.on(each.runner) for each in comparison.details)
        self._varies = [len(set(level)) > 1 for level in zip(*places, strict=True)] or [False] * 3

    def place(self, scope: Sequence[str], name: str = "") -> str:
        own = name.partition("/")[0].partition(" [")[0]
        parts = (part for part, varies in zip(scope, self._varies, strict=False) if varies)
        return " / ".join(part for part in parts if part and part != own)

    def row(self, row: ComparedRow) -> Line:
        kind = kind_of(row)
        line = self._named(kind, row.key, row.key.name)
        line.values, line.asides = self._cells(row)
        line.trend = sparkline(row.trend, row.threshold)
        if kind == "measured":
            return line
        line.relative, line.reason = relative(gain(row)), row.reason or ""
        line.change, line.relabelled = self._change(row, kind), self._relabelled([row])
        line.has_interval = bool(_interval(row.interval or (), ""))
        if row.verdict in ("regressed", "improved"):
            present = [value for value in row.values if value is not None]
            line.best = row.values.index((min if row.better == "lower" else max)(present))
        return line

    def case(self, case: Case) -> Line:
        line = self.row(case.row)
        # Don't mention a noisy metric when another one has a verdict.
        news = [row for row in case.others if kind_of(row) not in (*QUIET, "inconclusive")]
        repeats = [row.key.metric for row in news if _repeats(row, case.row)]
        phrases = [f"also {', '.join(repeats[:_MOST_METRICS])}"] if repeats else []
        different = [row for row in news if row.key.metric not in repeats]
        phrases += (
            f"{row.key.metric} {self._change(replace(row, interval=None), kind_of(row))}"
            for row in different[:_MOST_METRICS]
        )
        if unnamed := len(repeats[_MOST_METRICS:]) + len(different[_MOST_METRICS:]):
            phrases.append(counted(unnamed, "more metric"))
        line.others, line.relabelled = (
            "; ".join(phrases),
            self._relabelled([case.row, *case.others]),
        )
        return line

    def incident(self, incident: Incident) -> Line:
        line = self._named(
            "failed" if incident.on_head else "base_failed", incident.scope, incident.name
        )
        line.values = line.asides = [""] * self._width
        line.change, line.reason = incident.what, incident.failure.reason
        line.more = incident.failure.output
        if incident.rows and incident.is_case:
            line.values, line.asides = self._cells(incident.rows[0])
        elif incident.rows:
            line.change += f" ({counted(len(incident.rows), 'row')})"
        return line

    def budget(self, check: BudgetCheck) -> Line:
        key = check.key
        line = self._named(
            "held" if check.passed else "broken", key, key.name or key.benchmark or "*"
        )
        line.metric, line.more = key.metric, check.suggestion or ""
        line.change, line.reason = (
            check.summary,
            "" if check.reason == check.summary else check.reason or "",
        )
        return line

    def _relabelled(self, rows: Sequence[ComparedRow]) -> list[tuple[str, str, str]]:
        changes = dict.fromkeys(
            (clip(key, 40), *(clip(text, _LABEL_LENGTH) or "(none)" for text in texts))
            for row in rows
            if row.labels
            for key, texts in row.changed_labels(self._candidate).items()
        )
        return [(key, old, new) for key, old, new in changes][:_MOST_LABELS]

    def _named(self, kind: str, scope: Sequence[str], name: str) -> Line:
        return Line(kind, name, "" if scope[4] == "time" else scope[4], self.place(scope, name))

    def _cells(self, row: ComparedRow) -> tuple[list[str], list[str]]:
        width = self._width
        ends = [end for pair in row.bounds for end in pair or (None, None)]
        texts = format_values([*row.values, *ends], row.unit, binary=row.binary)
        asides = [""] * width
        for column in range(1, width):
            if column != self._candidate and row.values[column] is not None:
                asides[column] = _signed_change(row, column)
        for column, pair in enumerate(row.bounds):
            if pair:
                low, high = texts[width + 2 * column : width + 2 * column + 2]
                unit = "".join(texts[column].partition(" ")[1:])
                span = f"{low.removesuffix(unit)} to {high.removesuffix(unit)}"
                asides[column] = f"{asides[column]}, {span}".removeprefix(", ")
        return texts[:width], asides

    def _change(self, row: ComparedRow, kind: str) -> str:
        signed = _signed_change(row, self._candidate)
        if kind in ("new", "missing", "failed", "incomparable"):
            return kind
        has_ratio = gain(row) is not None or (row.quality and min(_sides(row, self._candidate)) > 0)
        if kind in _WORDED and row.change and has_ratio:
            text = _worded_change(row, row.change)
        else:
            text = signed + _interval(row.interval or (), "+")
        if kind == "budgeted":
            return f"{text}, left to its budget"
        if kind == "suspect":
            return f"probably {text}"
        if kind == "inconclusive":
            return f"{text}, inconclusive".removeprefix(", ")
        if row.threshold != self._threshold and row.better and row.quality not in _OWN_RULE:
            text += f", threshold {row.threshold * 100:g}%"
        return text


def change_heading(columns: Sequence[Column], lines: Sequence[Line], labels: Sequence[str]) -> str:
    if len(columns) == 1:
        return ""
    judged = next(i for i, column in enumerate(columns) if column.role == "candidate")
    heading = "Change" if len(columns) == 2 else f"Change of {labels[judged]}"
    return f"{heading} (95% interval)" if any(line.has_interval for line in lines) else heading


def _sides(row: ComparedRow, candidate: int) -> tuple[float, float]:
    return row.values[0] or 0, row.values[candidate] or 0


def _repeats(row: ComparedRow, leader: ComparedRow) -> bool:
    """Whether both changed alike, such as a time and the bandwidth computed from it."""
    own, led = row.loss, leader.loss
    if own is None or led is None or kind_of(row) != kind_of(leader):
        return False
    low, high = leader.interval or (0, 0)
    margin = (log1p(high) - log1p(low)) / 2 if -1 < low <= high else 0
    return abs(own - led) <= max(_REPEATS * abs(led), margin)


def _signed_change(row: ComparedRow, column: int) -> str:
    """A percentage, or the difference if the reference is zero or negative."""
    reference, value, change = row.values[0], row.values[column], row.changes[column]
    if reference is None or value is None:
        return ""
    if value == reference:
        return "same"
    if change is not None and reference > 0 and isfinite(change):
        return f"{percent(change, '+')}%"
    if not isfinite(value - reference):
        return ""
    difference = format_values([abs(value - reference)], row.unit, binary=row.binary)[0]
    return ("+" if value > reference else "−") + difference


def _worded_change(row: ComparedRow, change: float) -> str:
    """A percentage, or from twofold on a factor: "65.7% faster" would hide that it is 2.9×."""
    direction, sign = _direction(row, change > 0), 1 if change > 0 else -1
    ends = row.interval or ()
    if -0.5 < change < 1:
        return f"{percent(abs(change))}% {direction}{_interval([sign * end for end in ends], '')}"
    factor, *span = ((1 + each) ** sign if each > -1 else inf for each in (change, *ends))
    text = f"{_factor(factor)}× {direction}"
    if len(set(span)) > 1 and all(map(isfinite, span)):
        text += f" ({_factor(min(span))} to {_factor(max(span))})"
    return text


def _factor(ratio: float) -> str:
    return format(ratio, ".1f" if ratio < 100 else ",.0f" if ratio < 1e6 else ".1g")


def _direction(row: ComparedRow, rose: bool) -> str:
    if (row.unit, row.better) == ("s", "lower"):
        return "slower" if rose else "faster"
    if row.unit.endswith("/s") and row.better == "higher":
        return "faster" if rose else "slower"
    if row.unit == "B":
        return "larger" if rose else "smaller"
    return "higher" if rose else "lower"


def _interval(ends: Sequence[float], sign: str) -> str:
    if not ends or not all(map(isfinite, ends)) or ends[0] == ends[1]:
        return ""
    return f" ({percent(min(ends), sign)} to {percent(max(ends), sign)})"


def sparkline(values: Sequence[float], threshold: float) -> str:
    """The full height is at least four thresholds, so that noise looks as flat as it is."""
    if len(values) < 2:
        return ""
    values = values[-_TREND_LENGTH:]
    low, high = min(values), max(values)
    height = max(high - low, 4 * threshold * max(abs(low), abs(high))) or 1.0
    if not isfinite(height):
        return ""
    middle = low / 2 + high / 2
    steps = (int(((value - middle) / height + 0.5) * len(_BARS)) for value in values)
    return "".join(_BARS[max(0, min(step, len(_BARS) - 1))] for step in steps)
