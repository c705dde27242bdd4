"""Times the kernels, and prints the plain JSON list that benchbot reads."""

import json
import os
import re
import timeit

import kernels

VECTOR = [i / 7 for i in range(8192)]
MATRIX = [VECTOR[i : i + 24] for i in range(24)]
CASES = {
    "matmul/24": lambda: kernels.matmul(MATRIX, MATRIX),
    "prefix_sum/8192": lambda: kernels.prefix_sum(VECTOR),
    "saxpy/8192": lambda: kernels.saxpy(2.0, VECTOR, VECTOR),
    "dot/8192": lambda: kernels.dot(VECTOR, VECTOR),
}

# benchbot narrows this to the cases that it has not decided yet.
wanted = re.compile(os.environ.get("BENCHMARK_FILTER", ""))
times = {name: [] for name in CASES if wanted.search(name)}
# The cases take turns, and each keeps its best time, so a busy moment spoils none of them.
for _ in range(100):
    for name, seconds in times.items():
        seconds.append(timeit.timeit(CASES[name], number=1))
print(json.dumps([{"name": name, "unit": "s", "value": min(times[name])} for name in times]))
