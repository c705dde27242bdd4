"""Where two traces differ: in which kernels, and whether in kernels, copies or idle time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from bot.trace_results import KernelTime, Profile, Timeline, Timelines, TracedKernel
from bot.traces.events import LONG_GAP
from bot.traces.numbered import without_new_numbers
from bot.traces.swaps import NEARLY_ALL, total_time, weigh_moves, weigh_swaps

if TYPE_CHECKING:  # reading needs numpy, which a report does not
    from bot.traces.trace import Trace

Part = Literal["kernels", "copies", "idle"]

#: A long gap is no pause if there are more than so many like it.
_MOST_PAUSES = 10
#: Idle time that grew this many times as much as the benchmark did is the tracer's overhead.
_BEYOND_BELIEF = 4
#: A kernel with this many calls is probably no set-up.
_IN_A_LOOP = 10
#: The share of the launches that must be of such kernels, with equal calls on both sides.
_STEADY_SHARE = 0.2
#: So many different kernels make a step of a model, and not a loop over one piece of work.
_A_STEP = 5
#: Two times that differ by less than this share may be the same fixed time.
_SAME_TIME = 0.05


def compare_traces(profile: Profile, base: "Trace", head: "Trace") -> Profile:
    """`profile`, with the kernels and the timelines of both traces."""
    base, head = without_new_numbers(base, head)
    absent, both = ("", KernelTime()), base.kernels | head.kernels
    kernels = [
        TracedKernel(name, base.kernels.get(key, absent)[1], head.kernels.get(key, absent)[1], 0.0)
        for key, (name, _) in both.items()
    ]
    shared = [each for each in kernels if each.base.calls and each.head.calls]
    shares = _shares_of_work(shared, base.timeline, head.timeline, profile.slowdown)
    for each, share in zip(shared, shares, strict=True):
        each.lost = round(each.head.time - each.base.time * share, 9)
    scale = _scale(shared, shares)
    per_call = any(share != 1 for share in shares)
    swapped = weigh_swaps(kernels, scale)
    if not per_call:
        moved = weigh_moves(kernels)
        swapped = swapped or moved
    alone = [head.alone.get(key, 0.0) for key in both]
    _discount_hidden(kernels, alone, head.timeline.kernels - base.timeline.kernels * scale)
    kernels.sort(key=lambda each: (-each.lost, -each.head.time, each.name))
    before, after = (timeline_beside(each, base, per_call=per_call) for each in (base, head))
    return replace(
        profile,
        kernels=kernels,
        lost=sum(max(each.lost, 0.0) for each in kernels),
        per_call=per_call,
        timelines=Timelines(before, after, scale),
        swapped=swapped,
    )


def _shares_of_work(
    shared: Sequence[TracedKernel], base: Timeline, head: Timeline, slowdown: float | None
) -> list[float]:
    """For each kernel, how much of base's work head was asked to do.

    A harness that runs each case for a fixed time calls a slower one less often. It may also
    choose more calls on head. Those are not blamed if the time per call explains the slowdown.
    """
    ratios = [each.head.calls / each.base.calls for each in shared]
    half = total_time(each.base for each in shared) / 2
    if total_time(k.base for k, ratio in zip(shared, ratios, strict=True) if ratio < 1) > half:
        shares = [min(ratio, 1) for ratio in ratios]
        scale = _scale(shared, shares)
        if not (_shows_loss(base, head, scale, slowdown) or _does_same_work(shared, base, head)):
            return shares
        return [1] * len(shared)
    more = total_time(k.base for k, ratio in zip(shared, ratios, strict=True) if ratio > 1)
    if slowdown and more > half:
        scale = _scale(shared, ratios)
        enough = scale * (1 + min(slowdown, 1) / 2)
        if head.kernels > base.kernels * enough or head.span > base.span * enough:
            return ratios
    return [1] * len(shared)


def _scale(shared: Sequence[TracedKernel], shares: Sequence[float]) -> float:
    """How much of base's whole time these shares of its kernels' work take."""
    due = sum(each.base.time * share for each, share in zip(shared, shares, strict=True))
    return due / whole if (whole := total_time(each.base for each in shared)) else 1.0


def _shows_loss(base: Timeline, head: Timeline, scale: float, slowdown: float | None) -> bool:
    """Head is slower as the totals stand, and `scale` would fit the measured slowdown less well.

    Scaling serves to show a loss that a fixed time hides. Here it would count the loss twice.
    """
    pairs = (head.kernels, base.kernels), (head.span, base.span)
    ratios = [now / before for now, before in pairs if now and before]
    grown = [each for each in ratios if each > 1 + _SAME_TIME]
    if not (grown and slowdown):
        return bool(grown)

    def misfit(ratio: float) -> float:
        return abs(math.log(ratio / (1 + slowdown)))

    return min(map(misfit, grown)) < min(misfit(each / scale) for each in ratios)


def _does_same_work(shared: Sequence[TracedKernel], base: Timeline, head: Timeline) -> bool:
    """Head calls its main kernels less often because its code changed, not because time ran out.

    It may batch the calls, or give some to another kernel. A fixed-time harness can show any one
    of these signs by chance, so two are needed.
    """
    steady = sum(k.base.calls for k in shared if k.head.calls == k.base.calls >= _IN_A_LOOP)
    signs = (
        steady >= _STEADY_SHARE * base.launches,
        head.launches >= base.launches,
        abs(head.span - base.span) > _SAME_TIME * base.span
        or head.kernels > (1 + _SAME_TIME) * base.kernels,
    )
    return sum(signs) >= 2


def _discount_hidden(kernels: Sequence[TracedKernel], alone: Sequence[float], grown: float) -> None:
    """A kernel that runs beside another can have delayed the GPU only by its time alone.

    That says nothing where the streams are so full that the time alone misses most of `grown`.
    """
    shown = [min(each.lost, round(own, 9)) for each, own in zip(kernels, alone, strict=True)]
    if sum(max(each, 0) for each in shown) > grown / 2 > 0:
        for each, lost in zip(kernels, shown, strict=True):
            each.lost = lost


def repeats_same_work(base: "Trace", head: "Trace") -> bool:
    """The launches of nearly all kernels differ by one factor, so at most the steps differ."""
    base, head = without_new_numbers(base, head)
    calls = [
        (time.calls, head.kernels[key][1].calls)
        for key, (_, time) in base.kernels.items()
        if key in head.kernels
    ]
    factor = head.timeline.launches / max(base.timeline.launches, 1)
    alike = [old for old, new in calls if math.isclose(old * factor, new, rel_tol=_SAME_TIME)]
    return len(alike) >= _A_STEP and sum(alike) >= NEARLY_ALL * base.timeline.launches


def timeline_beside(trace: "Trace", base: "Trace", *, per_call: bool = False) -> Timeline:
    """Leave out only as many long pauses as base has, so that a new pause counts as idle time.

    A gap between two steps is no pause. But where the harness chose the number of calls, what
    repeats is its timing loop, with set-up in between.
    """
    has_steps = not per_call and base.lone_gaps != base.gaps
    before, own = (each.lone_gaps if has_steps else each.gaps for each in (base, trace))
    recurring = base.gaps[_MOST_PAUSES] if base.gaps[_MOST_PAUSES:] else 0
    pauses = sum(gap >= max(LONG_GAP, 2 * recurring) for gap in before[:_MOST_PAUSES])
    paused = sum(own[:pauses])
    return replace(trace.timeline, idle=max(trace.timeline.idle - paused, 0.0), paused=paused)


@dataclass(frozen=True)
class Split:
    #: The seconds lost in each part that grew by more than the threshold.
    lost: dict[Part, float]
    #: The part that accounts for most of the measured loss.
    cause: Part | None
    #: Together, the parts account for most of it.
    accounts: bool

    @property
    def total(self) -> float:
        return sum(self.lost.values())

    @property
    def blames_gpu(self) -> bool:
        """Kernels and copies together hold most of the loss, so the host needs no profile."""
        return self.accounts and self.lost.get("idle", 0) < self.total / 2


def lost_in(timelines: Timelines) -> dict[Part, float]:
    base, head, scale = timelines.base, timelines.head, timelines.scale
    return {
        "kernels": head.kernels - base.kernels * scale,
        "copies": head.copies - base.copies * scale,
        "idle": head.idle - base.idle * scale,
    }


def split_loss(timelines: Timelines, slowdown: float | None, threshold: float) -> Split:
    """A benchmark may time its kernels alone, its work on the GPU, or everything.

    So kernels are compared with base's kernel time, copies with its busy time, and idle time with
    its whole span.
    """
    base = timelines.base
    seen: dict[Part, float] = {
        "kernels": base.kernels,
        "copies": base.kernels + base.copies,
        "idle": base.span,
    }
    lost = lost_in(timelines)
    growth = {part: lost[part] / max(seen[part] * timelines.scale, 1e-9) for part in lost}
    needed = (slowdown or 0) / 2
    lost = {part: lost[part] for part in lost if growth[part] > min(threshold, needed or threshold)}
    if slowdown is None and timelines.head.span <= base.span * timelines.scale * (1 + threshold):
        # With no rounds, only the timeline can show a loss. Without one, idle time or copies
        # have only taken the place of what got faster.
        lost = {part: lost[part] for part in lost if part == "kernels"}
    if slowdown and any(growth[part] >= needed for part in lost.keys() - {"idle"}):
        # A whole process is idle while it starts, for a time that varies from launch to launch.
        alone = max(growth["kernels"], growth["copies"]) >= 1.5 * needed
        if growth["idle"] > _BEYOND_BELIEF * slowdown or (alone and growth["idle"] < needed):
            lost.pop("idle", None)
    most = (p for p in lost if lost[p] > sum(lost.values()) / 2 and growth[p] >= needed)
    cause = next(most, None)
    together = bool(lost) and sum(lost.values()) >= needed * base.span * timelines.scale
    return Split(lost, cause, bool(cause) or together)
