"""Pairing the kernels that have no exact counterpart with their nearest, where that is clear."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from operator import itemgetter

from bot.kernels.compiled import Compiled
from bot.kernels.names import Signature

#: With more candidate pairs than this, the search is skipped.
MAX_CANDIDATE_PAIRS = 300 * 300
_WORD = re.compile(r"[\w.+-]+|[*&]")

Named = tuple[Compiled, Signature]


def nearest_pairs(
    base: Sequence[Named], head: Sequence[Named]
) -> Iterator[tuple[Compiled, Compiled]]:
    """The closest two pair first. A kernel with equally close candidates stays unpaired.

    But if it or an equal rival loses occupancy whichever is which, they are paired by rank.
    """
    if len(base) * len(head) > MAX_CANDIDATE_PAIRS:
        return
    bits: dict[object, int] = {}
    olds, news = ([_traits(each, bits) for each in side] for side in (base, head))
    distances = sorted(
        (tuple((a ^ b).bit_count() for a, b in zip(old, new, strict=True)), i, j)
        for i, old in enumerate(olds)
        for j, new in enumerate(news)
    )
    done_base, done_head = set[int](), set[int]()
    for _, equal in groupby(distances, itemgetter(0)):
        free = [(i, j) for _, i, j in equal if i not in done_base and j not in done_head]
        of_base, of_head = defaultdict[int, list[int]](list), Counter(j for _, j in free)
        for i, j in free:
            of_base[i].append(j)
        rivals = defaultdict[tuple[int, ...], list[Compiled]](list)
        for i, own in of_base.items():
            # With more rivals than candidates, this kernel may just have been removed.
            if all(of_head[j] <= len(own) for j in own):
                rivals[tuple(own)].append(base[i][0])
        for tied, kernels in rivals.items():
            left = sorted((j for j in tied if j not in done_head), key=lambda j: _rank(head[j][0]))
            for old, j in zip(sorted(kernels, key=_rank), left, strict=False):
                if len(tied) == 1 or _fewer_waves(head[j][0], old):
                    done_head.add(j)
                    yield old, head[j][0]
        done_base.update(of_base)
        done_head.update(of_head)


def _rank(compiled: Compiled) -> int:
    return -(compiled.kernel.waves or 0)


def _fewer_waves(new: Compiled, old: Compiled) -> bool:
    return new.kernel.waves is not None and new.kernel.waves < (old.kernel.waves or 0)


def _traits(named: Named, bits: dict[object, int]) -> tuple[int, ...]:
    """Sets of traits as bit masks, the most important first."""
    each, name = named
    levels: list[Sequence[object]] = [
        _words(f"{name.function} {each.tiles}") + (each.options or "").split(", "),
        [each.content],
        _words(f"{name.parameters} {each.arguments}"),
        each.body.split(),
        [each.kernel.target, each.kernel.file],
    ]
    return tuple(
        sum(1 << bits.setdefault(trait, len(bits)) for trait in set(level)) for level in levels
    )


def _words(text: str) -> list[object]:
    """Each word, and each two in a row: order counts, and one more argument shifts nothing."""
    words, seen = _WORD.findall(text), Counter[object]()
    traits: list[object] = []
    for each in (*words, *pairwise(["", *words, ""])):
        seen[each] += 1
        traits.append((each, seen[each]))
    return traits
