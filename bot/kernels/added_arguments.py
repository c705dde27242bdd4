"""Which arguments a template gained or lost, as all its kernels together show."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import combinations
from math import comb, log, sqrt

from bot.kernel_results import Kernel
from bot.kernels.names import Named, template_arguments

#: A kernel, and its template's arguments.
_Instance = tuple[Kernel, list[str]]

#: With more choices of arguments times kernels than this, the search is skipped.
_MAX_TRIES = 200_000


def without_added_arguments(
    base: Sequence[Named], head: Sequence[Named]
) -> tuple[Sequence[Named], Sequence[Named]]:
    """Both sides, named by only the template arguments that both have.

    One name alone cannot show whether `k<false, true>` was `k<false>` or `k<true>`.
    """
    splits: tuple[Callable[[str], list[str]], ...] = template_arguments, _innermost_arguments
    for split in splits:
        old, new = ([(c.kernel, split(name.function)) for c, name in side] for side in (base, head))
        if any(len({len(arguments) for _, arguments in side}) != 1 for side in (old, new)):
            continue
        fewer, more = sorted((old, new), key=lambda side: len(side[0][1]))
        if kept := _shared_places(fewer, more):
            more[:] = [(kernel, [arguments[i] for i in kept]) for kernel, arguments in more]
            return _respelt(base, old), _respelt(head, new)
    return base, head


def _innermost_arguments(function: str) -> list[str]:
    """A flag may be added to a struct of settings that is itself an argument."""
    return [each.strip() for each in re.findall(r"[^<>,]+", function)[1:]]


def _shared_places(fewer: list[_Instance], more: list[_Instance]) -> tuple[int, ...]:
    """The places in the longer list that match most kernels, and then the most alike ones."""
    short, long = len(fewer[0][1]), len(more[0][1])
    if short == long or comb(long, short) * len(more) > _MAX_TRIES:
        return ()
    known = defaultdict[tuple[str, ...], list[Kernel]](list)
    for kernel, arguments in fewer:
        known[tuple(arguments)].append(kernel)

    def fit(places: tuple[int, ...]) -> tuple[int, float]:
        cut = ((kernel, tuple(arguments[i] for i in places)) for kernel, arguments in more)
        found = [(kernel, name) for kernel, name in cut if name in known]
        unlike = sum(min(_unlikeness(kernel, k) for k in known[name]) for kernel, name in found)
        return len(found) + len({name for _, name in found}), -unlike

    best = max(combinations(range(long), short), key=fit)
    return best if fit(best)[0] else ()


def _unlikeness(one: Kernel, other: Kernel) -> float:
    """With the root, a few large differences weigh less than the same spread over many kernels."""
    figures = ((k.registers + k.spills, k.lds, k.code_bytes) for k in (one, other))
    return sum(sqrt(abs(log((a + 1) / (b + 1)))) for a, b in zip(*figures, strict=True))


def _respelt(side: Sequence[Named], instances: list[_Instance]) -> list[Named]:
    return [
        (each, name._replace(function=f"{name.function.partition('<')[0]}<{', '.join(arguments)}>"))
        for (each, name), (_, arguments) in zip(side, instances, strict=True)
    ]
