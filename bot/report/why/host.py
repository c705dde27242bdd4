"""The sentence about the host's function that lost the time."""

from bot.kernels.names import short_names, within
from bot.report.why.shares import share_text
from bot.report.why.words import Quoted, Words
from bot.text import clip
from bot.trace_results import HostCause, HostFunction, HostProfile


def of_host(host: HostProfile | None) -> list[Words]:
    if not host:
        return []
    lead, rest = _of_cause(host.cause)
    if host.case:
        return [["For ", Quoted(host.case), f", {lead[0].lower()}{lead[1:]}", *rest, "."]]
    return [[lead, *rest, "."]]


def _of_cause(cause: HostCause | None) -> tuple[str, Words]:
    """The plain start of the sentence, and the rest."""
    if not cause:
        return "No function of the host was seen to hold most of the lost time", []
    if cause.waits:
        return "The host spends the lost time waiting for the GPU", []
    lead = "The host lost the most time in "
    if cause.share is not None:
        lead = f"The host spends {share_text(cause.share)} of the lost time in "
    words = _placed(cause.function)
    if cause.caller:
        # Samples cannot tell a new call from one that was too quick to be seen.
        unseen = "" if cause.function.base else " not seen on base and"
        words += [f",{unseen} called from ", *_placed(cause.caller)]
    if cause.callee:
        words += [", most of it within ", _name(cause.callee)]
    return lead, words


def _placed(function: HostFunction) -> Words:
    return [_name(function), " (", Quoted(clip(function.place, 200)), ")"]


def _name(function: HostFunction) -> Quoted:
    return Quoted(within(short_names([function.name])[function.name], 200))
