"""report.json."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import msgspec

from bot.compare import gate
from bot.compare.result import ComparedRow, Comparison
from bot.environments import of_suites
from bot.kernels.changes import merge_diffs
from bot.kernels.wording import change_data
from bot.report.profile_data import profile_data

#: Rows are written in batches, so that memory does not grow with the report.
BATCH = 500


def report_json(comparison: Comparison) -> Iterator[bytes]:
    yield encode(_outline(comparison))[:-1] + b',"rows":['
    for start in range(0, len(comparison.rows), BATCH):
        batch = encode([_row(row) for row in comparison.rows[start : start + BATCH]])
        yield (b",\n" if start else b"\n") + batch[1:-1]
    yield b"\n]}\n"


def encode(value: object) -> bytes:
    """JSON in which a number that is not finite is null."""
    try:
        return msgspec.json.encode(value, enc_hook=float)  # for NumPy's floats
    except UnicodeEncodeError:
        # A file name that is not UTF-8, or an escape in a tool's JSON, leaves lone surrogates.
        encodable = json.dumps(value, ensure_ascii=False).encode(errors="replace")
        return msgspec.json.encode(json.loads(encodable))


def _outline(comparison: Comparison) -> dict[str, Any]:
    kernels = merge_diffs(each.diff for each in comparison.kernels)
    untraced = [
        f"There is no {what} of {each.label}: {why}."
        for each in comparison.profiles
        for what, why in each.problems.items()
    ]
    return {
        "version": 1,
        "passed": gate.passes(comparison),
        "columns": [
            {"label": column.label, "role": column.role, "commit": column.commit}
            for column in comparison.columns
        ],
        "warnings": comparison.warnings + untraced,
        "runners": [
            {
                "runner": each.name,
                "seconds": each.seconds,
                "build_seconds": each.build_seconds,
                "kept_builds": [build._asdict() for build in each.kept],
            }
            for each in comparison.runners
        ],
        "cards": [
            {"runner": each.runner, **each.head.target._asdict(), "gpus": each.head.gpus}
            for each in comparison.details
            if each.head.gpus and not each.head.chooses_gpu
        ],
        "suites": [
            {
                "runner": each.runner,
                "suite": each.suite,
                "change": each.change,
                "interval": each.interval,
                "verdict": each.verdict,
            }
            for each in comparison.suites
        ],
        "failures": [
            {
                "runner": each.runner,
                "suite": each.suite,
                "benchmark": each.benchmark,
                "name": each.failure.name,
                "column": each.column.label,
                "reason": each.failure.reason,
            }
            for each in comparison.failures
        ],
        "budgets": [
            {**check.key._asdict(), "passed": check.passed, "reason": check.reason}
            for check in comparison.budgets
        ],
        "environment": [asdict(each) for each in of_suites(comparison.environment)],
        "kernels": [change_data(each) for each in kernels.changes],
        "kernel_counts": {"same": kernels.same, **kernels.counts},
        "profiles": [profile_data(each) for each in comparison.profiles if each.has_figures],
    }


def _row(row: ComparedRow) -> dict[str, Any]:
    runner, suite, benchmark, name, metric = row.key
    return {
        "runner": runner,
        "suite": suite,
        "benchmark": benchmark,
        "name": name,
        "metric": metric,
        "unit": row.unit,
        "better": row.better,
        "exact": row.exact,
        "values": row.values,
        "changes": row.changes,
        "change": row.change,
        "interval": row.interval,
        "verdict": row.verdict,
        "confirmed": row.confirmed,
        "suspect": row.suspect,
        "reason": row.reason,
        "labels": row.labels or {},
    }
