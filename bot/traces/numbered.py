"""torch.compile numbers its kernels in order, so one new kernel renames all those after it."""

import re
from collections import defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING

from bot.trace_results import KernelTime

if TYPE_CHECKING:
    from bot.traces.trace import Trace

_NUMBERED = re.compile(r"(triton_[a-z]+_fused\w*)_\d+")


def without_new_numbers(base: "Trace", head: "Trace") -> tuple["Trace", "Trace"]:
    """Kernels that differ only in their number become one, unless both sides number them alike."""
    before, after = _families(base), _families(head)
    for stem in before.keys() & after.keys():
        if before[stem] == after[stem]:
            del before[stem], after[stem]
    names = {
        stem: head.kernels[min(keys)][0] if len(keys) == len(before[stem]) == 1 else f"{stem}_*"
        for stem, keys in after.items()
        if stem in before
    }
    return _merged(base, before, names), _merged(head, after, names)


def _families(trace: "Trace") -> dict[str, set[str]]:
    families = defaultdict(set)
    for key, (name, _) in trace.kernels.items():
        if found := _NUMBERED.fullmatch(name):
            families[found[1]].add(key)
    return families


def _merged(trace: "Trace", families: dict[str, set[str]], names: dict[str, str]) -> "Trace":
    kernels, alone = dict(trace.kernels), dict(trace.alone)
    for stem, name in names.items():
        keys = sorted(families[stem])
        times = [kernels.pop(key)[1] for key in keys]
        whole = KernelTime(sum(each.calls for each in times), sum(each.time for each in times))
        kernels[f"{stem}_*"], alone[f"{stem}_*"] = (name, whole), sum(map(alone.pop, keys))
    return replace(trace, kernels=kernels, alone=alone)
