"""A pytest plugin that leaves out the benchmarks which `BENCHMARK_FILTER` does not name.

In a launch that is profiled, it also makes the others run for long enough to be sampled.
It runs in the project's Python, which may be older than benchbot's and need not have benchbot.
"""

from __future__ import annotations

import os
import re
from typing import Any

#: pytest-benchmark plans its rounds by the first call. If that one is cold, it may time no more
#: than a millisecond in all.
_FOR_A_SAMPLER = {
    "warmup": True,
    "warmup_iterations": 1,
    "min_time": 0.05,
    "max_time": 3,
    "min_rounds": 1,
}
_MOST_LENGTHENED = 3


def pytest_collection_modifyitems(config: Any, items: list[Any]) -> None:
    wanted = re.compile(os.environ.get("BENCHMARK_FILTER", ""))
    benchmarks = [item for item in items if "benchmark" in getattr(item, "fixturenames", ())]
    unwanted = [
        item for item in benchmarks if not (wanted.search(item.name) or wanted.search(item.nodeid))
    ]
    # With no test left pytest would fail, and the filter may be meant for other names.
    if 0 < len(unwanted) < len(benchmarks):
        config.hook.pytest_deselected(items=unwanted)
        left_out = set(unwanted)
        items[:] = [item for item in items if item not in left_out]
        benchmarks = [item for item in benchmarks if item not in left_out]
    if os.environ.get("BENCHBOT_SAMPLED") and hasattr(config.option, "benchmark_min_time"):
        for item in benchmarks if len(benchmarks) <= _MOST_LENGTHENED else ():
            _lengthen(item)


def _lengthen(item: Any) -> None:
    import pytest

    own = item.get_closest_marker("benchmark")
    options = {**(own.kwargs if own else {}), **_FOR_A_SAMPLER}
    item.add_marker(pytest.mark.benchmark(**options), append=False)
