"""What a shared server and a narrowed pytest save, beside the same run without."""

import argparse
from pathlib import Path

from benchmarks.cost.processes import machine
from benchmarks.cost.projects import Files, measure

EXAMPLE = Path(__file__).resolve().parents[1] / "examples/serving"
CLIENT = 'python3 "$BENCHBOT_HEAD/bench/client.py" --port'
SERVING = f"""\
threshold: 10%
suites:
  serving:
    benchmarks:
      generate:
        matrix: {{USERS: [1, 2, 3, 4, 6, 8, 12]}}
        run: {CLIENT} $BENCHBOT_PORT --users $USERS
        server:
          start: python3 server.py --port $BENCHBOT_PORT
          ready: {CLIENT} $BENCHBOT_PORT --health
"""
SHARED = "          shared-by: [USERS]\n"
TESTS = """\
import time
import pytest

@pytest.mark.parametrize("n", range(40))
def test_kernel(benchmark, n):
    benchmark.pedantic(time.sleep, args=({slowed} if n == 7 else 0.02,), rounds=12)
"""
PYTEST = """\
suites:
  python:
    benchmarks:
      pytest:
        run: pytest --benchmark-only --benchmark-json=out.json
        results: out.json
"""
WHOLE = "        narrow: false\n"


def main() -> None:
    argparse.ArgumentParser(prog="python -m benchmarks suites", description=__doc__).parse_args()
    print(f"{machine()}\n")
    print("| Case | With it | Without | Share of its time | Same verdicts |")
    print("|---|---|---|--:|---|")
    serving = {name: (EXAMPLE / name).read_text() for name in ("server.py", "bench/client.py")}
    before, after = ({"test_kernels.py": TESTS.format(slowed=each)} for each in (0.02, 0.024))
    cases: dict[str, tuple[str, str, Files, Files]] = {
        "`shared-by`: 7 variants, a server that starts in 2 s": (
            SERVING + SHARED,
            SERVING,
            serving,
            {},
        ),
        "`narrow`: 40 pytest tests, one 20% slower": (PYTEST, PYTEST + WHOLE, before, after),
    }
    for case, (on, off, base, head) in cases.items():
        ours, peer = measure(on, base, head), measure(off, base, head)
        same = "yes" if ours.verdicts == peer.verdicts else "no"
        print(
            f"| {case} | {ours} | {peer} | {ours.seconds / peer.seconds:.0%} | {same} |", flush=True
        )


if __name__ == "__main__":
    main()
