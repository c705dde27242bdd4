"""Why it is slower, in a few sentences. Each claims only what was measured."""

from collections.abc import Sequence

from bot.compare.result import ComparedRow, Comparison
from bot.report.kernel_tables import KernelTables
from bot.report.why.environment import of_environment
from bot.report.why.kernels import KernelCode
from bot.report.why.traces import of_traces
from bot.report.why.words import Quoted, Words, as_text, joined

__all__ = ["Quoted", "Words", "as_text", "why"]


def why(comparison: Comparison, regressed: Sequence[ComparedRow], tables: KernelTables) -> Words:
    """`regressed` has the worst first. Empty where nothing is known, or nothing is amiss."""
    code = KernelCode(comparison, regressed, tables)
    sentences = of_traces(comparison, regressed, tables, code) or code.untraced()
    return joined([*sentences, *of_environment(comparison, regressed)])
