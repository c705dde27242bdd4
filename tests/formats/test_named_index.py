"""What pandas prints after `groupby`, `pivot` and `set_index`."""

import pytest

from bot.errors import InputError
from tests.support.formats import failures, read, sample, values, verdicts


def padded(*lines):
    width = max(map(len, lines))
    return "".join(f"{line:<{width}}\n" for line in lines)


GROUPED = padded("      time_us  TFLOPS", "M", "8        14.0   125.5", "1024   1284.0    20.5")
NESTED = padded(
    "                 time (ms)",
    "op         M",
    "flash attn 8           1.5",
    "           1024        2.5",
    "mm         8           3.5",
)


def test_an_outer_level_holds_for_the_rows_below_it():
    expected = {
        ("flash attn M=8", "time"): 1.5e-3,
        ("flash attn M=1024", "time"): 2.5e-3,
        ("mm M=8", "time"): 3.5e-3,
    }
    assert values(read(NESTED)) == values(read(NESTED, "{csv: {name: [op, M]}}")) == expected


def test_an_upper_name_spans_its_columns():
    text = padded(
        "        time_us        TFLOPS",
        "backend      ck triton     ck",
        "M",
        "8          12.0   16.0    2.5",
    )
    assert values(read(text)) == {
        ("M=8", "time_us ck"): 12e-6,
        ("M=8", "time_us triton"): 16e-6,
        ("M=8", "TFLOPS ck"): 2.5e12,
    }


def test_columns_that_are_named_by_numbers():
    text = padded("   time_us", "M     8       1024", "op", "mm    14.0  1284.0")
    assert values(read(text)) == {("mm", "time_us 8"): 14e-6, ("mm", "time_us 1024"): 1284e-6}


def test_a_slowdown_beside_another_table_is_seen():
    base = f"{sample('table-aiter.txt')}\n{GROUPED}"
    assert verdicts(base, base.replace("14.0", "28.0"))["M=8", "time"] == "regressed"


@pytest.mark.parametrize("cell", ["14.0", "1284.0"])
def test_a_damaged_line_fails_the_table(cell):
    reading = read(GROUPED.replace(cell, f"{cell} warning\n"))
    assert not reading.rows
    assert failures(reading)


def test_a_shortened_table_is_refused():
    with pytest.raises(InputError, match="left a part"):
        read(GROUPED + "..        ...     ...\n")
