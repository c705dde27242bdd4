"""Stand-in benchmarks: real processes whose results a test chooses."""

import json
import shlex
import sys

PYTHON = shlex.join([sys.executable, "-IS"])

# Prints the times of costs.json with 0.2% of noise, obeys the filter, and logs each launch.
BENCH = """\
import json, os, random, re, sys
costs, wanted = json.load(open("costs.json")), os.environ.get("BENCHMARK_FILTER", "")
if sys.argv[1:]:
    with open(sys.argv[1], "a") as journal:
        print(json.dumps({"cwd": os.getcwd(), "env": dict(os.environ)}), file=journal)
print(json.dumps([
    {"name": name, "unit": "ms", "value": cost * random.uniform(0.998, 1.002)}
    for name, cost in costs.items() if re.search(wanted, name)
]))
"""
RUN = f"{PYTHON} bench.py"


def costs(times=None, **more):
    """The files of a commit whose benchmark reports these times, in ms."""
    return {"bench.py": BENCH, "costs.json": json.dumps({**(times or {}), **more})}


def echo(*rows):
    """A command that prints fixed rows, each a name and a time in ms, or a whole entry."""
    entries = [
        row if isinstance(row, dict) else {"name": row[0], "unit": "ms", "value": row[1]}
        for row in rows
    ]
    return f"echo {shlex.quote(json.dumps(entries))}"


def print_time(name, shell_word):
    """A command that prints one row, whose value in ms the shell works out."""
    return f"""printf '[{{"name": "{name}", "unit": "ms", "value": %s}}]' "{shell_word}" """


def config(benchmarks, suite=None, **top):
    """A config of one suite, `s`. A benchmark may be given as its command."""
    entries = {k: {"run": v} if isinstance(v, str) else v for k, v in benchmarks.items()}
    return {**top, "suites": {"s": {**(suite or {}), "benchmarks": entries}}}


def launches(journal):
    return [json.loads(line) for line in journal.read_text().splitlines()]


def side_of(launch):
    return launch["cwd"].split("/")[-2]
