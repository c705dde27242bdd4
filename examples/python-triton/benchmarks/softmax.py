"""Print the time of the softmax at each width, as benchbot's plain JSON."""

import json
import os
import re
from functools import partial

import torch
from kernels import softmax
from triton.testing import do_bench

ROWS = 4096

results = []
for columns in (256, 1024, 8192):
    name = f"softmax/{columns}"
    # Later rounds ask only for the rows that are still undecided.
    if re.search(os.environ.get("BENCHMARK_FILTER", ""), name):
        matrix = torch.randn(ROWS, columns, device="cuda")
        milliseconds = do_bench(partial(softmax, matrix), return_mode="median")
        results.append({"name": name, "unit": "ms", "value": milliseconds})
print(json.dumps(results))
