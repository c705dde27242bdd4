"""Which function that is gone was renamed to which new one."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bot.kernels.names import Named
from bot.kernels.nearest import MAX_CANDIDATE_PAIRS

_WORD = re.compile(r"[A-Z]?[a-z\d]+|[A-Z\d]+(?![a-z])")
_FILLER = re.compile(r"kernel|v\d+")
#: Unrelated kernels often share a shorter list of parameters.
_TELLING_PARAMETERS = 4


class _Function(NamedTuple):
    kernels: list[Named]
    words: set[str]
    #: Its name's letters, its kernels' code and their parameters. One in common suggests a rename.
    marks: set[object]

    def resembles(self, other: "_Function") -> bool:
        fewer, more = sorted((self.words, other.words), key=len)
        return bool((fewer and fewer <= more) or self.marks & other.marks)


def renamed(
    base: Sequence[Named], head: Sequence[Named]
) -> Iterator[tuple[list[Named], list[Named]]]:
    """The kernels of each two functions that resemble each other, and no third."""
    olds, news = _functions(base), _functions(head)
    # Where both sides have a function, its kernels were already found too unclear to pair.
    gone, new = ([a[f] for f in a if f not in b] for a, b in ((olds, news), (news, olds)))
    if len(gone) * len(new) > MAX_CANDIDATE_PAIRS:
        return
    alike = [(i, j) for i, a in enumerate(gone) for j, b in enumerate(new) if a.resembles(b)]
    of_base, of_head = Counter(i for i, _ in alike), Counter(j for _, j in alike)
    for i, j in alike:
        if of_base[i] == of_head[j] == 1:
            yield gone[i].kernels, new[j].kernels


def _functions(kernels: Sequence[Named]) -> dict[str, _Function]:
    families = defaultdict[str, list[Named]](list)
    for each in kernels:
        families[each[1].family].append(each)
    return {family: _function(family, own) for family, own in families.items()}


def _function(family: str, kernels: list[Named]) -> _Function:
    words = [word for word in map(str.lower, _WORD.findall(family)) if not _FILLER.fullmatch(word)]
    lists = {name.parameters or compiled.arguments for compiled, name in kernels}
    telling = (each for each in lists if each.count(",") + 1 >= _TELLING_PARAMETERS)
    codes = (compiled.content for compiled, _ in kernels)
    return _Function(kernels, set(words), {"".join(words) or family, *telling, *codes})
