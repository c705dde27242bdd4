"""What the reader should do now, in a sentence or two."""

from typing import NamedTuple

from bot.compare import gate
from bot.compare.gate import UNACCEPTABLE
from bot.report.headline import Tally
from bot.report.mending import mend
from bot.results import CUT_SHORT, Stop

#: By the kind that leads the headline: the advice, and the words that lead to the command.
_ADVICE = {
    "regressed": ("", "Reproduce with"),
    "suite": ("", "Reproduce with"),
    "kernel": ("", "Reproduce with"),
    "kernel ungated": ("To fail the check on this, add `kernel` to `fail-on`.", ""),
    "kernel gap": ("A kernel that got worse there would not show, so settle the warning.", ""),
    "failed": ("Fix what failed.", "Reproduce with"),
    "broken": ("Bring the value back within its budget, or change the budget.", ""),
    "suspect": (
        "A suspect is probably worse, but the rounds did not confirm it. "
        "A higher `rounds.overtime` or `rounds.max` gives it more.",
        "Measure it again with",
    ),
    "missing": ("", ""),
    "incomparable": ("A slowdown there would not show, so do what its reason says.", ""),
    "base_failed": ("Check what failed on base by hand: a slowdown there would not show.", ""),
    "inconclusive": (
        "Steady the launches, allow more rounds or widen the threshold. "
        "`benchbot calibrate` shows the noise of each row.",
        "",
    ),
    "moved": ("", ""),
    "undirected": ("Say which way is better, with `better` or `unit` in `rows:`.", ""),
    "doubted": ("Settle the warning before you trust this result.", ""),
}
_AFTER_A_CUT = {
    "deadline": "Raise `deadline`, or do less in one job with `shards` or `cache`.",
    "interrupt": "Run it again.",
}
_CONFIRM = "Confirm it with `benchbot run`, which measures both sides in turns."
_ACCEPT = "If it is worth it, comment `/benchmark accept REASON`."


class NextStep(NamedTuple):
    """Our own text before and after a command, which holds user text and must be escaped."""

    before: str
    command: str
    after: str


def next_step(tally: Tally, command: str, *, can_accept: bool) -> NextStep | None:
    """`command` measures the headline's results again. Returns None if there is nothing to do."""
    if not tally.concerns:
        return None
    concern = tally.concerns[0]
    advice, lead_in = _ADVICE[concern]
    if concern == "regressed" and tally.unconfirmed and not command:
        advice = _CONFIRM
    if concern == "failed" and (cut := _only_cut_short(tally)):
        advice, lead_in = _AFTER_A_CUT[cut], ""
    if concern in ("missing", "incomparable", "moved"):
        lead_in, command = mend(tally, concern)
    command = command if lead_in else ""
    before = f"{advice} {lead_in}".strip() if command else advice
    after = _ACCEPT if can_accept and gate.all_blockers(tally.comparison) - UNACCEPTABLE else ""
    return NextStep(before, command, after) if before or after else None


def _only_cut_short(tally: Tally) -> Stop | None:
    """What ended the run early, if nothing else failed."""
    reasons = {each.failure.reason for each in tally.incidents if each.on_head}
    return next((stop for stop, reason in CUT_SHORT.items() if reasons == {reason}), None)
