"""The cost of reading a torch.profiler trace, and what "Why" says of slowdowns planted in one."""

import argparse
import json
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.causes.timelines import SENTENCES, busiest, is_right, plant
from benchmarks.cost.processes import BENCHBOT, cost_of, machine, typical

_READ = (
    "import sys, pathlib; from bot.commands.compare_traces import read_given;"
    " assert read_given(pathlib.Path(sys.argv[1])).trace.timeline.launches == int(sys.argv[2])"
)
_LOAD = "import json, sys; json.load(open(sys.argv[1]))"
_KERNEL = (
    '{{"ph":"X","cat":"kernel","name":"void at::native::elementwise_kernel<{0}, 4,'
    ' at::native::Functor<float> >(int, at::native::Functor<float>, std::array<char*, 3ul>)",'
    '"pid":2,"tid":0,"ts":{1}.125,"dur":7.25,"args":{{"External id":{2},"device":2,"stream":0,'
    '"correlation":{2},"kind":"Dispatch Kernel","grid":[96,1,1],"block":[256,1,1]}}}}'
)
_CALL = (
    '{{"ph":"X","cat":"cuda_runtime","name":"hipLaunchKernel","pid":{0},"tid":{0},"ts":{1}.5,'
    '"dur":4.5,"args":{{"External id":{2},"cid":107,"correlation":{2},"shared memory":0}}}}'
)


def write_trace(path: Path, events: int, kernel_every: int) -> None:
    with path.open("w") as file:
        file.write('{"schemaVersion":1,"traceEvents":[\n')
        for number in range(events):
            layout = _CALL if number % kernel_every else _KERNEL
            line = layout.format(number % 499, 5_000_000_000_000 + 10 * number, number)
            file.write(f"{',' if number else ''}{line}\n")
        file.write("]}\n")


def reading(folder: Path, events: int, repeats: int) -> None:
    print("| Events | Kernels | File | benchbot | `json.load` |\n|--:|--:|--:|--:|--:|")
    path, costs = folder / "trace.json", []
    for count, kernel_every in (events, 4), (events // 10, 1), (events, 1):
        write_trace(path, count, kernel_every)
        kernels = len(range(0, count, kernel_every))
        commands = [[sys.executable, "-c", code, path, str(kernels)] for code in (_READ, _LOAD)]
        turns = [[cost_of(each, Path.cwd()) for each in commands] for _ in range(repeats)]
        ours, theirs = map(typical, zip(*turns, strict=True))
        costs.append(ours)
        size = f"{path.stat().st_size / 1e6:.0f} MB"
        print(f"| {count:,} | {kernels:,} | {size} | {ours} | {theirs} |", flush=True)
    time, memory = (large / small for small, large in zip(*costs[1:], strict=True))
    print(f"\nTen times the events take {time:.1f} times the time and {memory:.1f} the memory.")


def planting(folder: Path, traces: Sequence[Path], size: float) -> None:
    from bot.traces.json_files import unpacked

    print("| Trace | Planted | Right | Why |\n|---|---|---|---|")
    for path in traces:
        with unpacked(path) as file:
            events = json.load(file)["traceEvents"]
        for kind in SENTENCES:
            (folder / "head.json").write_text(
                json.dumps({"traceEvents": plant(events, kind, size)})
            )
            command = [*BENCHBOT, "compare", str(path), str(folder / "head.json")]
            done = subprocess.run(command, capture_output=True, text=True)
            why = "".join(re.findall(r"(?m)^Why: (.*)", done.stdout))
            right = done.returncode < 2 and is_right(kind, busiest(events), why)
            print(f"| {path.name} | {kind} | {'yes' if right else 'NO'} | {why} |", flush=True)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks traces", description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--plant", type=Path, nargs="+", help="real traces; nothing is then timed")
    parser.add_argument("--size", type=float, default=0.1, help="of a planted slowdown")
    args = parser.parse_args(argv)
    print(f"On {machine()}.\n")
    with TemporaryDirectory() as folder:
        if args.plant:
            planting(Path(folder), args.plant, args.size)
        else:
            reading(Path(folder), args.events, args.repeats)


if __name__ == "__main__":
    main()
