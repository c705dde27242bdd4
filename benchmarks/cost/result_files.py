"""Made-up Google Benchmark files. As a program, given FOLDER and ROWS, it writes a pair."""

import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random

FAMILIES = ("gemm", "conv2d", "scan", "reduce", "softmax", "layernorm", "attention", "copy")
CONTEXT = {"executable": "./kernels", "num_cpus": 64, "library_build_type": "release"}


def case_name(index: int) -> str:
    return f"BM_{FAMILIES[index % len(FAMILIES)]}/{index // len(FAMILIES)}"


def worst_case(rows: int) -> str:
    return case_name(rows * 2 // 3)


def times(rows: int, seed: int, noise: float = 0.01) -> Iterator[float]:
    """Each case's time in nanoseconds. `seed` picks the noise."""
    sizes, jitter = Random(-1), Random(seed + 2)
    return (10 ** sizes.uniform(2, 7) * jitter.lognormvariate(0, noise) for _ in range(rows))


def write_results(path: Path, nanoseconds: Iterable[float]) -> None:
    with path.open("w") as file:
        file.write(f'{{"context": {json.dumps(CONTEXT)}, "benchmarks": [\n')
        for index, value in enumerate(nanoseconds):
            file.write((",\n" if index else "") + json.dumps(_entry(index, value), indent=2))
        file.write("\n]}\n")


def write_pair(folder: Path, rows: int) -> None:
    """In head, one case in 20 is up to 50% slower, one in 20 is faster, and the worst takes 3×."""
    draw, worst = Random(0), worst_case(rows)

    def factor(index: int) -> float:
        if case_name(index) == worst:
            return 3
        return draw.uniform(1.1, 1.5) ** draw.choices((0, 1, -1), (18, 1, 1))[0]

    folder.mkdir(parents=True, exist_ok=True)
    write_results(folder / "base.json", times(rows, 0))
    write_results(folder / "head.json", (t * factor(i) for i, t in enumerate(times(rows, 1))))


def _entry(index: int, value: float) -> dict[str, object]:
    return {
        "name": case_name(index),
        "family_index": index % len(FAMILIES),
        "per_family_instance_index": index // len(FAMILIES),
        "run_name": case_name(index),
        "run_type": "iteration",
        "repetitions": 1,
        "repetition_index": 0,
        "threads": 1,
        "iterations": round(5e8 / value),
        "real_time": value,
        "cpu_time": value * 0.999,
        "time_unit": "ns",
    }


if __name__ == "__main__":
    write_pair(Path(sys.argv[1]), int(sys.argv[2]))
