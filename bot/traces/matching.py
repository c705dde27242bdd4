"""A function that a change gives other parameters, or moves to another file, is still the same.

Taken for a new one, it would be blamed for the loss of whatever else is new beside it.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from bot.kernels.names import signature
from bot.traces.stacks import Frame, Samples


def as_on_head(base: Samples, head: Samples) -> Samples:
    """Base's samples, with head's frames for such functions of the project."""
    gone, new = _only_in(base, head), _only_in(head, base)
    heirs = {
        old.function: heir
        for name in gone.keys() & new.keys()
        if len(gone[name]) == len(new[name]) == 1
        for old, heir in zip(gone[name], new[name], strict=True)
    }

    def renamed(functions: Iterable[tuple[str, str]]) -> frozenset[tuple[str, str]]:
        return frozenset(heirs[each].function if each in heirs else each for each in functions)

    def changed(samples: Samples) -> Samples:
        return replace(
            samples,
            frames=[heirs.get(each.function, each) for each in samples.frames],
            cut_short=renamed(samples.cut_short),
            idle=renamed(samples.idle),
            gil=samples.gil and replace(samples.gil, samples=changed(samples.gil.samples)),
        )

    return changed(base)


def _only_in(ours: Samples, theirs: Samples) -> dict[str, list[Frame]]:
    """By their names without parameters. Python's `<module>` and `<lambda>` are no names."""
    shared, found = {each.function for each in theirs.frames}, defaultdict(list)
    for function, frame in {each.function: each for each in ours.frames}.items():
        if frame.own and function not in shared and not frame.name.startswith("<"):
            found[signature(frame.name.removesuffix(" const")).function].append(frame)
    return found
