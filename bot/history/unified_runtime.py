"""Reading a run that unified-runtime's benchmark scripts saved, with its name, date and commit."""

import json
from collections import defaultdict
from dataclasses import replace
from datetime import datetime
from typing import Any

from pydantic import TypeAdapter

from bot.errors import InputError
from bot.formats import read_text
from bot.formats.reading import as_fields, as_records, as_text
from bot.results import BenchmarkRun, Machine, Run, Series, in_utc


def read_saved_run(text: str, source: str) -> Run:
    """A nightly that failed was saved too, and comes back without benchmarks."""
    saved = _fields(text, source)
    repo = as_text(saved.get("github_repo"))
    run = Run(
        runner="",
        benchmarks=[],
        commit=as_text(saved.get("git_hash")) or None,
        date=_date(saved, source),
        name=as_text(saved.get("name")) or None,
        repo_url=f"https://github.com/{repo}" if repo else None,
    )
    if saved["results"] == []:
        return run
    reading = read_text(text, source, "saved-runs")
    suites = {
        as_text(each.get("label")): as_text(each.get("suite"))
        for each in as_records(saved["results"])
    }
    rows = defaultdict(list)
    for row in reading.rows:
        rows[suites.get(row.name, "")].append(Series.of(row))
    run.benchmarks = [BenchmarkRun(suite, "", rows=each) for suite, each in rows.items()]
    driver = as_text(saved.get("compute_runtime"))
    known = None if driver.lower() in ("", "unknown") else driver
    run.machine = replace(reading.machine or Machine(), driver=known)
    return run


def _fields(text: str, source: str) -> dict[str, Any]:
    try:
        document = json.loads(text)
        document = json.loads(document) if isinstance(document, str) else document
    except (ValueError, RecursionError):
        document = None
    if isinstance(document, list) and document and isinstance(document[0], str):
        raise InputError(f"{source} is from before unified-runtime saved a run's date and commit")
    if "results" not in (fields := as_fields(document)):
        raise InputError(
            f"{source} is neither github-action-benchmark's data.js "
            "nor a run that unified-runtime saved"
        )
    return fields


def _date(saved: dict[str, Any], source: str) -> datetime:
    try:
        return in_utc(TypeAdapter(datetime).validate_python(saved.get("date")))
    except ValueError:
        raise InputError(f"{source}: the run has no valid `date`") from None
