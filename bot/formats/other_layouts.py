"""Output of a known tool in a layout that is not read, and the flag that gives one that is."""

import re

_IN_RESULTS = "and name the file in `results:`"
#: How to recognise it, what it is, and what to do.
_LAYOUTS = (
    (r"\| +Samples +\| +CPU Time +\|", "NVBench's Markdown", f"pass --json FILE, {_IN_RESULTS}"),
    (r"Benchmark,Device,Device Name,", "NVBench's CSV", f"pass --json FILE, {_IN_RESULTS}"),
    (
        r"Name \(time in \w+\) +Min|name,min,max,mean,stddev,median,iqr",
        "pytest-benchmark's table",
        f"pass --benchmark-json=FILE, {_IN_RESULTS}",
    ),
    (
        r"Serving Benchmark Result",
        "the summary of a serving benchmark",
        f"pass --save-result (vLLM) or --output-file FILE (SGLang), {_IN_RESULTS}",
    ),
    (
        r"Avg latency: \S+ seconds|Throughput: \S+ requests/s, ",
        "vLLM's summary",
        f"pass --output-json FILE, {_IN_RESULTS}",
    ),
    (
        r"Time \((?:mean ± .|abs ≡)\):|\| Command \| Mean \[",
        "hyperfine's summary",
        f"pass --export-json FILE, {_IN_RESULTS}",
    ),
    (r"INSERT INTO (?:test|llama_bench) \(build_commit", "llama-bench's SQL", "pass --output json"),
    (r"TestCase +Mean +Median +StdDev", "the table of compute-benchmarks", "pass --csv"),
    (
        r'"catch2-version"|<testsuite name="[^"\n]*" errors=',
        "a report without Catch2's timings",
        "pass --reporter xml",
    ),
    (r'"Action": ?"(?:start|run|output)"', "the events of `go test -json`", "leave out -json"),
    (r"numCycle, ?collective,", "the CSV of rccl-tests", "pass -Z json, or read what it prints"),
    (r'"nccl_version"', "the -J file of nccl-tests", "leave out -J, and read what it prints"),
    (
        r'"rocprofiler-sdk-tool"|"Kind","Agent_Id"|"Node_Id","Logical_Node_Id"',
        "a file of rocprofv3 without kernel times",
        "pass --kernel-trace --stats --output-format csv, and read the *kernel_stats.csv",
    ),
    (
        r"MIOpenDriver \w+ -|Convolution Verifies OK",
        "MIOpenDriver's output without times",
        "pass -t 1",
    ),
    (
        r"TransferBench v\d",
        "TransferBench's output without a matrix or a line for each transfer",
        "run `p2p`, `a2a`, a config file or `cmdline`, with OUTPUT_TO_CSV=0",
    ),
)


def refusal(text: str) -> str | None:
    for pattern, what, cure in _LAYOUTS:
        if re.search(pattern, text):
            return f"this is {what}, which is not read; {cure}"
    return None
