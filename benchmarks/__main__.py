"""Run one benchmark, or each in turn. `NAME --help` gives its options."""

import argparse
import subprocess
import sys

#: With no options, none of them needs outside data.
NAMES = (
    "speed",
    "reading",
    "sensors",
    "action",
    "verdicts",
    "history",
    "kernels",
    "parallel",
    "traces",
    "why",
    "builds",
    "environment",
    "suites",
)


def run(name: str, options: list[str]) -> int:
    """In a process of its own, since a child's peak memory is never below its parent's."""
    return subprocess.run([sys.executable, "-m", f"benchmarks.{name}", *options]).returncode


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("name", nargs="?", choices=NAMES, help="default: all")
    parser.add_argument("options", nargs=argparse.REMAINDER, help="that benchmark's own")
    args = parser.parse_args()
    if args.name:
        return run(args.name, args.options)
    failed = False
    for name in NAMES:
        print(f"\n## {name}\n", flush=True)
        failed |= run(name, []) != 0
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
