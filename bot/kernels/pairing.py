"""Which of head's kernels is which of base's."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from bot.kernels.compiled import Compiled
from bot.kernels.names import Named, region_of, signature, stable_name, without_lambda_numbers
from bot.kernels.nearest import nearest_pairs
from bot.kernels.renames import renamed
from bot.kernels.same_launch import at_same_size, on_same_chip
from bot.kernels.targets import chip_of, runs_on

Copies = list[Compiled]
Key = Callable[[Compiled], Hashable]

_OPENMP = "__omp_offloading"
#: Keys for matching a copy with its counterpart, the strictest first.
_PLACES: tuple[Key, ...] = (
    lambda each: (each.kernel.target, each.kernel.file, each.kernel.symbol),
    lambda each: (each.kernel.target, each.kernel.symbol),
    # The symbol of a kernel in an anonymous namespace may differ with the build's folder.
    lambda each: (each.kernel.target, each.kernel.file),
    lambda each: each.kernel.target,
    lambda each: None,
)


class Pair(NamedTuple):
    base: Compiled
    head: Compiled
    inexact: bool = False


@dataclass
class Pairing:
    same: int = 0
    #: Only the pairs that differ.
    pairs: list[Pair] = field(default_factory=list)
    new: Copies = field(default_factory=list)
    gone: Copies = field(default_factory=list)


def pair_kernels(base: Copies, head: Copies) -> Pairing:
    """By name and chip. What is left pairs without its arguments, then with its nearest variant."""
    pairing, stable, named = Pairing(), cache(stable_name), cache(signature)
    namesakes = side_by_side(base, head, lambda c: (stable(c.kernel.name), chip(c)))
    for before, after in [*_renumbered(namesakes), *_moved_regions(namesakes), *namesakes]:
        _pair_namesakes(before, after, pairing)
    chips = set(map(chip, (*pairing.gone, *pairing.new)))
    served_by = {c: min((t for t in chips - {c} if runs_on(t, c)), default=c) for c in chips}
    keys: tuple[Key, ...] = (
        lambda each: (named(each.kernel.name).function, chip(each)),
        lambda each: (named(each.kernel.name).family, chip(each)),
        # A generic target may replace a specific one, or the other way round.
        lambda each: (stable(each.kernel.name), served_by[chip(each)]),
    )

    def left(key: Key) -> Iterator[list[list[Named]]]:
        for sides in filter(all, side_by_side(pairing.gone, pairing.new, key)):
            yield [[(each, named(each.kernel.name)) for each in side] for side in sides]

    for key in keys:
        _take(pairing, [pair for sides in left(key) for pair in nearest_pairs(*sides)])
    renames = (each for sides in left(chip) for each in renamed(*sides))
    _take(pairing, [pair for sides in renames for pair in nearest_pairs(*sides)])
    resized = [Pair(*at_same_size(*on_same_chip(a, b)), inexact) for a, b, inexact in pairing.pairs]
    pairing.pairs = [each for each in resized if each.base.content != each.head.content]
    pairing.same += len(resized) - len(pairing.pairs)
    return pairing


def chip(compiled: Compiled) -> str:
    return chip_of(compiled.kernel.target)


def _renumbered(namesakes: Iterable[tuple[Copies, Copies]]) -> Iterator[tuple[Copies, Copies]]:
    """Moves out of `namesakes` the kernels that differ only in a lambda's number or a line."""

    def key(copies: Copies) -> Hashable:
        name = stable_name(copies[0].kernel.name)
        region = region_of(name)
        return region[0] if region else without_lambda_numbers(name), _contents(copies)

    for olds, news in _differing(namesakes, ("lambda", _OPENMP), key):
        yield from _moved_out(olds, news)


def _moved_regions(namesakes: Iterable[tuple[Copies, Copies]]) -> Iterator[tuple[Copies, Copies]]:
    """Moves out a function's changed OpenMP regions, in order, if both sides have as many."""

    def place(copies: Copies) -> tuple[str, int]:
        name = stable_name(copies[0].kernel.name)
        return region_of(name) or (name, 0)

    for olds, news in _differing(namesakes, (_OPENMP,), lambda copies: place(copies)[0]):
        if len(olds) == len(news):
            yield from _moved_out(sorted(olds, key=place), sorted(news, key=place))


