"""A pytest plugin that leaves out the benchmarks which `BENCHMARK_FILTER` does not name.

It runs in the project's Python, which may be older than benchbot's and need not have benchbot.
"""

from __future__ import annotations

import os
import re
from typing import Any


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
