"""The CPU time of reading many rows in the common layouts, beside only splitting them."""

import argparse
import csv
import json
import time
import timeit
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.cost.processes import machine
from benchmarks.cost.result_files import case_name, times, write_results
from bot.formats import check_format, read_path


def cases(rows: int) -> Iterator[tuple[str, float]]:
    return ((case_name(index), value) for index, value in enumerate(times(rows, 0)))


def console(rows: int) -> Iterator[str]:
    yield f"{'Benchmark':<33}Time{'CPU':>16}{'Iterations':>13}"
    yield from (f"{name:<24}{ns:>10.0f} ns {ns:>12.0f} ns {1000:>12}" for name, ns in cases(rows))


def google_csv(rows: int) -> Iterator[str]:
    yield "name,iterations,real_time,cpu_time,time_unit,label,error_occurred,error_message"
    yield from (f'"{name}",1000,{ns:.2f},{ns:.2f},ns,,,' for name, ns in cases(rows))


def custom_json(rows: int) -> Iterator[str]:
    yield json.dumps([{"name": name, "unit": "ns", "value": ns} for name, ns in cases(rows)])


def kernel_stats(rows: int) -> Iterator[str]:
    yield '"Name","Calls","TotalDurationNs","AverageNs"'
    yield from (f'"{name}(float*)",10,{10 * ns:.0f},{ns:.2f}' for name, ns in cases(rows))


def rccl_tests(rows: int) -> Iterator[str]:
    yield "# size count type redop root time algbw busbw #wrong time algbw busbw #wrong"
    for count, ns in enumerate(times(rows // 4, 0), 1 << 16):
        yield f"{4 * count:>12} {count:>12} float sum -1" + f" {ns:9.2f}  10.50  18.25  0" * 2


def go_bench(rows: int) -> Iterator[str]:
    yield from (f"Benchmark{name}-8 \t 1000\t {ns:.1f} ns/op" for name, ns in cases(rows))


def table(rows: int) -> Iterator[str]:
    yield "case,m,us"
    yield from (f"{name},256,{ns:.2f}" for name, ns in cases(rows))


def log(rows: int) -> Iterator[str]:
    yield from (f"{name} took {ns:.2f} ms" for name, ns in cases(rows))


#: Each layout's lines, and its `format:`. Google Benchmark's JSON has a writer of its own.
LAYOUTS: dict[str, tuple[Callable[[int], Iterator[str]] | None, str]] = {
    "Google Benchmark's JSON": (None, ""),
    "Google Benchmark's console": (console, ""),
    "Google Benchmark's CSV": (google_csv, ""),
    "A list of your own": (custom_json, ""),
    "rocprofv3's kernel stats": (kernel_stats, ""),
    "rccl-tests": (rccl_tests, ""),
    "Go": (go_bench, ""),
    "`csv`": (table, "{csv: {name: [case, m], value: us}}"),
    "`regex`": (log, r"{regex: '^(?P<name>\S+) took (?P<value>\S+) (?P<unit>ms)$'}"),
}


def read(file: Path, spec: str, rows: int) -> None:
    if (count := len(read_path(file, spec or None).rows)) != rows:
        raise SystemExit(f"{count:,} of {rows:,} rows were read")


def split(file: Path) -> object:
    """The standard library's part of the work: fields, with no names, units or checks."""
    text = file.read_text()
    if text.startswith(("{", "[")):
        return json.loads(text)
    lines = text.splitlines()
    return list(csv.reader(lines) if "," in lines[0] else map(str.split, lines))


def least_seconds(work: Callable[[], object], repeats: int) -> float:
    return min(timeit.repeat(work, "gc.enable()", time.process_time, repeats, number=1))


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks reading", description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=3, help="the least time counts")
    args = parser.parse_args(argv)
    rows = args.rows // 4 * 4
    print(f"On {machine()}. CPU time for {rows:,} rows.\n")
    print("| Layout | benchbot | Peer: only split into fields |\n|---|--:|--:|")
    with TemporaryDirectory() as folder:
        file = Path(folder, "results")
        for title, (lines, spec) in LAYOUTS.items():
            if lines:
                file.write_text("".join(f"{line}\n" for line in lines(rows)))
            else:
                write_results(file, times(rows, 0))
            check_format(spec or None)
            ours = least_seconds(partial(read, file, spec, rows), args.repeats)
            peer = least_seconds(partial(split, file), args.repeats)
            print(f"| {title} | {ours:.2f} s | {peer:.2f} s |", flush=True)


if __name__ == "__main__":
    main()
