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
    Report,
    Row,
    Rule,
    all_slowed,
    interleaved_reports,
    score,
    slowed,
    stored_reports,
)
from benchmarks.noise.simulated import NOISES
from bot.config import Rounds
from bot.errors import InputError

SIMULATED_ROWS = 20
DRIFT_SLOWDOWNS = (0.05, 0.10)
BROAD_SLOWDOWN = 0.015
FEW_ROWS = 8
#: A benchmark with launches of 80 s, for which the default `rounds.time` allows three rounds.
LONG_ROUND, LONG_SLOWDOWN = 160, 0.10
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
            _drift(args.reports)
        else:
            recordings = read_folder(args.data) if args.data else {"this machine": record()}
            for name, groups in recordings.items():
                table = _stored if any(group.unchanged for group in groups) else _interleaved
                table(name, groups, args.reports)
            _drift(args.reports)
    except InputError as error:
        parser.exit(2, f"{error}\n")


def _interleaved(name: str, groups: list[Group], count: int) -> None:
    for table in (_defaults, _long_launches, _whole_suite):
        table(name, groups, count)


def _defaults(name: str, groups: list[Group], count: int) -> None:
    reports = list(interleaved_reports(groups, count, INTERLEAVED_SLOWDOWNS))
    scores = {
        "benchbot": score(rules.benchbot_interleaved(), reports),
        "  filter ignored": score(rules.benchbot_interleaved(narrow=False), reports),
    }
    for peer, rule in rules.interleaved_peers().items():
        scores[peer] = _without(score(rule, reports), "false gains", "inconclusive")
    columns = ["false alarms", "false gains", *_caught(INTERLEAVED_SLOWDOWNS), "passed off"]
    _print_table(f"interleaved: {name}", scores, [*columns, "inconclusive", *_COSTS])


def _long_launches(name: str, groups: list[Group], count: int) -> None:
    reports = list(interleaved_reports(groups, count, [LONG_SLOWDOWN], keep=FEW_ROWS))
    limits = {"benchbot, 3 rounds and overtime": Rounds()} | {
        f"  no overtime, {rounds} rounds": Rounds(time=rounds * LONG_ROUND) for rounds in (3, 4, 5)
    }
    every_rule = {
        label: rules.benchbot_interleaved(each, round_seconds=LONG_ROUND)
        for label, each in limits.items()
    }
    for rounds in (3, 5):
        peers = rules.interleaved_peers(rounds)
        every_rule |= {f"{peer}; {rounds} rounds": rule for peer, rule in peers.items()}
    unchanged = ("false alarms", "not green", "rounds")
    scores = _beside_unchanged(every_rule, reports, *unchanged)
    columns = ["false alarms", *_caught([LONG_SLOWDOWN]), "rounds"]
    columns += (f"unchanged: {each}" for each in unchanged)
    _print_table(f"long launches: {name}", scores, columns)


def _whole_suite(name: str, groups: list[Group], count: int) -> None:
    reports = all_slowed(interleaved_reports(groups, count, []), BROAD_SLOWDOWN)
    few = all_slowed(interleaved_reports(groups, count, [], keep=FEW_ROWS), BROAD_SLOWDOWN)
    small_suites = {
        f"  {FEW_ROWS} rows": rules.benchbot_interleaved(),
        f"  {FEW_ROWS} benchmarks of one row": rules.benchbot_interleaved(apart=True),
    }
    unchanged = ("false alarms", "suite regressed", "not green", *_COSTS)
    scores = {
        **_beside_unchanged({"benchbot": rules.benchbot_interleaved()}, reports, *unchanged),
        **_beside_unchanged(small_suites, few, *unchanged),
        **_beside_unchanged(rules.interleaved_peers(), reports, *unchanged),
    }
    _print_table(
        f"every row +{BROAD_SLOWDOWN:.1%}: {name}",
        scores,
        ["suite regressed", "not green", "launches", *(f"unchanged: {each}" for each in unchanged)],
    )


def _beside_unchanged(every_rule: Mapping[str, Rule], reports: list[Report], *names: str) -> Scores:
    """Each rule's scores, and the named ones again for the same reports with nothing slowed."""
    scores, calm = {}, all_slowed(reports, 0)
    for label, rule in every_rule.items():
        scores[label], unchanged = score(rule, reports), score(rule, calm)
        scores[label] |= {f"unchanged: {n}": unchanged[n] for n in names if n in unchanged}
    return scores


def _stored(name: str, groups: list[Group], count: int) -> None:
    reports = list(stored_reports(groups, count))
    every_rule = {"benchbot": rules.benchbot_stored, **rules.STORED_PEERS}
    scores = {label: score(rule, reports) for label, rule in every_rule.items()}
    _print_table(f"stored: {name}", scores, ["false alarms", *_caught(STORED_SLOWDOWNS)])


def _simulated(count: int) -> None:
    settings = {f"max: {most}": (Rounds(max=most), 0) for most in (3, 5, 30)}
    settings["overtime"] = Rounds(), LONG_ROUND
    scores: dict[str, dict[str, float]] = {}
    for name, noise in NOISES.items():
        rng = Random(0)
        reports = [[Row(noise(rng)) for _ in range(SIMULATED_ROWS)] for _ in range(count)]
        found = {
            label: score(rules.benchbot_interleaved(limits, round_seconds=seconds), reports)
            for label, (limits, seconds) in settings.items()
        }
        scores[name] = {label: each["false alarms"] for label, each in found.items()}
        scores[name]["suite, at worst"] = max(each["suite regressed"] for each in found.values())
    _print_table("reports with a false alarm", scores, [*settings, "suite, at worst"])


def _drift(count: int) -> None:
    rng, noise = Random(0), NOISES["drift"]
    reports = [
        slowed([noise(rng) for _ in range(SIMULATED_ROWS)], DRIFT_SLOWDOWNS, rng)
        for _ in range(count)
    ]
    every_rule = {
        "benchbot": rules.benchbot_interleaved(),
        "  without pairing": rules.without_pairing(rules.benchbot_interleaved()),
        **rules.interleaved_peers(),
    }
    scores = {label: score(rule, reports) for label, rule in every_rule.items()}
    _print_table("under drift", scores, ["false alarms", *_caught(DRIFT_SLOWDOWNS), "launches"])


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
    return "" if value is None else format(value, ".2f" if column.endswith(_COSTS) else ".1%")


if __name__ == "__main__":
    main()
