"""The stored history: how it scales beside one big data.js, and how well steps are found."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from benchmarks.stored import scale, steps
from bot.errors import InputError


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.history", description=__doc__)
    parser.add_argument("--only", choices=("scale", "steps"))
    parser.add_argument("--runs", type=int, default=5000, help="stored runs (default: 5000)")
    parser.add_argument(
        "--data", type=Path, metavar="FOLDER", help="recorded noise (default: simulated noise)"
    )
    args = parser.parse_args(argv)
    if args.runs < 100:
        parser.error("--runs takes a number from 100 up")
    try:
        if args.only != "scale":
            steps.report(args.data)
        if args.only != "steps":
            scale.report(args.runs)
    except InputError as error:
        parser.exit(2, f"{error}\n")


if __name__ == "__main__":
    main()
