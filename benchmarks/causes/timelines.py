"""Ways to slow a copy of a torch.profiler trace, and what "Why" must then say."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

Event = dict[str, Any]

#: By kind of slowdown. The first two must name the kernel too.
SENTENCES = {
    "slower kernel": r"100% of the lost time is in `[^`]+`\.$",
    "more launches": r"100% of the lost time is in `[^`]+`\. It is launched \d+ times, against",
    "more copies": r"100% of the lost time is in copies, which take .* There are \d+, against",
    "more idle time": r"The kernels are as fast, but the GPU is idle for [^`]*$",
    "nothing": r"$",
}
_ON_GPU = "kernel", "gpu_memcpy", "gpu_memset"
#: In microseconds. A longer gap is a pause, and no part of the work.
_PAUSE = 50_000


def busiest(events: Sequence[Event]) -> str:
    times = Counter[str]()
    for each in events:
        if each.get("cat") == "kernel":
            times[each["name"]] += each["dur"]
    return times.most_common(1)[0][0]


def plant(events: Sequence[Event], kind: str, size: float) -> list[Event]:
    """Adds about `size` of the timeline, after the busiest kernel. What follows moves later."""
    on_gpu = sorted((each for each in events if each.get("cat") in _ON_GPU), key=lambda e: e["ts"])
    name, ends = busiest(events), list(accumulate((e["ts"] + e["dur"] for e in on_gpu), max))
    span = sum(after - before for before, after in pairwise(ends) if after - before < _PAUSE)
    places = [number for number, each in enumerate(on_gpu[:-1]) if each["name"] == name]
    extra, shift = size * span / len(places), 0.0
    planted = [each for each in events if each.get("cat") not in _ON_GPU]
    for number, each in enumerate(on_gpu):
        planted.append(moved := each | {"ts": each["ts"] + shift})
        if number not in places or kind == "nothing":
            continue
        end, added = ends[number] + shift, extra
        if kind == "slower kernel":
            moved["dur"] += extra
        elif kind == "more launches":
            count = max(round(extra / each["dur"]), 1)
            planted += [each | {"ts": end + n * each["dur"]} for n in range(count)]
            added = count * each["dur"]
        elif kind == "more copies":
            planted.append(each | {"cat": "gpu_memcpy", "name": "Memcpy", "ts": end, "dur": extra})
        shift += added
    return planted


def is_right(kind: str, kernel: str, why: str) -> bool:
    """A long name is shown in part."""
    shown = re.findall(r"\w+", "".join(re.findall("`(.*?)`", why)[:1]))
    return bool(re.match(SENTENCES[kind], why)) and all(word in kernel for word in shown)
