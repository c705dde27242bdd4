"""How often the verdicts are right on unchanged code with known slowdowns, beside other rules."""

import argparse
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from random import Random

from benchmarks.noise import rules
from benchmarks.noise.live import live_verdicts
from benchmarks.noise.recordings import Group, read_folder, record
from benchmarks.noise.reports import (
    INTERLEAVED_SLOWDOWNS,
    STORED_SLOWDOWNS,
    Row,
    interleaved_reports,
    score,
    stored_reports,
)
from benchmarks.noise.simulated import NOISES
from bot.errors import InputError

SIMULATED_ROWS = 20
_COSTS = ("launches", "rounds")

Scores = Mapping[str, Mapping[str, float]]


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.verdicts", description=__doc__)
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--data", type=Path, metavar="FOLDER", help="recordings (default: record this machine)"
    )
    source.add_argument("--simulated", action="store_true", help="false alarms on nasty noise")
    source.add_argument("--live", type=int, metavar="RUNS", help="real runs of a C++ program")
    parser.add_argument("--reports", type=int, default=500, help="for each rule (default: 500)")
    args = parser.parse_args(argv)
    if args.reports < 1 or (args.live is not None and args.live < 1):
        parser.error("--reports and --live take a number from 1 up")
    try:
        if args.live:
            _live(args.live)
        elif args.simulated:
            _simulated(args.reports)
        else:
            recordings = read_folder(args.data) if args.data else {"this machine": record()}
            for name, groups in recordings.items():
                table = _stored if any(group.unchanged for group in groups) else _interleaved
                table(name, groups, args.reports)
    except InputError as error:
        parser.exit(2, f"{error}\n")


def _interleaved(name: str, groups: list[Group], count: int) -> None:
    slowed = list(interleaved_reports(groups, count, INTERLEAVED_SLOWDOWNS))
    calm = [[Row(row.costs) for row in report] for report in slowed]
    scores = {
        "benchbot": score(rules.benchbot_interleaved(), slowed),
        "  filter ignored": score(rules.benchbot_interleaved(narrow=False), slowed),
        "  no slowed row": score(rules.benchbot_interleaved(), calm),
        "  no slowed row, filter ignored": score(rules.benchbot_interleaved(narrow=False), calm),
    }
    if held_out := groups[1::2]:
        reports = interleaved_reports(held_out, count, INTERLEAVED_SLOWDOWNS)
        scores["  every second group"] = score(rules.benchbot_interleaved(), reports)
    for peer, rule in rules.INTERLEAVED_PEERS.items():
        scores[peer] = _without(score(rule, slowed), "false gains", "inconclusive")
    columns = ["false alarms", "false gains", *_caught(INTERLEAVED_SLOWDOWNS), "passed off"]
    _print_table(f"interleaved: {name}", scores, [*columns, "inconclusive", *_COSTS])


def _stored(name: str, groups: list[Group], count: int) -> None:
    reports = list(stored_reports(groups, count))
    every_rule = {"benchbot": rules.benchbot_stored, **rules.STORED_PEERS}
    scores = {label: score(rule, reports) for label, rule in every_rule.items()}
    _print_table(f"stored: {name}", scores, ["false alarms", *_caught(STORED_SLOWDOWNS)])


def _simulated(count: int) -> None:
    limits, scores = (3, 5, 30), {}
    for name, noise in NOISES.items():
        rng = Random(0)
        reports = [[Row(noise(rng)) for _ in range(SIMULATED_ROWS)] for _ in range(count)]
        scores[name] = {
            f"max: {most}": score(rules.benchbot_interleaved(most=most), reports)["false alarms"]
            for most in limits
        }
    _print_table("reports with a false alarm", scores, [f"max: {most}" for most in limits])


def _live(runs: int) -> None:
    reports = live_verdicts(runs)
    alarms = sum("regressed" in each for each in reports)
    rows = ", ".join(f"{n} {verdict}" for verdict, n in sum(reports, Counter()).most_common())
    print(f"live: {alarms} of {runs} runs have a confirmed regression; rows: {rows}")


def _caught(slowdowns: Iterable[float]) -> list[str]:
    return [f"+{each:.0%} caught" for each in sorted(set(slowdowns))]


def _without(scores: Mapping[str, float], *names: str) -> dict[str, float]:
    return {name: value for name, value in scores.items() if name not in names}


def _print_table(title: str, scores: Scores, columns: Sequence[str]) -> None:
    lines = [[title, *columns]]
    for label, found in scores.items():
        lines.append([label, *(_cell(column, found.get(column)) for column in columns)])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for label, *cells in lines:
        print(label.ljust(widths[0]), *map(str.rjust, cells, widths[1:]), sep="  ")
    print(flush=True)


def _cell(column: str, value: float | None) -> str:
    return "" if value is None else format(value, ".2f" if column in _COSTS else ".1%")


if __name__ == "__main__":
    main()
