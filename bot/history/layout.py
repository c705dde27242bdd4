"""Where a run lies on the data branch, and what its file holds.

A path tells the name, runner, date and commit, so that runs are chosen without being read. It
ends in a digest of the content, so that two writers never want one path for different runs.
"""

import json
import re
from dataclasses import replace
from datetime import datetime, timezone
from hashlib import sha256
from typing import NamedTuple
from urllib.parse import quote, unquote

from bot import codec
from bot.config.fields import NAME
from bot.errors import InputError
from bot.results import Run

#: The name of the default branch's runs.
MAIN = "main"
FOLDER = "runs"
COMMIT = re.compile(r"[0-9a-f]{7,64}")

_PATH = re.compile(
    rf"{FOLDER}/([\w.%~-]+)/([\w.%~-]+)/\d{{4}}-\d\d/"
    rf"(\d{{8}}T\d{{6}}\.\d{{6}}Z)_({COMMIT.pattern}|none)_[0-9a-f]+\.json",
    re.ASCII,
)


class StoredFile(NamedTuple):
    """A stored run that has not been read. Entries sort by date."""

    stamp: str
    name: str
    runner: str
    commit: str | None
    path: str
    blob: str


def check_name(name: str) -> None:
    if not NAME.fullmatch(name):
        raise InputError(
            f"{name!r} cannot name a stored run; use up to 64 letters, digits and _ . + -"
        )


def entry_at(path: str, blob: str) -> StoredFile | None:
    if not (match := _PATH.fullmatch(path)):
        return None
    name, runner, stamp, commit = match.groups()
    known = None if commit == "none" else commit
    return StoredFile(stamp, unquote(name), unquote(runner), known, path, blob)


def file_of(run: Run, name: str) -> tuple[str, bytes]:
    """The path and the content under which `run` is stored."""
    check_name(name)
    check_name(run.runner)
    date = run.date or datetime.now(timezone.utc)
    # Output is most of a run's size, and matters only where something failed.
    benchmarks = [each if each.failures else replace(each, output="") for each in run.benchmarks]
    content = codec.encode(replace(run, name=name, date=date, benchmarks=benchmarks)) + b"\n"
    commit = run.commit if COMMIT.fullmatch(run.commit or "") else "none"
    folder = f"{FOLDER}/{quote(name)}/{quote(run.runner)}/{date.year:04}-{date:%m}"
    stamp = f"{date.year:04}{date:%m%dT%H%M%S.%f}Z"
    return f"{folder}/{stamp}_{commit}_{sha256(content).hexdigest()[:12]}.json", content


def run_in(entry: StoredFile, content: bytes) -> Run:
    """Read a stored file. Its place decides the name and runner, so folders can be renamed."""
    try:
        run = codec.decode(Run, content, entry.path)
    except InputError:
        if (version := _version(content)) > 1:
            raise InputError(f"{entry.path} has version {version}; update benchbot") from None
        raise
    return replace(run, name=entry.name, runner=entry.runner)


def _version(content: bytes) -> int:
    try:
        return int(json.loads(content)["version"])
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError):
        return 0
