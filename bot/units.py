"""Units as tools spell them, their base units, and values for display."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple


class Unit(NamedTuple):
    """A printed number times `scale` is in the unit `base`."""

    base: str
    scale: float
    better: Literal["lower", "higher"] | None


def _spelt(*entries: tuple[str, Unit]) -> dict[str, Unit]:
    return {spelling: unit for spellings, unit in entries for spelling in spellings.split()}


_TIMES = _spelt(
    ("ps psec picosecond picoseconds", Unit("s", 1e-12, "lower")),
    ("ns nsec nsecs nanos nanosecond nanoseconds", Unit("s", 1e-9, "lower")),
    ("us μs usec μsec usecs micros microsecond microseconds", Unit("s", 1e-6, "lower")),
    ("ms msec msecs millis millisecond milliseconds", Unit("s", 1e-3, "lower")),
    ("s sec secs second seconds", Unit("s", 1.0, "lower")),
    ("min mins minute minutes", Unit("s", 60.0, "lower")),
    ("h hr hour hours", Unit("s", 3600.0, "lower")),
)
#: Units whose prefixes all enlarge, so that a prefix's letter case says nothing.
_LARGE = _spelt(
    ("b byte bytes", Unit("B", 1.0, "lower")),
    ("bit bits", Unit("bit", 1.0, "lower")),
    ("flop", Unit("FLOP", 1.0, None)),
    ("flops", Unit("FLOP/s", 1.0, "higher")),
    ("op", Unit("OP", 1.0, None)),
    ("ops", Unit("OP/s", 1.0, "higher")),
    ("iops", Unit("IOPS", 1.0, "higher")),
    ("hz", Unit("Hz", 1.0, "higher")),
    ("fps", Unit("frames/s", 1.0, "higher")),
    ("qps rps", Unit("requests/s", 1.0, "higher")),
    ("tok token tokens", Unit("tokens", 1.0, None)),
    ("req request requests", Unit("requests", 1.0, None)),
    ("it iter iters iteration iterations", Unit("iterations", 1.0, None)),
    ("elem element elements", Unit("elements", 1.0, None)),
    *(
        (f"{noun} {noun}s", Unit(f"{noun}s", 1.0, None))
        for noun in ("item", "key", "sample", "image", "frame", "pixel", "cell", "row", "cycle")
    ),
)
_PREFIXES = {
    spelling: scale
    for spellings, scale in (
        ("k kilo thousand", 1e3),
        ("m mega million", 1e6),
        ("g giga billion", 1e9),
        ("t tera", 1e12),
        ("p peta", 1e15),
        ("ki kibi", 2.0**10),
        ("mi mebi", 2.0**20),
        ("gi gibi", 2.0**30),
        ("ti tebi", 2.0**40),
        ("pi pebi", 2.0**50),
    )
    for spelling in spellings.split()
}
_SMALL_TO_LARGE = {"p": 1e-12, "n": 1e-9, "µ": 1e-6, "m": 1e-3, "": 1.0, "k": 1e3, "M": 1e6}
#: Spellings in which letter case does matter.
_EXACT = {
    **{
        spelling + base: Unit(base, scale, None)
        for base in "JW"
        for prefix, scale in _SMALL_TO_LARGE.items()
        for spelling in {prefix, prefix.replace("µ", "u"), prefix.replace("µ", "μ")}
    },
    **{f"{p}b": Unit("bit", _PREFIXES[p.lower()], "lower") for p in ("K", "M", "G", "T")},
    **{f"{p}ib": Unit("bit", _PREFIXES[f"{p.lower()}i"], "lower") for p in ("K", "M", "G", "T")},
    "m": _TIMES["min"],
}
_PER_CALL = {"op", "it", "iter", "iteration", "call", "run", "loop"}
#: What a size may be divided by and stay a cost.
_PER_PART = {"gpu", "device", "rank", "node", "thread", "batch", "step", "layer", "param", "entry"}
#: What is spent, and the work that is got for it: `bytes/cycle` and `tokens/J` are rates.
_RESOURCES = {
    "cycle",
    "cycles",
    "clk",
    "clock",
    "j",
    "kj",
    "mj",
    "joule",
    "w",
    "kw",
    "watt",
    "wh",
    "kwh",
    "$",
}
_WORK = {unit.base for unit in _LARGE.values()} - {"cycles"} | {"instructions", "instr", "insn"}
_UNWANTED = re.compile(
    r"(?i)(?<![a-z])(?:error|failure|fault|miss|misse|drop|retrie|stall|timeout|cost|usd)s?$|\$"
)
_NOTE = re.compile(r"\([^()]*\)|\[[^\[\]]*\]|@.*")
_STATISTIC = re.compile(r"(?i)avg\.?|average|mean|median|min|max|peak|total|p\d\d(?:\.\d+)?")
_STATED = re.compile(
    r"(?i)(?P<higher>(?:higher|bigger|larger|more) is better|↑)|(?:lower|smaller|less) is better|↓"
)
_PER = re.compile(r"/|(?:^|[ _])per[ _]", re.IGNORECASE)
#: A slash divides a list, unless it is that of a rate like `GB/s`, or `tokens/ms`.
_LIST_MARK = re.compile(
    r"[,;|&]| or | and |/(?! ?(?:s|secs?|seconds?|[nuµμm]s|min|h|hour)\b)"
    r"|(?:(?<=/s)|(?<=ops)) ?/(?= ?[nuµμm]s\b)",
    re.IGNORECASE,
)
#: As in `tokens per GPU second`.
_QUALIFIED_SECOND = re.compile(r"\w+[ -](?:s|secs?|seconds?)", re.IGNORECASE)
_PER_SECOND = re.compile(r"([kmgtp]i?)?(b)ps", re.IGNORECASE)
# A comma before exactly three digits could be a thousands separator, so it is not accepted.
_QUANTITY = re.compile(
    r"([-+]?(?:\d+(?:\.\d*|,(?!\d{3}(?!\d))\d+)?|\.\d+)(?:[eE][-+]?\d+)?)\s*((?![\d.,_\s]).*)"
)


@lru_cache(maxsize=4096)
def parse_unit(text: str) -> Unit:
    """Any text is a unit. One that is not known is its own base, and has no direction.

    A note or a second divisor stays in the base, so `GB/s (peak)` compares only with its like.
    """
    text = " ".join(text.split())
    unit = _measure(re.sub(r"(?i)(?<=sec)\.$|(?<=/s)\.$", "", text))
    return unit._replace(better=_direction(text))


def is_rate(text: str) -> bool:
    return _direction(" ".join(text.split())) == "higher"


def list_items(text: str) -> list[str]:
    """`Time (ms) / BW (GB/s)` as its two items. A mark inside brackets divides nothing."""
    items, start = [], 0
    for mark in _LIST_MARK.finditer(text):
        item = text[start : mark.start()]
        if sum(map(item.count, "([")) == sum(map(item.count, ")]")):
            items.append(item.strip())
            start = mark.end()
    return [*items, text[start:].strip()]


def listed_units(text: str) -> list[Unit]:
    """The units of a label that lists a rate and others, like `ms / TFLOPS / GB/s`."""
    if len(parts := _LIST_MARK.split(text)) < 2:
        return []
    units = [unit for part in parts if (unit := _measure(part.strip())).better]
    rates = [unit for unit in units if unit.better == "higher"]
    return units if rates and len(set(units)) > 1 else []


def _direction(text: str) -> Literal["lower", "higher"] | None:
    if stated := _STATED.search(text):
        return "higher" if stated["higher"] else "lower"
    whole = _NOTE.sub("", text).strip() or text.strip("()[] ")
    if len({unit.better for unit in listed_units(whole)}) > 1:
        return None
    counted, *divisors = (part.strip() for part in _PER.split(whole))
    top = _without_remark(counted)
    if not divisors:
        return top.better
    per = divisors[0].casefold().replace("_", " ").replace(",", " ").split() or [""]
    spent = per[0].removesuffix(".")
    if _UNWANTED.search(counted):
        return None
    if spent == "day":
        # `ns/day` is how far a simulation gets, and `hours/day` could be anything.
        return None if top.base in ("s", "J") and top.scale >= 1 else "higher"
    if top.base in ("s", "J"):
        return None if spent in _TIMES else "lower"
    # `tokens/gpu/s` is as much a rate as `tokens/s/gpu`.
    if spent in _TIMES or divisors[-1].casefold() in _TIMES or top.better == "higher":
        return "higher"
    if spent in _RESOURCES or _QUALIFIED_SECOND.fullmatch(divisors[-1]):
        return "higher" if top.base in _WORK else None
    is_work = spent in _PER_CALL or spent in _PER_PART or spent in _LARGE
    return "lower" if top.better == "lower" and is_work else None


def _without_remark(text: str) -> Unit:
    """The unit in `TFLOPS bf16` or `ms avg`. Any other word may reverse a time: `ms saved`."""
    first, _, remark = text.partition(" ")
    whole, leading = _measure(text), _measure(first.rstrip(",."))
    if not whole.better and (leading.better == "higher" or _STATISTIC.fullmatch(remark or first)):
        return leading
    return whole


def _measure(text: str) -> Unit:
    """The base and the scale. The direction holds only for a unit without a divisor."""
    if match := _PER_SECOND.fullmatch(text):
        text = f"{match[1] or ''}{'B' if match[2] == 'B' else 'bit'}/s"
    *counted, per = (part.strip() for part in _PER.split(text))
    if len(counted) != 1:
        return _simple(text)
    top = _simple(counted[0])
    if (time := _TIMES.get(per.casefold())) and top.base != "s":
        # "GFLOPS/s" and "ops/s" say "per second" twice.
        return Unit(f"{top.base.removesuffix('/s')}/s", top.scale / time.scale, "higher")
    if top.better == "lower":
        base = top.base if per.lower() in _PER_CALL else f"{top.base}/{per}"
        return Unit(base, top.scale, "lower")
    return Unit(text, 1.0, None)


def _simple(text: str) -> Unit:
    """A unit without a slash. Words may stand before it: `M keys`, `median ms`."""
    *words, last = text.split() or [""]
    unit = _word(last)
    if words and (scale := _PREFIXES.get(words[-1].lower())):
        unit = unit or Unit(last, 1.0, None)
        return unit._replace(scale=unit.scale * scale)
    if words and unit and unit.better is None:
        return Unit(text, 1.0, None)
    return unit or Unit(text, 1.0, None)


def _word(word: str) -> Unit | None:
    folded = word.casefold()  # which also turns the micro sign into the Greek letter
    if unit := _EXACT.get(word) or _TIMES.get(folded) or _LARGE.get(folded):
        return unit
    if folded in ("%", "percent", "pct"):
        return Unit("%", 1.0, None)
    if word in ("k", "K", "M", "G", "thousand", "million", "billion"):
        return Unit("", _PREFIXES[folded], None)
    for prefix, scale in _PREFIXES.items():
        if folded.startswith(prefix) and (unit := _LARGE.get(folded[len(prefix) :])):
            return unit._replace(scale=scale)
    return None


def is_binary(quantity: str) -> bool:
    """Whether it is typed in KiB, MiB and so on."""
    match = _QUANTITY.fullmatch(quantity.strip())
    return match is not None and parse_unit(match[2]).scale in BINARY_SCALES


def parse_quantity(text: str) -> tuple[float, str]:
    """`"370 ms"` as `(0.37, "s")`. A bare number has the unit `""`."""
    if match := _QUANTITY.fullmatch(text.strip()):
        unit = parse_unit(match[2])
        value = scaled(float(match[1].replace(",", ".")), unit.scale)
        if math.isfinite(value):
            return value, unit.base
    raise ValueError(f"{text!r} is not a quantity; write it like 370 ms, 4.2 GB/s or 1714")


def scaled(number: float, scale: float) -> float:
    """`number * scale`. No float is exactly 1e-3, so dividing is what makes 9 ms equal 0.009 s."""
    divisor = _DIVISORS.get(scale)
    return number / divisor if divisor else number * scale


_DIVISORS = {1e-3: 1e3, 1e-6: 1e6, 1e-9: 1e9, 1e-12: 1e12}
_LARGER = {"": 1.0, "k": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15}
_BINARY = {"": 1.0, "Ki": 2.0**10, "Mi": 2.0**20, "Gi": 2.0**30, "Ti": 2.0**40, "Pi": 2.0**50}
#: The scales of KiB, MiB and so on.
BINARY_SCALES = frozenset(_BINARY.values()) - {1.0}

#: A scale, and the suffix of a number in it.
_Prefix = tuple[float, str]


@lru_cache(maxsize=1024)
def _prefixes(unit: str, binary: bool) -> list[_Prefix]:
    """Each way to show the unit, largest first."""
    top = unit.partition("/")[0]
    if top in ("s", "J", "W"):
        steps = [(s, f" {p}{unit}") for p, s in _SMALL_TO_LARGE.items() if top != "s" or s <= 1]
    elif top in ("B", "bit", "FLOP", "OP", "Hz"):
        steps = [(s, f" {p}{unit}") for p, s in (_BINARY if binary else _LARGER).items()]
    elif unit == "%":
        steps = [(1.0, "%")]
    else:
        word = "" if unit in ("", "count") else f" {unit}"
        steps = [(1.0, word), (1e6, f" M{word}"), (1e9, f" G{word}")]
    return steps[::-1]


def format_values(values: Sequence[float | None], unit: str, *, binary: bool = False) -> list[str]:
    """The cells of one row, with four digits each. `binary` asks for MiB and not MB.

    They share one prefix, but for a value that is far from the others.
    Whole numbers, such as counts and sizes, are shown in full where rounding would hide that
    they differ.
    """
    prefixes = _prefixes(unit, binary)
    sizes = [abs(value) for value in values if value] or [1.0]
    # 1000 and 1500 MiB are easier to hold against the tool's output than 0.9766 and 1.465 GiB.
    scale, suffix = _prefix_of(min(sizes) if binary else max(sizes), prefixes)
    whole = unit != "s" and not any(size % 1 for size in sizes)
    cells = []
    for value in values:
        if value is None:
            cells.append("")
        elif not unit and 0.9999 < round(value, 7) < 1:
            # A similarity can regress in its fifth digit, and both sides would read 1.000.
            cells.append(str(round(value, 7)))
        elif 0.1 <= abs(number := value / scale) < 999.9 and not (whole and scale == 1):
            cells.append(f"{number:#.4g}{suffix}")
        else:
            near = not value or 0.1 <= abs(number) < 1e4
            own = (scale, suffix) if near else _prefix_of(abs(value), prefixes)
            cells.append(_digits(value / own[0], whole=whole and own[0] == 1) + own[1])
    if whole and "/" not in unit and len(set(cells)) < len(set(values)):
        suffix = dict(prefixes)[1.0]
        return ["" if value is None else f"{value:.0f}{suffix}" for value in values]
    return cells


def prefix_for(level: float, unit: str, *, binary: bool) -> _Prefix:
    """The scale and the unit under which a report shows `level`."""
    scale, suffix = _prefix_of(abs(level) or 1.0, _prefixes(unit, binary))
    return scale, suffix.strip()


def _digits(number: float, *, whole: bool) -> str:
    size = abs(number)
    if not size or whole or 999.95 <= size < 1e9:
        return f"{number:.0f}"
    return f"{number:#.4g}" if 1e-4 <= size < 1e9 else f"{number:.4g}"


def _prefix_of(size: float, prefixes: Sequence[_Prefix]) -> _Prefix:
    size *= 1.00005  # 999.96 is shown as 1.000 of the next prefix
    for prefix in prefixes:
        if size >= prefix[0]:
            break
    return prefix
