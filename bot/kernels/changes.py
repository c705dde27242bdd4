"""Pairing two builds' kernels, and listing those that differ."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import get_args

from bot.kernel_results import KernelChange, KernelDiff, KernelStatus
from bot.kernels.code_object import Compiled
from bot.kernels.inventory import Inventory
from bot.kernels.names import stable_name
from bot.kernels.targets import chip_of

_Copies = list[Compiled]
_Pair = tuple[Compiled, Compiled]
_Key = Callable[[Compiled], Hashable]

#: Where a copy's counterpart is looked for, the nearest first.
_PLACES: tuple[_Key, ...] = (
    lambda each: (each.kernel.target, each.kernel.file, each.kernel.symbol),
    lambda each: (each.kernel.target, each.kernel.symbol),
    lambda each: each.kernel.target,
    lambda each: None,
)
_ORDER = {status: rank for rank, status in enumerate(get_args(KernelStatus))}


def compare_kernels(base: Inventory, head: Inventory) -> KernelDiff:
    diff = KernelDiff()
    names = {each.kernel.name for each in (*base.compiled, *head.compiled)}
    stable = {name: stable_name(name) for name in names}
    for before, after in _side_by_side(
        base.compiled, head.compiled, lambda c: (stable[c.kernel.name], chip_of(c.kernel.target))
    ):
        _compare_namesakes(before, after, diff)
    diff.changes = worst_first(diff.changes)
    return diff


def worst_first(changes: Iterable[KernelChange]) -> list[KernelChange]:
    def rank(change: KernelChange) -> tuple[object, ...]:
        kernel = change.kernel
        losses = [-each for each in change.losses]
        return _ORDER[change.status], losses, -kernel.vgpr_spills, kernel.name, kernel.target

    return sorted(changes, key=rank)


def _compare_namesakes(base: _Copies, head: _Copies, diff: KernelDiff) -> None:
    """All have one name and chip. They are copies from several files, or Triton's variants."""
    is_triton = any(each.options is not None for each in (*base, *head))
    pairs = _pair_variants(base, head) if is_triton else _pair_copies(base, head)
    differing: dict[Hashable, _Pair] = {}
    for old, new in pairs:
        if old.content != new.content:
            differing.setdefault((old.content, _identity(new)), (old, new))
    diff.changes += [KernelChange(old.kernel, new.kernel) for old, new in differing.values()]

    in_base, in_head = ({each.content for each in side} for side in (base, head))
    replaced = {old.content for old, _ in differing.values()}
    changed = {_identity(new) for _, new in differing.values()}
    for each in _distinct(head, _identity):
        if _identity(each) not in changed:
            if each.content in in_base:
                diff.same += 1
            else:
                diff.changes.append(KernelChange(None, each.kernel))
    gone = (each for each in base if each.content not in in_head and each.content not in replaced)
    diff.changes += [KernelChange(each.kernel, None) for each in _distinct(gone, _identity)]


def _pair_copies(base: _Copies, head: _Copies) -> Iterator[_Pair]:
    """A template recurs in every file that uses it, and unrelated static kernels share names."""
    for place in _PLACES:
        unplaced: tuple[_Copies, _Copies] = [], []
        for before, after in _side_by_side(base, head, place):
            if before and after:
                yield from _pair_in_one_place(before, after)
            else:
                unplaced[0].extend(before)
                unplaced[1].extend(after)
        base, head = unplaced
        if not (base and head):
            return


def _pair_in_one_place(base: _Copies, head: _Copies) -> Iterator[_Pair]:
    before, after = ({each.content: each for each in side} for side in (base, head))
    old = [each for content, each in before.items() if content not in after]
    new = [each for content, each in after.items() if content not in before]
    if len(old) == len(new):
        yield from zip(old, new, strict=True)  # the linker keeps the order of its inputs
    elif len(old) == 1 or (len(before) == 1 and len(base) >= len(head)):
        yield from (((old or base)[0], each) for each in new)


def _pair_variants(base: _Copies, head: _Copies) -> Iterator[_Pair]:
    """Two variants are alike if nothing else on either side has their options and shapes.

    Where every variant changed, the source did, and may have changed the shapes. Then it is enough
    that nothing else has their options.
    """
    base, head = (
        _distinct(side, lambda c: (c.options, c.shapes, c.content)) for side in (base, head)
    )
    yield from _only_ones(base, head, lambda each: (each.options, each.shapes))
    if {each.content for each in base}.isdisjoint(each.content for each in head):
        yield from _only_ones(base, head, lambda each: each.options)


def _only_ones(base: _Copies, head: _Copies, key: _Key) -> Iterator[_Pair]:
    for before, after in _side_by_side(base, head, key):
        if len(before) == len(after) == 1:
            yield before[0], after[0]


def _side_by_side(base: _Copies, head: _Copies, key: _Key) -> Iterable[tuple[_Copies, _Copies]]:
    groups: defaultdict[Hashable, tuple[_Copies, _Copies]] = defaultdict(lambda: ([], []))
    for side, copies in enumerate((base, head)):
        for each in copies:
            groups[key(each)][side].append(each)
    return groups.values()


def _identity(compiled: Compiled) -> Hashable:
    return compiled.kernel.symbol, compiled.kernel.target, compiled.options, compiled.content


def _distinct(copies: Iterable[Compiled], key: _Key) -> _Copies:
    first: dict[Hashable, Compiled] = {}
    for each in copies:
        first.setdefault(key(each), each)
    return list(first.values())


def merge_diffs(diffs: Iterable[KernelDiff]) -> KernelDiff:
    """One for a whole report. Suites, shards and runners that share a build have one diff."""
    merged, distinct = KernelDiff(), list[KernelDiff]()
    changes: dict[str, KernelChange] = {}
    for diff in diffs:
        if diff not in distinct:
            distinct.append(diff)
            merged.same += diff.same
            merged.left_out = dict(Counter(merged.left_out) + Counter(diff.left_out))
            changes |= {repr(each): each for each in diff.changes}
    merged.changes = worst_first(changes.values())
    return merged
