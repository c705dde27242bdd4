"""The sample outputs of tests/formats, and readings as plain values to compare."""

from pathlib import Path

from bot.compare.runs import compare_runs
from bot.config import Config
from bot.formats import read_text
from bot.formats.from_config import apply_settings
from bot.results import Machine, Place, Run

SAMPLES = Path(__file__).resolve().parents[1] / "formats" / "samples"
FILES = sorted(str(path.relative_to(SAMPLES)) for path in SAMPLES.rglob("*.*"))
RESULT_FILES = [name for name in FILES if "sysinfo" not in name]


def sample(name):
    return (SAMPLES / name).read_text(encoding="utf-8")


def read(text, spec=None):
    return read_text(text, "out.txt", spec)


def compared(base, head, spec=None, rows=()):
    """Two outputs, as `benchbot compare` sees them under these `rows:`."""
    config = Config.model_validate({"rows": rows})
    lookup = config.row_settings(Place(), Machine())
    runs = [Run.of(apply_settings(read(text, spec), lookup)) for text in (base, head)]
    return compare_runs(runs, ["base", "head"], config)


def verdicts(base, head, spec=None, rows=()):
    return {(r.key.name, r.key.metric): r.verdict for r in compared(base, head, spec, rows).rows}


def values(reading):
    """Each row's value to six digits, by name and metric."""
    return {(row.name, row.metric): float(f"{row.value:.6g}") for row in reading.rows}


def failures(reading):
    return {(each.name, each.metric): each.reason for each in reading.failures if not each.blank}


def blanks(reading):
    return [(each.name, each.metric) for each in reading.failures if each.blank]


def described(reading):
    """One line for each row and failure."""
    rows = (
        f"{row.name} | {row.metric} | {row.value:.6g} {row.unit}".rstrip()
        + f" | {row.better}{' exact' * row.exact}"
        for row in reading.rows
    )
    failed = (f"{each.name} | failed: {each.reason}" for each in reading.failures if not each.blank)
    return sorted([*rows, *failed])
