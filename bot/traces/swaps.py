"""Kernels that take over the work of others, and so lose only what they take beyond those."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher

from bot.trace_results import KernelTime, TracedKernel

#: A kernel with less of the time than this is not worth naming as swapped.
_NOTABLE = 0.02
#: For finding which kernel a new one has replaced.
_MOST_CANDIDATES, _ALIKE = 20, 0.7
#: A share that leaves out only odds and ends.
NEARLY_ALL = 0.8
#: Kernels whose launches differ do not do the same work if one takes this many times as long.
_OTHER_WORK = 10
#: So many of the longest new kernels are each compared with as many that are gone.
_MOST_HEIRS = 10


def weigh_swaps(kernels: Sequence[TracedKernel], scale: float) -> tuple[str, str] | None:
    """A kernel that was retiled has a new name. It lost only what it takes beyond the old one."""
    new = [each for each in kernels if not each.base.calls]
    gone = [each for each in kernels if not each.head.calls]
    for each in (*new, *gone):
        each.lost = each.head.time - each.base.time * scale
    # Each heir comes first, so that an unrelated new kernel gets no part of what the old one took.
    pairs = list(_heirs(new, gone, scale))
    swaps = [_offset([heir], [old], kernels, scale) for heir, old in pairs]
    rest = _offset(new, [each for each in gone if each.lost], kernels, scale)
    if rest and not any(old.name == rest[0] for _, old in pairs):
        swaps.append(rest)
    weight = {each.name: (each.lost, each.head.time) for each in new}
    return max(filter(None, swaps), key=lambda swap: weight[swap[1]], default=None)


def _heirs(
    new: Sequence[TracedKernel], gone: Sequence[TracedKernel], scale: float
) -> Iterator[tuple[TracedKernel, TracedKernel]]:
    """New kernels, each with the one that is gone and most like it. The likest choose first."""
    new = sorted(new, key=lambda each: -each.head.time)[:_MOST_HEIRS]
    gone = sorted(gone, key=lambda each: -each.base.time)[:_MOST_HEIRS]
    pairs = [(_likeness(heir, old, scale), heir, old) for heir in new for old in gone]
    taken = set[str]()
    for likeness, heir, old in sorted(pairs, key=lambda each: -each[0]):
        if likeness >= _ALIKE and taken.isdisjoint((heir.name, old.name)):
            taken |= {heir.name, old.name}
            yield heir, old


def weigh_moves(kernels: Sequence[TracedKernel]) -> tuple[str, str] | None:
    """A library may give some shapes to another kernel, while one of the two runs on both sides.

    The kernel that takes the calls over lost only what it takes beyond what the other saves.
    """
    swaps = [_offset(takers, givers, kernels, 1) for takers, givers in _moves(kernels)]
    return next(filter(None, swaps), None)


def _moves(
    kernels: Sequence[TracedKernel],
) -> Iterator[tuple[list[TracedKernel], list[TracedKernel]]]:
    """Kernels that gained launches and time, with those that gave up as many launches."""
    by_gain = defaultdict(list)
    for each in kernels:
        if (gain := each.head.calls - each.base.calls) * each.lost > 0:
            by_gain[gain].append(each)
    for gain in [each for each in by_gain if each > 0 and -each in by_gain]:
        yield by_gain.pop(gain), by_gain.pop(-gain)
    # The calls of one kernel may also be spread over several.
    rest = [(gain, each) for gain, alike in by_gain.items() for each in alike]
    if not sum(gain for gain, _ in rest):
        yield [k for gain, k in rest if gain > 0], [k for gain, k in rest if gain < 0]


def _offset(
    takers: Sequence[TracedKernel],
    givers: Sequence[TracedKernel],
    kernels: Sequence[TracedKernel],
    scale: float,
) -> tuple[str, str] | None:
    """Set what `givers` save against what `takers` lose. Returns one that is gone, and its heir."""
    added, removed = sum(k.lost for k in takers), -sum(k.lost for k in givers)
    chosen = max(takers, key=lambda each: each.lost, default=None)
    for each in takers:
        each.lost *= _excess(added, removed)
    for each in givers:
        each.lost = 0.0 + each.lost * _excess(removed, added)
    gone = [each for each in givers if not each.head.calls]
    if not (chosen and gone):
        return None
    if max(added, removed) < _NOTABLE * total_time(k.head for k in kernels):
        return None
    replaced = _replaced_by(chosen, gone, scale)
    return (replaced.name, chosen.name) if replaced else None


def _replaced_by(
    chosen: TracedKernel, gone: Sequence[TracedKernel], scale: float
) -> TracedKernel | None:
    """Of those that are gone, the one that took nearly all their time, or the most like it.

    One commit may drop a kernel and add an unrelated one, so being gone is not enough.
    """
    gone = sorted(gone, key=lambda each: -each.base.time)[:_MOST_CANDIDATES]
    is_nearly_all = gone[0].base.time >= NEARLY_ALL * total_time(each.base for each in gone)
    if is_nearly_all and _may_do_work_of(chosen, gone[0], scale):
        return gone[0]
    best = max(gone, key=lambda each: _likeness(chosen, each, scale))
    return best if _likeness(chosen, best, scale) >= _ALIKE else None


def _may_do_work_of(new: TracedKernel, old: TracedKernel, scale: float) -> bool:
    less, more = sorted((new.head.time - new.base.time * scale, old.base.time * scale))
    return _is_as_often(new, old, scale) or more < _OTHER_WORK * less


def _is_as_often(new: TracedKernel, old: TracedKernel, scale: float) -> bool:
    """`new` gained as many launches as `old` had."""
    return math.isclose((old.base.calls + new.base.calls) * scale, new.head.calls, rel_tol=0.01)


def _likeness(new: TracedKernel, old: TracedKernel, scale: float) -> float:
    names = SequenceMatcher(None, old.name[:200], new.name[:200], autojunk=False)
    return names.ratio() + _is_as_often(new, old, scale) / 4


def total_time(times: Iterable[KernelTime]) -> float:
    return sum(each.time for each in times)


def _excess(ours: float, theirs: float) -> float:
    """The share of `ours` that is beyond `theirs`."""
    return 1 - theirs / ours if ours > theirs else 0.0
