"""One launch of an ordinary benchmark, for recording this machine's noise: seconds by row."""

import hashlib
import json
import random
import re
import timeit
import zlib
from collections import Counter
from functools import partial

SIZES = (1000, 2000, 4000, 8000, 16000)


def main() -> None:
    rng, times = random.Random(0), {}
    for size in SIZES:
        numbers = [rng.randrange(size) for _ in range(size)]
        text = json.dumps(numbers)
        jobs = {
            "sort": partial(sorted, numbers),
            "count": partial(Counter, numbers),
            "dump": partial(json.dumps, numbers),
            "load": partial(json.loads, text),
            "search": partial(re.findall, r"\d+7", text),
            "hash": partial(hashlib.sha256, text.encode() * 10),
            "compress": partial(zlib.compress, text.encode(), 1),
        }
        for name, job in jobs.items():
            times[f"{name}/{size}"] = min(timeit.repeat(job, number=2, repeat=5))
    print(json.dumps(times))


if __name__ == "__main__":
    main()
