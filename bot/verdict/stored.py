"""Verdicts on values that were not measured side by side."""

from collections.abc import Sequence

from bot.verdict.exact import judge_exact
from bot.verdict.judgement import Judgement, Observed


def judge_observed(rows: Sequence[Observed]) -> list[Judgement]:
    """Judge all rows of one report."""
    return [judge_exact(row.reference, row.value, row.better, row.threshold) for row in rows]
