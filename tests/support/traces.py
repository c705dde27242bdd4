"""Traces in the layouts of rocprofv3 and torch.profiler, and a stand-in for rocprofv3."""

import csv
import io
import json
import os

from bot.traces.events import collect
from bot.traces.trace import sum_up

_HEADER = "Kind Agent_Id Dispatch_Id Kernel_Name Start_Timestamp End_Timestamp Grid_Size_X"

# It runs the command, and then "traces" it by copying the trace.csv of the working directory.
ROCPROFV3 = """\
#!/bin/sh -e
[ "$1" != --help ] || exec echo "--output-format {csv,json}"
[ "$1 $2 $3 $4 $5 $7" = "--kernel-trace --memory-copy-trace --output-format csv -d --" ]
folder=$6/machine
shift 7
TRACED=1 "$@"
mkdir -p "$folder"
cp trace.csv "$folder/$$_kernel_trace.csv"
"""


def trace(kernels):
    """`kernels` gives each name its calls, and the microseconds of one."""
    text, now = io.StringIO(), 1_614_963_487_781_917
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(_HEADER.split())
    for name, (calls, microseconds) in kernels.items():
        for number in range(calls):
            start, now = now, now + round(microseconds * 1000)
            writer.writerow(["KERNEL_DISPATCH", "Agent 2", number, name, start, now, 256])
    return text.getvalue()


def summed(kernels):
    """The Trace of kernels that run back to back. Each has its calls, and the seconds of one."""
    events, now = [], 0
    for name, (calls, seconds) in kernels.items():
        events += [(name, 0, now + number * seconds, seconds) for number in range(calls)]
        now += calls * seconds
    return sum_up([collect(events, 1, lambda: None)], lambda _: {})


def torch_trace(steps=20, gemm=300, norms=2, copies=1, gap=100, name="gemm<64>"):
    """A model's steps as torch.profiler writes them. Times are in microseconds."""
    step = [("gpu_memcpy", "Memcpy HtoD", 50)] * copies
    step += [("kernel", name, gemm), *[("kernel", "norm", 50)] * norms]
    events, now = [{"ph": "M", "name": "process_name", "pid": 7, "args": {}}], 1_700_000_000_000
    for _ in range(steps):
        events.append({"ph": "X", "cat": "cpu_op", "name": "mm", "pid": 7, "ts": now, "dur": 900})
        for kind, what, took in step:
            events.append({"ph": "X", "cat": kind, "name": what, "pid": 0, "ts": now, "dur": took})
            now += took
        now += gap
    return json.dumps({"schemaVersion": 1, "traceEvents": events})


def install_rocprofv3(folder, monkeypatch, script=ROCPROFV3):
    folder.mkdir(exist_ok=True)
    (folder / "rocprofv3").write_text(script)
    (folder / "rocprofv3").chmod(0o755)
    monkeypatch.delenv("BENCHBOT_PROFILE", raising=False)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
