"""Pairing the kernels that have no exact counterpart with their nearest, where that is clear."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from operator import itemgetter
from typing import NamedTuple

from bot.kernels.added_arguments import without_added_arguments
from bot.kernels.compiled import Compiled
from bot.kernels.names import Named

#: With more candidate pairs than this, only those with the nearest names are ranked.
MAX_CANDIDATE_PAIRS = 300 * 300
#: With more than this, the search is skipped.
_MAX_NAME_PAIRS = 3000 * 3000
_WORD = re.compile(r"[\w.+-]+|[*&]")

#: For a kernel's index on one side, the indexes of its nearest on the other.
_Candidates = dict[int, list[int]]


class _Traits(NamedTuple):
    content: object
    words: set[str]
    #: Sets of traits as bit masks, the most important first.
    masks: tuple[int, ...]


def nearest_pairs(
    base: Sequence[Named], head: Sequence[Named]
) -> Iterator[tuple[Compiled, Compiled]]:
    """The closest two pair first. A kernel with equally close candidates stays unpaired.

    But if it or an equal rival gets worse whichever is which, they are paired by rank.
    """
    if len(base) * len(head) > _MAX_NAME_PAIRS:
        return
    base, head = without_added_arguments(base, head)
    bits: dict[object, int] = {}
    olds, news = ([_traits(each, bits) for each in side] for side in (base, head))
    distances = sorted(
        (_distance(old, news[j]), i, j)
        for i, old in enumerate(olds)
        for j in _shortlist(old, news, MAX_CANDIDATE_PAIRS // len(olds))
    )
    done_base, done_head = set[int](), set[int]()
    for _, equal in groupby(distances, itemgetter(0)):
        free = [(i, j) for _, i, j in equal if i not in done_base and j not in done_head]
        of_base, of_head = (defaultdict[int, list[int]](list) for _ in range(2))
        for i, j in free:
            of_base[i].append(j)
            of_head[j].append(i)
        for rivals, tied in _ties(of_base, of_head):
            open_base = sorted(set(rivals) - done_base, key=lambda i: (_rank(base[i][0]), i))
            open_head = sorted(set(tied) - done_head, key=lambda j: (_rank(head[j][0]), j))
            # If base has more, take its best as removed, which is the kindest to head.
            for i, j in zip(open_base[-len(open_head) :], open_head, strict=False):
                old, new = base[i][0], head[j][0]
                all_spill_more = all(head[k][0].kernel.spills > old.kernel.spills for k in tied)
                if len(rivals) == len(tied) == 1 or all_spill_more or _fewer_waves(new, old):
                    done_base.add(i)
                    done_head.add(j)
                    yield old, new
        done_base.update(of_base)
        done_head.update(of_head)


def _ties(of_base: _Candidates, of_head: _Candidates) -> Iterator[tuple[list[int], list[int]]]:
    """Kernels of base and of head that are equally near, each group with all its candidates."""
    split, merged = (defaultdict[tuple[int, ...], list[int]](list) for _ in range(2))
    for i, own in of_base.items():
        if all(len(of_head[j]) <= len(own) for j in own):
            split[tuple(own)].append(i)
    for j, own in of_head.items():
        if any(len(of_base[i]) < len(own) for i in own):
            merged[tuple(own)].append(j)
    yield from ((rivals, list(tied)) for tied, rivals in split.items())
    yield from ((list(rivals), tied) for rivals, tied in merged.items())


def _shortlist(old: _Traits, news: Sequence[_Traits], most: int) -> Sequence[int]:
    """At most `most` candidates, by their names. Equally near ones are all in or all out."""
    if len(news) <= most:
        return range(len(news))
    name = old.masks[0]
    distances = [(name ^ new.masks[0]).bit_count() for new in news]
    too_far = sorted(distances)[most]
    return [j for j, distance in enumerate(distances) if distance < too_far]


def _distance(old: _Traits, new: _Traits) -> tuple[int, ...]:
    """Nearest of all is the same code under a name that only gained or only lost words."""
    name, *rest = ((a ^ b).bit_count() for a, b in zip(old.masks, new.masks, strict=True))
    other_code = old.content != new.content
    is_same = not other_code and (old.words <= new.words or new.words <= old.words)
    return not is_same, name, other_code, *rest


def _rank(compiled: Compiled) -> tuple[int, int]:
    return -(compiled.kernel.waves or 0), compiled.kernel.spills


def _fewer_waves(new: Compiled, old: Compiled) -> bool:
    return new.kernel.waves is not None and new.kernel.waves < (old.kernel.waves or 0)


def _traits(named: Named, bits: dict[object, int]) -> _Traits:
    each, name = named
    label, options = f"{name.function} {each.tiles}", (each.options or "").split(", ")
    levels: list[Sequence[object]] = [
        _words(label) + options,
        _words(f"{name.parameters} {each.arguments}"),
        each.body.split(),
        [each.kernel.target, each.kernel.file],
    ]
    masks = (sum(1 << bits.setdefault(t, len(bits)) for t in set(level)) for level in levels)
    return _Traits(each.content, {*_WORD.findall(label), *options}, tuple(masks))


def _words(text: str) -> list[object]:
    """Each word, and each two in a row: order counts, and one more argument shifts nothing."""
    words, seen = _WORD.findall(text), Counter[object]()
    traits: list[object] = []
    # The end is marked with the length, or `k<true>` would be nearest to `k<true, true>`.
    for each in (*words, *pairwise(["", *words, len(words)])):
        seen[each] += 1
        traits.append((each, seen[each]))
    return traits
