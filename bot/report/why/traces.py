"""The sentences about the launches that were traced after a regression."""

from collections.abc import Iterator, Sequence

from bot.compare.result import ComparedRow, Comparison
from bot.report.kernel_tables import KernelTables
from bot.report.why.kernels import KernelCode
from bot.report.why.words import Quoted, Words
from bot.text import clip, counted
from bot.trace_results import Profile, TracedKernel

#: The second kernel of a trace is named if it has this share of the lost time.
_RUNNER_UP = 0.2
#: The shares of a slowdown from which kernels explain it in part, and in the main.
_IN_PART, _IN_THE_MAIN = 0.1, 0.5


def of_traces(
    comparison: Comparison, regressed: Sequence[ComparedRow], tables: KernelTables, code: KernelCode
) -> list[Words]:
    """Empty where no benchmark that regressed was traced."""
    traces = {(p.runner, p.suite, p.benchmark, p.variant): p for p in comparison.profiles}
    places = list(dict.fromkeys((row.key.runner, *row.target) for row in regressed))
    found = [traces[place] for place in places if place in traces]
    if not found:
        return []
    profile = min(found, key=lambda each: bool(each.problem))
    if profile.problem:
        note: Words = ["There is no trace: ", Quoted(clip(profile.problem, 200)), "."]
        return [*code.untraced(1), note]
    return _traced(profile, comparison.threshold, tables, code, name_it=len(places) > 1)


def _traced(
    profile: Profile, least: float, tables: KernelTables, code: KernelCode, *, name_it: bool
) -> list[Words]:
    slower = [k for k in profile.kernels if k.lost > least * k.base.time and profile.lost]
    growth = profile.lost / profile.base_time if profile.base_time else 1.0
    slowdown = min(profile.slowdown, 1.0)
    place: Words = ["a trace of ", Quoted(profile.label)] if name_it else ["a trace"]
    if not slower or growth < min(_IN_PART * slowdown, least):
        return [
            ["In ", *place, ", the kernels took about as long or less."],
            *code.untraced(1),
        ]
    first, share = slower[0], _share(slower[0], profile)
    lead: Words = [*(["In ", *place, ", "] if name_it else []), f"{share} of the lost time"]
    if growth < _IN_THE_MAIN * slowdown:
        lead = ["In ", *place, f", kernels took only {growth:.1%} longer; {share} of that"]
    lead += [" is in ", Quoted(tables.short(first.name))]
    for second in slower[1:2]:
        if second.lost >= _RUNNER_UP * profile.lost:
            lead += [f", and {_share(second, profile)} in ", Quoted(tables.short(second.name))]
            return [
                [*lead, "."],
                *_of_kernel(first, profile, code, Quoted(tables.short(first.name))),
            ]
    return [[*lead, "."], *_of_kernel(first, profile, code, "It")]


def _of_kernel(
    traced: TracedKernel, profile: Profile, code: KernelCode, it: str | Quoted
) -> Iterator[Words]:
    if not traced.base.calls:
        yield [it, " is not launched on base."]
    elif traced.head.calls != traced.base.calls and not profile.per_call:
        calls = counted(traced.head.calls, "time")
        yield [it, f" is launched {calls}, against {traced.base.calls:,} on base."]
    yield from code.of_traced(traced, profile.runner, it)


def _share(kernel: TracedKernel, profile: Profile) -> str:
    share = min(kernel.lost / profile.lost, 1.0)
    return f"{share if share == 1 else min(share, 0.99):.0%}"
