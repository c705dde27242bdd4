"""The sample outputs of tests/formats, and readings as plain values to compare."""

from pathlib import Path

from bot.formats import read_text

SAMPLES = Path(__file__).resolve().parents[1] / "formats" / "samples"
FILES = sorted(str(path.relative_to(SAMPLES)) for path in SAMPLES.rglob("*.*"))
RESULT_FILES = [name for name in FILES if "sysinfo" not in name]


def sample(name):
    return (SAMPLES / name).read_text(encoding="utf-8")


def read(text, spec=None):
    return read_text(text, "out.txt", spec)


def values(reading):
    """Each row's value to six digits, by name and metric."""
    return {(row.name, row.metric): float(f"{row.value:.6g}") for row in reading.rows}


def failures(reading):
    return {(each.name, each.metric): each.reason for each in reading.failures}


def described(reading):
    """One line for each row and failure."""
    rows = (
        f"{row.name} | {row.metric} | {row.value:.6g} {row.unit}".rstrip()
        + f" | {row.better}{' exact' * row.exact}"
        for row in reading.rows
    )
    failed = (f"{each.name} | failed: {each.reason}" for each in reading.failures)
    return sorted([*rows, *failed])