def _differing(
    namesakes: Iterable[tuple[Copies, Copies]],
    marks: tuple[str, ...],
    key: Callable[[Copies], Hashable],
) -> Iterable[tuple[list[Copies], list[Copies]]]:
    """The kernels with one of `marks` in their name that are not the same, by `key` and chip."""
    groups: defaultdict[Hashable, tuple[list[Copies], list[Copies]]] = defaultdict(lambda: ([], []))
    for base, head in filter(any, namesakes):
        name = (base or head)[0].kernel.name
        if any(mark in name for mark in marks) and _contents(base) != _contents(head):
            for side, copies in enumerate((base, head)):
                if copies:
                    groups[key(copies), chip(copies[0])][side].append(copies)
    return groups.values()


def _contents(copies: Copies) -> Hashable:
    return frozenset(each.content for each in copies)


def _moved_out(olds: list[Copies], news: list[Copies]) -> Iterator[tuple[Copies, Copies]]:
    for before, after in zip(olds, news, strict=False):
        yield before.copy(), after.copy()
        before.clear()
        after.clear()


def _take(pairing: Pairing, found: list[tuple[Compiled, Compiled]]) -> None:
    differing = [Pair(old, new, inexact=True) for old, new in found if old.content != new.content]
    pairing.pairs += differing
    pairing.same += len(found) - len(differing)
    olds, news = {id(old) for old, _ in found}, {id(new) for _, new in found}
    pairing.gone = [each for each in pairing.gone if id(each) not in olds]
    pairing.new = [each for each in pairing.new if id(each) not in news]


def _pair_namesakes(base: Copies, head: Copies, pairing: Pairing) -> None:
    """All have one name and chip. They are copies from several files, or Triton's variants."""
    is_triton = any(each.options is not None for each in (*base, *head))
    pairs = _pair_variants(base, head) if is_triton else _pair_copies(base, head)
    differing: dict[Hashable, Pair] = {}
    for old, new in pairs:
        if old.content != new.content:
            differing.setdefault((old.content, _identity(new)), Pair(old, new))
    pairing.pairs += differing.values()

    in_base, in_head = ({each.content for each in side} for side in (base, head))
    replaced = {pair.base.content for pair in differing.values()}
    changed = {_identity(pair.head) for pair in differing.values()}
    for each in _distinct(head, _identity):
        if _identity(each) not in changed:
            if each.content in in_base:
                pairing.same += 1
            else:
                pairing.new.append(each)
    gone = (each for each in base if each.content not in in_head and each.content not in replaced)
    pairing.gone += _distinct(gone, _identity)


def _pair_copies(base: Copies, head: Copies) -> Iterator[tuple[Compiled, Compiled]]:
    """A template recurs in every file that uses it, and unrelated static kernels share names."""
    for place in _PLACES:
        unplaced: tuple[Copies, Copies] = [], []
        for before, after in side_by_side(base, head, place):
            if before and after:
                yield from _pair_in_one_place(before, after)
            else:
                unplaced[0].extend(before)
                unplaced[1].extend(after)
        base, head = unplaced
        if not (base and head):
            return


def _pair_in_one_place(base: Copies, head: Copies) -> Iterator[tuple[Compiled, Compiled]]:
    before, after = ({each.content: each for each in side} for side in (base, head))
    old = [each for content, each in before.items() if content not in after]
    new = [each for content, each in after.items() if content not in before]
    if old and not new and len(base) == len(head):
        yield from zip(base, head, strict=True)  # a copy became like another one
    elif len(old) == len(new):
        yield from zip(old, new, strict=True)  # the linker keeps the order of its inputs
    elif len(old) == 1 or (len(before) == 1 and len(base) >= len(head)):
        yield from (((old or base)[0], each) for each in new)


def _pair_variants(base: Copies, head: Copies) -> Iterator[tuple[Compiled, Compiled]]:
    """Pair two variants if no other on either side has the same options, tiles and types."""

    def variant(each: Compiled) -> Hashable:
        return each.options, each.tiles, each.arguments

    base, head = (_distinct(side, lambda c: (variant(c), c.content)) for side in (base, head))
    for before, after in side_by_side(base, head, variant):
        if len(before) == len(after) == 1:
            yield before[0], after[0]


def side_by_side(base: Copies, head: Copies, key: Key) -> Iterable[tuple[Copies, Copies]]:
    groups: defaultdict[Hashable, tuple[Copies, Copies]] = defaultdict(lambda: ([], []))
    for side, copies in enumerate((base, head)):
        for each in copies:
            groups[key(each)][side].append(each)
    return groups.values()


def _identity(compiled: Compiled) -> Hashable:
    return compiled.kernel.symbol, compiled.kernel.target, compiled.options, compiled.content


def _distinct(copies: Iterable[Compiled], key: Key) -> Copies:
    first: dict[Hashable, Compiled] = {}
    for each in copies:
        first.setdefault(key(each), each)
    return list(first.values())
