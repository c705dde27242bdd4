"""The sentences about the launches that explain a regression: first the GPU, then the host."""

from collections.abc import Sequence

from bot.compare.result import ComparedRow, Comparison
from bot.report.kernel_tables import KernelTables
from bot.report.why.host import of_host
from bot.report.why.kernels import KernelCode
from bot.report.why.timeline import TimelineSentences
from bot.report.why.words import Quoted, Words
from bot.text import clip
from bot.trace_results import Profile

#: How many benchmarks are explained. report.html has the others.
_MOST = 2


def of_traces(
    comparison: Comparison, regressed: Sequence[ComparedRow], tables: KernelTables, code: KernelCode
) -> list[Words]:
    """Empty where no benchmark that regressed was traced or profiled."""
    known = {(p.runner, p.suite, p.benchmark, p.variant): p for p in comparison.profiles}
    places = list(dict.fromkeys((row.key.runner, *row.target) for row in regressed))
    found = [known[place] for place in places if place in known]
    # Two traces given to `compare` are explained even without a confirmed regression.
    found = found or [each for each in comparison.profiles if each.timelines and not each.benchmark]
    told: dict[tuple[str | Quoted, ...], list[Words]] = {}
    blames_kernel = False
    for profile in found:
        gpu = TimelineSentences(profile, comparison.threshold, tables, code)
        if sentences := [*gpu.sentences(), *of_host(profile.host)]:
            alike = tuple(part for sentence in sentences for part in sentence)
            told.setdefault(alike, _about(profile, sentences) if places[1:] else sentences)
            blames_kernel |= gpu.blames_kernel
        if len(told) == _MOST:
            break
    sentences = [sentence for each in told.values() for sentence in each]
    if not (found and (sentences or found[0].problems)):
        return []
    return [*sentences, *([] if blames_kernel else code.untraced(1)), *_note(found[0])]


def _about(profile: Profile, sentences: list[Words]) -> list[Words]:
    (start, *rest), *others = sentences
    assert isinstance(start, str)
    if start.startswith("In a trace, "):
        lead: Words = ["In a trace of ", Quoted(profile.label), start.removeprefix("In a trace")]
    else:
        where = "In a trace of " if profile.timelines else "In "
        lead = [where, Quoted(profile.label), f", {start[0].lower()}{start[1:]}"]
    return [[*lead, *rest], *others]


def _note(profile: Profile) -> list[Words]:
    """Only the first problem is reported."""
    return [
        [f"There is no {what}: ", Quoted(clip(why, 300)), "."]
        for what, why in list(profile.problems.items())[:1]
    ]
