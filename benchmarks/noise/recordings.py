"""Measurements of unchanged code: read from a folder, or made on this machine."""

import gzip
import subprocess
import sys
from pathlib import Path

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from bot.errors import InputError
from bot.results import Better

ROUNDS = 30
LAUNCHES = 2 * ROUNDS


class RecordedRow(BaseModel):
    better: Better
    #: In time order. None or 0 where a night has no value.
    values: list[float | None]


class Group(BaseModel):
    """One machine's rows."""

    rows: dict[str, RecordedRow]
    #: For a history of nights: those on which the code was the same as the night before.
    unchanged: list[int] | None = None
    #: The whole machine changed its speed part-way, which is a true step.
    machine_shift: bool = False


class _File(BaseModel):
    groups: list[Group] = Field(min_length=1)


def read_folder(folder: Path) -> dict[str, list[Group]]:
    recordings = {}
    for path in sorted(folder.rglob("*.json.gz")):
        try:
            groups = _File.model_validate_json(gzip.decompress(path.read_bytes())).groups
        except (OSError, EOFError, ValidationError) as error:
            raise InputError(f"{path} is not a recording; see docs/method.md: {error}") from None
        recordings[path.name.removesuffix(".json.gz")] = groups
    if not recordings:
        raise InputError(f"{folder} holds no recording (*.json.gz); see docs/method.md")
    return recordings


def record() -> list[Group]:
    """Twice the launches that one report can use, so that each may start somewhere else."""
    command = [sys.executable, "-I", str(Path(__file__).with_name("workload.py"))]
    parse = TypeAdapter(dict[str, float]).validate_json
    launches = [parse(subprocess.check_output(command)) for _ in range(2 * LAUNCHES)]
    windows = (launches[start : start + LAUNCHES] for start in range(LAUNCHES))
    return [
        Group(
            rows={
                name: RecordedRow(better="lower", values=[launch[name] for launch in window])
                for name in window[0]
            }
        )
        for window in windows
    ]
