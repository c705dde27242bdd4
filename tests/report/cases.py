"""Comparisons to render. Their figures are made up."""

from bot.budgets.check import BudgetCheck
from bot.compare.result import (
    BenchmarkDetail,
    Column,
    ComparedRow,
    ComparedSuite,
    Comparison,
    ReportedFailure,
    RunnerSummary,
)
from bot.report.context import Context, OtherSuite
from bot.results import BenchmarkRun, Failure, Machine, RowKey

BASE = Column("base", "reference", "9f8e7d6c5b4a39281706f5e4d3c2b1a098765432")
HEAD = Column("This PR", "candidate", "a1b2c3d4e5f60718293a4b5c6d7e8f9012345678")
MI300 = Machine("MI300X", "gfx942", 1, 304, "SPX/NPS1", "EPYC 9654", "6.14.14", "7.0")
GATE = ["regression", "budget", "failure"]
CONTEXT = Context(
    title="Compute Benchmarks", parameters="gemm", run_url="https://github.example/runs/7"
)


def row(name, *values, verdict="unchanged", place=("mi300", "gemm", "sgemm"), **fields):
    values = list(values or (1.0, 1.0))
    reference = values[0]
    changes = [None] + [
        v / reference - 1 if reference and v is not None else None for v in values[1:]
    ]
    change = changes[-1]
    defaults = {
        "unit": "s",
        "better": "lower",
        "exact": False,
        "threshold": 0.02,
        "change": change,
        "interval": None if change is None else (change - 0.006, change + 0.007),
        "method": None if None in values or len(values) == 1 else "interleaved",
        "rounds": 5,
    }
    key = RowKey(*place, name, fields.pop("metric", "time"))
    return ComparedRow(key, values=values, changes=changes, verdict=verdict, **defaults | fields)


def failure(name, reason="exit status 3", column=HEAD, benchmark="sgemm", output=""):
    return ReportedFailure("mi300", "gemm", benchmark, column, Failure(name, reason, None, output))


def budget(name, passed, summary="", reason=None, suggestion=None):
    key = RowKey("mi300", "gemm", "sgemm", name, "time")
    return BudgetCheck(key, passed, reason, summary, suggestion)


def detail(benchmark="sgemm", **fields):
    defaults = {"command": f"build/{benchmark}_bench", "rounds": 11, "seconds": 340.0}
    run = BenchmarkRun("gemm", benchmark, **defaults | fields)
    return BenchmarkDetail("mi300", run, BenchmarkRun("gemm", benchmark, env=run.env))


def suite(change, verdict, name="gemm", runner="mi300", cases=12):
    return ComparedSuite(runner, name, verdict, change, (change - 0.002, change + 0.002), cases)


def comparison(*rows, **fields):
    defaults = {
        "columns": [BASE, HEAD],
        "threshold": 0.02,
        "gates": {"gemm": GATE},
        "runners": [RunnerSummary("mi300", MI300, 372.0)],
    }
    return Comparison(rows=list(rows), **defaults | fields)


def steady(count, name="copy", **fields):
    return [row(f"{name}/{i}", 4e-6 * (i + 1), 4.01e-6 * (i + 1), **fields) for i in range(count)]


def red():
    trend = [1.31, 1.32, 1.31, 1.39, 1.38, 1.32, 1.31]
    exact = {"exact": True, "method": "exact", "interval": None}
    return CONTEXT, comparison(
        *steady(6),
        row("sgemm/1024", 2.1e-4, 2.17e-4, verdict="regressed", rounds=11),
        row("sgemm/4096", 1.317e-3, 1.402e-3, verdict="regressed", trend=trend),
        row(
            "hbm",
            3.9e12,
            4.3e12,
            verdict="improved",
            metric="HBMBw",
            unit="B/s",
            better="higher",
            bounds=[(3.8e12, 4.0e12), (4.2e12, 4.4e12)],
        ),
        row("scan/8", 1.2e-5, None, verdict="failed", reason="out of memory"),
        row("sort/8", 0.5, 0.512, verdict="inconclusive", reason="too noisy after 30 rounds"),
        row(
            "sort/64",
            4.0,
            4.4,
            verdict="inconclusive",
            suspect=True,
            reason="stopped at the time limit",
        ),
        row("fft/8", None, 0.25, verdict="new", reason="base does not have it"),
        row("spill", 0.0, 64.0, verdict="regressed", metric="scratch", unit="B", **exact),
        failures=[
            failure("scan/8", "out of memory", output="allocating 96 GiB\nhipErrorOutOfMemory")
        ],
        budgets=[
            budget("sgemm/1024", True, "217 µs of at most 250 µs, 13% to spare"),
            budget(
                "sgemm/4096",
                False,
                "1.402 ms of at most 1.35 ms",
                "3.9% over",
                "- {row: sgemm/4096, max: 1.55 ms}",
            ),
        ],
        details=[
            detail(env={"HIP_FORCE_DEV_KERNARG": "1"}, output="sgemm/4096 1402 us", retries=1)
        ],
        suites=[suite(0.003, "unchanged")],
        warnings=["The GPU throttled in 2 of 11 rounds."],
    )


def green():
    clocks = row(
        "copy/0",
        2.1e9,
        2e9,
        verdict="incomparable",
        metric="clock",
        unit="Hz",
        better=None,
        reason="its direction is unknown",
        method=None,
        interval=None,
    )
    return CONTEXT, comparison(*steady(8), *steady(3, "api"), clocks, details=[detail()])


def slower_as_a_whole():
    rows = [row(f"copy/{i}", 4e-6 * (i + 1), 4.068e-6 * (i + 1)) for i in range(12)]
    return CONTEXT, comparison(*rows, suites=[suite(0.017, "regressed")], details=[detail()])


def many_runners():
    other = ("mi250", "gemm", "sgemm")
    suites = [OtherSuite("conv", "success", "No regressions, 40 unchanged", None)]
    return Context(other_suites=suites), comparison(
        *steady(6),
        *steady(6, place=other),
        row("sgemm/4096", 2e-3, 1.6e-3, verdict="improved", place=other, method="history"),
        row("sgemm/8192", 9e-3, None, verdict="missing", reason="head does not print it"),
        failures=[failure(None, column=BASE, benchmark="scan", output="Segmentation fault")],
        runners=[
            RunnerSummary("mi300", MI300, 372.0),
            RunnerSummary("mi250", Machine("MI250X", "gfx90a", 2, rocm="6.4"), 64.0),
        ],
    )


def n_way():
    labels = {"v1.json": "reference", "v2.json": "extra", "v3.json": "candidate"}
    files = {"place": ("", "", ""), "method": "single", "interval": None}
    return Context(reproduce=False), comparison(
        row("BM_copy<float>/512", 3.6e-8, 3.5e-8, 4.4e-8, verdict="regressed", **files),
        row("BM_copy<float>/64", 9e-9, None, 9.05e-9, **files),
        row("BM_read", 5e7, 1.4e8, 5e7, metric="rate", unit="B/s", better="higher", **files),
        columns=[Column(*each) for each in labels.items()],
        gates={"": GATE},
        runners=[],
    )


def check():
    return Context(reproduce=False), comparison(
        row("unet", 0.342, verdict="new", reason="there is no reference"),
        columns=[Column("unet.json", "candidate")],
        budgets=[budget("unet", True, "342 ms of at most 370 ms, 7.6% to spare")],
        runners=[],
    )


CASES = {
    each.__name__: each for each in (red, green, slower_as_a_whole, many_runners, n_way, check)
}
