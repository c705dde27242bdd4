"""Send requests from several users at once, and print the median latency."""

import argparse
import json
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from statistics import median

REQUESTS_EACH = 5


def timed_get(port: int, path: str) -> float:
    started = time.perf_counter()
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", path)
        if (status := connection.getresponse().status) != 200:
            sys.exit(f"{path} answered {status}")
    return time.perf_counter() - started


def measure(port: int, users: int) -> None:
    with ThreadPoolExecutor(users) as pool:
        times = pool.map(lambda _: timed_get(port, "/generate"), range(users * REQUESTS_EACH))
    print(json.dumps([{"name": "latency", "unit": "s", "value": median(times)}]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, required=True)
    parser.add_argument("--users", type=int, default=1)
    parser.add_argument("--health", action="store_true", help="only ask whether it is ready")
    arguments = parser.parse_args()
    if arguments.health:
        timed_get(arguments.port, "/health")
    else:
        measure(arguments.port, arguments.users)
