"""Kernel traces in rocprofv3's layout, and a stand-in for rocprofv3 that replays them."""

import csv
import io
import os

_HEADER = "Kind Agent_Id Dispatch_Id Kernel_Name Start_Timestamp End_Timestamp Grid_Size_X"

# It runs the command, and then "traces" it by copying the trace.csv of the working directory.
ROCPROFV3 = """\
#!/bin/sh -e
[ "$1 $2 $3 $4 $6" = "--kernel-trace --output-format csv -d --" ]
folder=$5/machine
shift 6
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


def install_rocprofv3(folder, monkeypatch, script=ROCPROFV3):
    folder.mkdir(exist_ok=True)
    (folder / "rocprofv3").write_text(script)
    (folder / "rocprofv3").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
