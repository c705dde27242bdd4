"""What holds for every format's sample: outputs can be joined, prefixed and written into."""

import re
from collections import Counter
from contextlib import suppress
from functools import cache
from random import Random

import pytest

from bot.errors import InputError
from tests.support.formats import RESULT_FILES, SAMPLES, read, sample, values

TABLES = SAMPLES.parent / "tables"
TABLE_FORMAT = "{csv: {name: [m, dtype], value: [ck us, asm us]}}"
REGEX = r"{regex: '^(?P<name>\w+) took (?P<value>\S+) (?P<unit>ms)$'}"
OUTPUTS = {name: (sample(name), None) for name in RESULT_FILES} | {
    path.name: (path.read_text(encoding="utf-8"), TABLE_FORMAT) for path in sorted(TABLES.iterdir())
}
every_output = pytest.mark.parametrize(("text", "spec"), OUTPUTS.values(), ids=OUTPUTS)

PREFIXES = [
    "[1,0]<stdout>:",
    "[prterun-box-77@1,3]<stdout>: ",
    "[1,0][box:77]<stdout>: ",
    "[0]<stdout>:",
    "Wed Mar  4 10:11:12 2026<stdout>:",
    "Wed Mar  4 10:11:12 2026[1,0]<stdout>:",
    "[Wed Mar  4 10:11:12 2026][1,0]<stdout>: ",
    "[0] ",
    " 0: ",
    "12: ",
    "[rank0]:",
    "[rank0]: ",
    "bench-1  | ",
    "2026-03-04T10:11:12.1234567Z ",
    "bench\tRun it\t2026-03-04T10:11:12.1234567Z ",
    "2026-03-04T10:11:12.1234567Z 3: [1,0]<stdout>:",
]
LOG_LINES = [
    "box:11:11 [0] NCCL INFO AllReduce: 1048576 Bytes -> Algo 1 proto 2 time 31.5",
    "warning: clocks are low, trying again in 5 s",
    "2026-03-04 10:11:12 INFO loaded 3, 4, 5",
    "[info] using device 0",
    "a,b,c,d",
]


def prefixed(text, prefix):
    return "".join(prefix + line for line in text.splitlines(keepends=True))


@cache
def whole(text, spec):
    return read(text, spec)


def with_other_digit(text, cell):
    """The text with another first digit in this cell."""
    return f"{text[: cell.start()]}{int(cell[0][0]) % 9 + 1}{text[cell.start() + 1 :]}"


@cache
def cells_of(text, spec):
    """A seeded few of the numbers that name no row, and whether each is a row's value."""
    rows = values(whole(text, spec))
    cells = list(
        re.finditer(r'(?:(?<![^\s,"|{(])|(?<=":))\d[\d.]*(?:e[-+]\d+)?(?![^\s,"|])(?!":)', text)
    )
    found = []
    for cell in Random(0).sample(cells, len(cells)):
        with suppress(InputError):
            changed = values(read(with_other_digit(text, cell), spec))
            if changed.keys() == rows.keys():
                found.append((cell, changed != rows))
        if len(found) >= 20 and any(measured for _, measured in found):
            break
    return found


def with_other_values(text, spec):
    """One changed repetition may leave the median as it is, so cells change until a row does."""
    rows = values(whole(text, spec))
    for cell, _ in reversed(cells_of(text, spec)):
        text = with_other_digit(text, cell)
        if values(read(text, spec)) != rows:
            return text
    raise AssertionError("no cell holds a value")


@every_output
def test_joining_two_outputs_loses_neither(text, spec):
    other = with_other_values(text, spec)
    first, second, both = (read(each, spec) for each in (text, other, f"{text}\n{other}"))
    apart = Counter([*values(first).values(), *values(second).values()])
    assert Counter(values(both).values()) == apart
    assert len(both.failures) >= len(first.failures) + len(second.failures)


@every_output
def test_a_prefix_on_each_line_changes_nothing(text, spec):
    expected = read(text, spec)
    assert [each for each in PREFIXES if read(prefixed(text, each), spec) != expected] == []


def test_a_regex_sees_no_prefix_unless_it_asks_for_one():
    text = "scan took 5 ms\nsort took 7 ms\n"
    assert [
        each for each in PREFIXES if read(prefixed(text, each), REGEX) != read(text, REGEX)
    ] == []
    by_rank = r"{regex: '^(?P<rank>\d+): scan took (?P<value>\S+)'}"
    assert list(values(read(prefixed(text, "3: "), by_rank))) == [("rank=3", "value")]


@pytest.mark.parametrize("prefix", ["[1,{}]<stdout>:", "{}: "])
def test_ranks_that_write_at_the_same_time_keep_their_own_tables(prefix):
    text = sample("google-benchmark.csv")
    other = text.replace("4096,", "8192,")
    ranks = (prefixed(each, prefix.format(rank)) for rank, each in ((1, other), (0, text)))
    turns = zip(*(each.splitlines(keepends=True) for each in ranks), strict=True)
    assert read("".join(map("".join, turns))) == read(text + other)


def test_an_error_names_the_line_of_the_file_though_ranks_took_turns():
    with pytest.raises(InputError, match=r"out.txt:1: the table has a header and no rows"):
        read("1: Name,Calls,AverageNs\n0: up\n0: down\n")


def outcome(damaged, text, spec):
    """`same`, `failure` or `wrong`. A failure may leave rows out, and changes no other."""
    try:
        reading = read(damaged, spec)
    except InputError:
        return "failure"
    good = whole(text, spec)
    if values(reading) == values(good) and len(reading.failures) == len(good.failures):
        return "same"
    if not set(values(reading).values()) <= set(values(good).values()):
        return "wrong"
    failed = {(each.name, each.metric) for each in reading.failures}
    return "failure" if failed - {(each.name, each.metric) for each in good.failures} else "wrong"


@every_output
def test_a_log_line_between_any_two_lines(text, spec):
    random = Random(0)
    starts = [each.start() for each in re.finditer("^", text, re.MULTILINE)]
    for start in random.sample(starts, min(len(starts), 20)):
        line = random.choice(LOG_LINES)
        damaged = f"{text[:start]}{line}\n{text[start:]}"
        assert outcome(damaged, text, spec) != "wrong", damaged[max(start - 70, 0) : start + 140]


@every_output
def test_a_log_line_before_inside_or_after_a_cell_or_the_cell_blank(text, spec):
    random = Random(0)
    for cell, _ in cells_of(text, spec)[-20:]:
        start, end = cell.span()
        blank = text[:start] + " " * len(cell[0]) + text[end:]
        assert outcome(blank, text, spec) != "wrong", blank[max(start - 70, 0) : end + 70]
        place = random.choice([start, end, random.randint(start, end)])
        damaged = f"{text[:place]}{random.choice(LOG_LINES)}\n{text[place:]}"
        assert outcome(damaged, text, spec) != "wrong", damaged[max(place - 70, 0) : place + 140]


@pytest.mark.parametrize(
    ("file", "after"),
    [
        ("blas-bench.txt", "T,N,128,128,128,bf16_r"),
        ("catch2.txt", "high std dev\n" + "-" * 60),
        ("compute-benchmarks.csv", "("),
        ("rccl-tests.txt", "#wrong     tim"),
        ("rocprof-stats.csv", '"__amd_ro'),
        ("workload/pmc_perf.csv", '"axpy(f'),
    ],
)
def test_a_log_line_inside_a_name_a_header_or_a_rule(file, after):
    text = sample(file)
    assert after in text
    for line in LOG_LINES[:4]:
        assert outcome(text.replace(after, f"{after}{line}\n", 1), text, None) != "wrong", line
