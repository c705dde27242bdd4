"""Values of unknown type, as the type that a format expects. A wrong type gives an empty value."""

import json
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from bot.formats.reading.error import FormatError, quoted
from bot.units import Unit, parse_unit

#: A number as C prints it. No two parts can match the same digits, which keeps a search linear.
NUMBER = r"[-+]?(?:(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?|(?i:nan|inf))"

#: Most numbers: those that have no mark before exactly three digits.
_PLAIN = re.compile(r"[0-9]+(?:\.(?:[0-9]{1,2}|[0-9]{4,}))?")
_EITHER_MARK = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_GROUPED = re.compile(r"([-+]?[1-9]\d{0,2}([.,'\s])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+))?")
_UNIT = r"[^\W\d][\w/]{0,20}|%|×"
_SPREAD = r"(?:±|\+/?-) ?\d[\d.,]*(?:e[-+]?\d+)? ?"
#: `2.5 ms`, `2.5 ± 0.1 ms`, `2.5 ms ± 90 us` or `0.0064 (±2.5%)`.
_DRESSED = re.compile(
    rf"(?P<number>[-+]?\d[\d.,]*(?:[eE][-+]?\d+)?) ?(?:(?P<unit>{_UNIT}) ?)?"
    rf"(?:\({_SPREAD}(?:{_UNIT})?\) ?(?P<after>{_UNIT})?|{_SPREAD}(?P<last>{_UNIT})?)?"
)
#: As PyTorch and NumPy print a number: `tensor(0.31, device='cuda:0')`.
_SCALAR = re.compile(rf"(?:tensor|np\.float\d+)\(({NUMBER})(?:, \w+=[^()]*)?\)")
#: Not every number: as a version, 1.10 is not 1.1.
_RESPELT = re.compile(r"-?\d+(\.0+|\.\d{4,}|(\.\d+)?[eE][-+]?\d{1,2})")
_FLAGS = {"true": "1", "false": "0"}
_NOT_IN_A_KEY = " _-#:/()[]"
_TO_LOWER = bytes(range(256)).lower()


@dataclass(frozen=True)
class Unreadable:
    """Stands for a value that cannot be read with certainty, and fails its row."""

    reason: str
    #: Its line is damaged, so no row of its table can be trusted.
    in_damaged_line: bool = True

    @classmethod
    def line(cls, text: str) -> "Unreadable":
        shown = quoted(" ".join(text.split()))
        return cls(f"the line {shown} lacks a cell or has other text in it")


class Quantity(NamedTuple):
    """A number that was printed with its spread, its unit or both."""

    number: float
    unit: Unit | None


def fold(text: str) -> str:
    """A column's name, however it is typed: `real_time` and `Real Time` give `realtime`."""
    if text.isascii():
        return text.encode().translate(_TO_LOWER, _NOT_IN_A_KEY.encode()).decode()
    text = text.lower()
    for mark in _NOT_IN_A_KEY:  # many times faster than `translate` on a log that is not ASCII
        text = text.replace(mark, "")
    return text


def as_fields(value: object) -> dict[str, Any]:
    """A JSON object, with its keys in lower case."""
    if not isinstance(value, dict):
        return {}
    return value if "".join(value).islower() else {key.lower(): each for key, each in value.items()}


def as_records(value: object) -> list[dict[str, Any]]:
    """The objects in a JSON list, with their keys in lower case."""
    if not isinstance(value, list):
        return []
    return [as_fields(each) for each in value if isinstance(each, dict)]


def as_text(value: object) -> str:
    if isinstance(value, str):
        return value.strip()
    return str(value) if value is not None and isinstance(value, int | float) else ""


def as_flag(value: object) -> bool:
    return value is not None and as_text(value).lower() in ("true", "yes", "1", "1.0")


def as_label(value: object) -> str:
    """A parameter for a row's name, the same from `256`, `256.000000` and `2.56e2`."""
    text = value.strip() if isinstance(value, str) else as_text(value)
    if text[:1].isalpha():
        return _FLAGS.get(text.lower(), text)
    return repr(float(text)).removesuffix(".0") if _RESPELT.fullmatch(text) else text


def as_labels(fields: dict[str, Any]) -> dict[str, str]:
    """The fields of a JSON object as text, with a list or an object as it is written."""
    return {
        key: json.dumps(each, sort_keys=True) if isinstance(each, list | dict) else as_label(each)
        for key, each in fields.items()
    }


def as_number(
    value: object, is_decimal: Callable[[str], bool | None] = {".": True}.get
) -> float | None:
    """A number as programs and spreadsheets write it, or None.

    `1,234` and `1.234` can be read in two ways. `is_decimal` says whether that mark is the
    decimal one here; where it does not know, the number is refused.
    """
    if not isinstance(value, str):
        return _json_number(value)
    if _PLAIN.fullmatch(value):
        return float(value)
    text = value.strip()
    if either := _EITHER_MARK.fullmatch(text):
        decimal = is_decimal(either[1])
        if decimal is None:
            raise FormatError(
                f"in {quoted(text)}, {either[1]!r} may be a decimal mark or a thousands separator;"
                " write numbers with a decimal point and no separators"
            )
        return float(text.replace(either[1], "." if decimal else ""))
    if grouped := _GROUPED.fullmatch(text):
        return float(f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}")
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return None


def as_quantity(
    text: str, is_decimal: Callable[[str], bool | None] = {".": True}.get
) -> Quantity | None:
    """None unless what follows the number is a spread or a known unit."""
    if (scalar := _SCALAR.fullmatch(text[:200])) and (number := as_number(scalar[1])) is not None:
        return Quantity(number, None)
    if not (found := _DRESSED.fullmatch(" ".join(text[:200].split()))):
        return None
    # In `2.5 ± 3%`, the spread is relative.
    spelt = found["unit"] or found["after"] or (found["last"] or "").removesuffix("%")
    unit = parse_unit(spelt) if spelt and spelt not in "x×" else None
    # `2 m` and `8b` are no minutes or bytes, and `1h` may be anything.
    if unit and spelt not in ("%", "s", "B") and (len(spelt) == 1 or not unit.better):
        return None
    number = as_number(found["number"], is_decimal)
    return None if number is None else Quantity(number, unit)


def _json_number(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return None
    try:
        return float(value)
    except OverflowError:
        return math.inf
