import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.units import format_values, parse_quantity, parse_unit


@pytest.mark.parametrize(
    ("spellings", "expected"),
    [
        ("ns|NS|nsec|ns/op|ns/iter|Nanoseconds", ("s", 1e-9, "lower")),
        ("us|µs|μs|usec", ("s", 1e-6, "lower")),
        ("ms|MS|msec|median ms| ms ", ("s", 1e-3, "lower")),
        ("m|min|minutes", ("s", 60, "lower")),
        ("ms/token", ("s/token", 1e-3, "lower")),
        ("B|bytes|B/op", ("B", 1, "lower")),
        ("MB|mb|Megabytes", ("B", 1e6, "lower")),
        ("MiB|MIB|mebibytes", ("B", 2**20, "lower")),
        ("GB/s|gb/s|GBps|bw GB/s|GBytes/sec|gigabytes per second", ("B/s", 1e9, "higher")),
        ("GiB/s", ("B/s", 2**30, "higher")),
        ("Gb/s|Gbps|Gbit/s", ("bit/s", 1e9, "higher")),
        ("TFLOPS|TFLOP/s|Tflops|TFLOPS/s", ("FLOP/s", 1e12, "higher")),
        ("GOP/s|GOPS", ("OP/s", 1e9, "higher")),
        ("token/s|tokens/sec|tok/s|tokens_per_second", ("tokens/s", 1, "higher")),
        ("M keys/sec|million keys/second|Mkeys/s", ("keys/s", 1e6, "higher")),
        ("widgets/ms", ("widgets/s", 1e3, "higher")),
        ("%|Percent", ("%", 1, None)),
        ("uJ|µJ", ("J", 1e-6, None)),
        ("MMS/CTT", ("MMS/CTT", 1, None)),
        ("", ("", 1, None)),
    ],
)
def test_spellings_of_one_unit(spellings, expected):
    assert {parse_unit(each) for each in spellings.split("|")} == {expected}


@pytest.mark.parametrize(
    ("spellings", "better"),
    [
        (
            "GB/s (peak)|GiB/s avg|GB/s HBM|MB/sec.|GB/s, read|Gbps [rx]|fps avg|GB/s @ 1 GHz",
            "higher",
        ),
        ("tok/s/gpu|tokens/gpu/s|TFLOP/s/GPU|GB/s per GPU|TFLOPS (bf16)|TFLOPS bf16", "higher"),
        ("bytes/cycle|B/clk|GB/J|tokens/J|TFLOPS/W|FLOP/cycle|MB (higher is better)", "higher"),
        ("score (larger is better)", "higher"),
        ("ms (median)|ms p99|ms/token (p50)|ms/GB|J/token|MB/GPU|bytes/element|score ↓", "lower"),
        ("bytes/widget|ms saved|MB free|errors/s|misses/sec|$/hour|s/s|% of peak|FLOP/B|x", None),
    ],
)
def test_which_way_is_better(spellings, better):
    assert {each: parse_unit(each).better for each in spellings.split("|")} == dict.fromkeys(
        spellings.split("|"), better
    )


def test_a_note_stays_in_the_base_as_stored_runs_have_it():
    assert parse_unit("GB/s (peak)") == ("B/s (peak)", 1e9, "higher")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("370 ms", (0.37, "s")),
        ("9ms", (0.009, "s")),
        ("1,5 GB/s", (1.5e9, "B/s")),
        ("2 KiB", (2048, "B")),
        ("1714", (1714, "")),
        ("-1.5e3", (-1500, "")),
    ],
)
def test_quantities(text, expected):
    assert parse_quantity(text) == expected


@pytest.mark.parametrize("text", ["", "ms", "nan", "1e999 s", "1,714", "1.2.3 ms", "1 000 ms"])
def test_what_is_no_quantity(text):
    with pytest.raises(ValueError, match="not a quantity"):
        parse_quantity(text)


@pytest.mark.parametrize(
    ("values", "unit", "cells"),
    [
        ([0.001317, None, 0.001402], "s", ["1.317 ms", "", "1.402 ms"]),
        ([50e6, 140e6], "bit/s", ["50.00 Mbit/s", "140.0 Mbit/s"]),
        ([0.0009, 0.0011], "s", ["0.9000 ms", "1.100 ms"]),
        ([0.000624, 0.0010016], "s", ["0.6240 ms", "1.002 ms"]),
        ([2e-6, 3.0], "s", ["2.000 µs", "3.000 s"]),
        ([0.0009, 0.31], "", ["0.0009000", "0.3100"]),
        ([0.999999, 0.99997, 1 - 1e-12], "", ["0.999999", "0.99997", "1.000"]),
        ([0.00099999], "s", ["1.000 ms"]),
        ([0.0, 2e-9], "s", ["0 ns", "2.000 ns"]),
        ([1714.0, 1715.0], "count", ["1714", "1715"]),
        ([2e6, 3e6], "B", ["2.000 MB", "3.000 MB"]),
        ([1048576.0, 1048600.0], "B", ["1048576 B", "1048600 B"]),
        ([3.1e8], "keys/s", ["310.0 M keys/s"]),
        ([12.5], "%", ["12.50%"]),
        ([1e-300, 1e300], "s", ["1e-288 ps", "1e+300 s"]),
        ([None], "s", [""]),
    ],
)
def test_a_row_has_four_digits_a_cell(values, unit, cells):
    assert format_values(values, unit) == cells


@given(
    st.lists(st.floats(-1e300, 1e300, allow_subnormal=False), min_size=1, max_size=3),
    st.sampled_from(["s", "B", "B/s", "bit/s", "FLOP/s", "OP/s", "tokens/s", "J", "%", ""]),
)
def test_a_cell_reads_back_as_its_value(values, unit):
    for value, cell in zip(values, format_values(values, unit), strict=True):
        assert parse_quantity(cell) == (pytest.approx(value, rel=1e-3, abs=0), unit)


@given(st.text())
def test_any_text_is_a_unit(text):
    assert parse_unit(text).scale > 0
