"""What eight stand-in cards save, what a busy neighbour costs, and how long a card is held."""

import argparse
import os
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random
from statistics import fmean
from tempfile import TemporaryDirectory

from benchmarks.cost.processes import machine
from benchmarks.cost.projects import measure
from benchmarks.noise import rules
from benchmarks.noise.recordings import LAUNCHES
from benchmarks.noise.reports import INTERLEAVED_SLOWDOWNS, score, slowed
from tests.support.sysfs import FakeMachine

VARIANTS, CARDS, NOISE, NEIGHBOUR = 32, 8, 0.005, 0.10
#: A launch waits as it would for a GPU, and prints its cost with 0.2% of noise.
LAUNCH = """\
sleep $1
cost=$(cat cost$N 2>/dev/null || echo 1000)
echo '[{"name": "t", "unit": "ms", "value": '$((cost + RANDOM % 2)).$((RANDOM % 10))'}]'
"""
MATRIX = f"""\
suites:
  s:
    benchmarks:
      b:
        matrix: {{N: {list(range(VARIANTS))}}}
        run: . ./launch.sh 0.5
"""
BUILT = """\
runners: {lab: {gpus: 1}}
suites:
  s:
    build: sleep 10
    benchmarks:
      b: {run: . ./launch.sh 0.5}
"""

Line = tuple[str, str, str]


def variants(_: FakeMachine) -> Iterator[Line]:
    configs = [f"runners: {{lab: {{gpus: 1, parallel: {n}}}}}\n{MATRIX}" for n in (CARDS, 1)]
    for case, head in ("unchanged", {}), ("one 20% slower, and explained", {"cost5": "1200"}):
        ours, peer = (measure(each, {"launch.sh": LAUNCH}, head) for each in configs)
        same = "the same" if ours.verdicts == peer.verdicts else "OTHER"
        gain = f"{ours} (1/{peer.seconds / ours.seconds:.1f} of the time, {same} verdicts)"
        yield f"{VARIANTS} variants of 0.5 s on {CARDS} cards, {case}", gain, str(peer)


def neighbours(_: FakeMachine, count: int = 1000) -> Iterator[Line]:
    """The real rules, played on made-up launches."""

    def scores(load: Callable[[Random], list[float]]) -> str:
        rng = Random(0)

        def launches() -> list[float]:
            return [rng.lognormvariate(0, NOISE) * (1 + NEIGHBOUR * each) for each in load(rng)]

        reports = (
            slowed([launches() for _ in range(VARIANTS)], INTERLEAVED_SLOWDOWNS, rng)
            for _ in range(count)
        )
        found = score(rules.benchbot_interleaved(apart=True), reports)
        caught = " / ".join(f"{found[f'+{each}% caught']:.0%}" for each in (3, 5, 10))
        return (
            f"{found['false alarms']:.1%} false alarms; +3 / 5 / 10% caught: {caught}; "
            f"{found['launches']:.1f} launches"
        )

    alone = scores(lambda _: [0.0] * LAUNCHES)
    for name, load in LOADS.items():
        yield f"{count:,} reports, where {name}", scores(load), alone


def _bursts(rng: Random) -> list[float]:
    """Busy or idle, for five launches on average."""
    loads = [rng.randrange(2)]
    for _ in range(LAUNCHES - 1):
        loads.append(loads[-1] ^ (rng.random() < 0.2))
    return list(map(float, loads))


LOADS: dict[str, Callable[[Random], list[float]]] = {
    "a neighbour slows each launch by 0 to 10%": lambda rng: [
        rng.random() for _ in range(LAUNCHES)
    ],
    "a neighbour slows bursts of launches by 10%": _bursts,
}


def held(cards: FakeMachine) -> Iterator[Line]:
    """/proc/locks is read, since trying the lock would make the job take another card."""
    inodes = [f":{cards.lock(card).stat().st_ino} " for card in range(CARDS)]
    ended, looks = threading.Event(), []

    def look() -> None:
        while not ended.wait(0.02):
            locks = Path("/proc/locks").read_text()
            looks.append(any(each in locks for each in inodes))

    threading.Thread(target=look, daemon=True).start()
    result = measure(BUILT, {"launch.sh": LAUNCH}, {})
    ended.set()
    share = f"held for {fmean(looks):.0%} of {result.seconds:.0f} s"
    yield "Builds of 20 s, and 2 s of rounds", share, "held throughout"


PARTS: dict[str, Callable[[FakeMachine], Iterator[Line]]] = {
    "variants": variants,
    "neighbours": neighbours,
    "held": held,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks parallel", description=__doc__)
    parser.add_argument("--only", choices=PARTS)
    only = parser.parse_args().only
    print(f"On {machine()}.\n\n| Case | With it | Without |\n|---|---|---|")
    for name in [only] if only else PARTS:
        with TemporaryDirectory() as folder:
            os.environ.update(BENCHBOT_SYSFS=f"{folder}/sys", XDG_CACHE_HOME=f"{folder}/cache")
            for line in PARTS[name](FakeMachine(*["MI300X"] * CARDS)):
                print(f"| {' | '.join(line)} |", flush=True)


if __name__ == "__main__":
    main()
