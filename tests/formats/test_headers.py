"""The unit and direction that a column's header or a cell gives, in every reader that has them."""

import json

import pytest

from bot.errors import InputError
from tests.support.formats import blanks, compared, described, failures, read, values, verdicts

SHARED = "(ms / TFLOPS / GB/s)"
MS, US = ("s", 1e-3, "lower"), ("s", 1e-6, "lower")
TFLOPS, GBS = ("FLOP/s", 1e12, "higher"), ("B/s", 1e9, "higher")
NONE = ("", 1, None)
BY_CASE = "{csv: {name: case}}"


def readings(header, cell=5):
    """One value under this name, from a table, a counter and a regular expression."""
    counter = {"benchmarks": [{"name": "a", "real_time": 1, header: cell}]}
    yield read(f"case\t{header}\na\t{cell}\n", BY_CASE)
    yield read(json.dumps(counter))
    yield read(f"{header}={cell}\n", "{regex: '(?P<metric>.+)=(?P<value>.+)'}")


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        (f"TFLOPS {SHARED}", TFLOPS),
        (f"Time_(ms) {SHARED}", MS),
        (f"Bandwidth_(GB/s) {SHARED}", GBS),
        (f"time {SHARED}", MS),
        (f"bandwidth {SHARED}", GBS),
        ("TFLOPS (ms/TFLOPS)", TFLOPS),
        ("Time (Time (ms) / Bandwidth (GB/s))", MS),
        ("Bandwidth (Time (ms) / Bandwidth (GB/s))", GBS),
        ("Time (Time (ms) / Speedup)", MS),
        ("Speedup (Time (ms) / Speedup)", ("", 1, "higher")),
        ("TFLOPS (GB/s / ms / TFLOPS)", TFLOPS),
        ("TFLOPS (Throughput (TFLOPS))", TFLOPS),
        ("Triton (Latency (us))", US),
        ("Triton (Time in ms)", MS),
        ("time(ms) ()", MS),
        ("BW (GB / s)", GBS),
        ("step (ms / token)", ("s/token", 1e-3, "lower")),
        *((header, US) for header in ("us_kernel", "us_asm_fp8", "us fwd", "fwd_us_median")),
        ("TFLOPS fwd", TFLOPS),
        ("ms_deform_attn_tflops", TFLOPS),
        ("copy_bw_TBps", ("B/s", 1e12, "higher")),
        ("link_Gbps", ("bit/s", 1e9, "higher")),
        ("us_reduce_ratio", NONE),
        *((header, NONE) for header in ("asm/ck", "(M, H)", "shape (B, S)", "Triton (min)")),
        ("TFLOPS (min)", TFLOPS),
        ("time (min)", ("s", 60, "lower")),
        ("ms (speedup ratio)", NONE),
        ("Triton (us (lower is better))", US),
        ("Triton (Latency (us) (lower is better))", US),
        ("Triton (Time (ms) - smaller is better)", MS),
        ("Triton (GB/s, higher is better)", GBS),
        ("TFLOPS (↑)", TFLOPS),
        *((header, NONE) for header in ("saved_us", "time saved (ms)", "Savings (MB)")),
        ("saved_tensors_ms", MS),
    ],
)
def test_a_header_with_one_reading(header, expected):
    for reading in readings(header):
        row = reading.rows[-1]
        assert ((row.unit, row.scale, row.better), row.note) == (expected, None)


@pytest.mark.parametrize(
    "header",
    [
        *(f"Triton {SHARED}", "Triton (ms, GB/s)", "Triton (TFLOPS/ms or GB/s)", "TFLOPS (ms)"),
        *("Bandwidth (ms)", "time (TFLOPS)", f"throughput {SHARED}", "TFLOPS * us"),
    ],
)
def test_a_header_with_several_readings_has_none_and_names_the_key(header):
    for reading in readings(header):
        row = reading.rows[-1]
        assert (row.unit, row.better) == ("", None)
        assert "Set `unit` in `rows:`" in row.note


def test_the_key_settles_it():
    base, head = (f"case,Triton {SHARED}\na,{value}\n" for value in (40, 20))
    settled = compared(base, head, BY_CASE, [{"metric": "Triton", "unit": "TFLOPS"}])
    assert ([row.verdict for row in settled.rows], settled.warnings) == (["regressed"], [])


def test_a_unit_that_lists_several_has_no_direction():
    entry = {"name": "a", "value": 1, "unit": SHARED.strip("()")}
    assert read(json.dumps([entry])).rows[0].better is None


def test_gbps_in_lower_case_may_be_bits_or_bytes():
    for reading in readings("copy_gbps"):
        row = reading.rows[-1]
        assert (row.unit, row.better, "bits or bytes" in row.note) == ("", "higher", True)


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        *((cell, 2.5e-3) for cell in ("2.5 (±1.25%)", "2.5 ± 0.1", "2.5 +/- 0.1 ms", "2.5±3%")),
        *((cell, 2.5e-6) for cell in ("2.5 μs", "2.5us", "2.5 us ± 90 ns", "2.5 (± 0.1) us")),
    ],
)
def test_a_cell_with_a_spread_or_a_unit(cell, expected):
    entry = {"name": "a", "unit": "ms", "value": cell}
    for reading in read(f"case;time_ms\na;{cell}\n", BY_CASE), read(json.dumps([entry])):
        assert values(reading) == {("a", "time"): expected}


@pytest.mark.parametrize("cell", ["2.5 GB/s", "2.5 warning", "2.5 3.5", "CUDA OOM", "inf", "8b"])
def test_a_cell_that_is_no_time(cell):
    reading = read(f"case;time_ms\na;{cell}\nb;1\n", BY_CASE)
    assert (list(values(reading)), list(failures(reading))) == ([("b", "time")], [("a", "time")])


def test_cells_with_units_in_a_grid_and_with_decimal_commas():
    rule = "+------+--------+\n"
    grid = rule + rule.join(
        ["| case | Eager  |\n", "| a    | 2.5 ms |\n", "| b    | 1.5 s  |\n", ""]
    )
    for text in grid, "case;Eager\na;2,5 ms\nb;1,500 s\n":
        assert values(read(text)) == {("a", "Eager"): 0.0025, ("b", "Eager"): 1.5}


@pytest.mark.parametrize("cell", ["nan", "NaN", "", "N/A", "None", "-", "not supported"])
def test_an_empty_cell_fails_only_where_the_reference_has_a_value(cell):
    table = "m,ck us,asm us\n1,5,{}\n2,6,7\n".format
    assert blanks(read(table(cell))) == [("m=1", "asm")]
    assert compared(table(cell), table(cell)).failures == []
    assert verdicts(table(4), table(cell))["m=1", "asm"] == "failed"
    gained = compared(table(cell), table(4))
    assert (gained.failures, [row.verdict for row in gained.rows].count("new")) == ([], 1)


def test_empty_cells_fail_where_they_are_all_there_is_or_one_repetition():
    assert len(failures(read("m,us\n1,nan\n2,nan\n"))) == 2
    assert list(failures(read("m,us\n1,nan\n1,5\n2,6\n"))) == [("m=1", "us")]


def test_a_repeated_column_in_a_table_that_is_lined_up():
    text = "     N   us   us\n0  1.0  2.5  3.5\n"
    for spec in None, "{csv: {name: N}}", "{csv: {name: N, value: us}}":
        assert values(read(text, spec)) == {("N=1", "us"): 2.5e-6, ("N=1", "us #2"): 3.5e-6}


def test_names_that_pandas_parts_by_one_space():
    text = "   M model_name provider  ck us\n0  1      small      asm    2.5\n"
    assert described(read(text)) == ["M=1 small asm | ck | 2.5e-06 s | lower"]


def test_what_names_a_row_of_a_table_without_a_format():
    text = "m,dropout,ck_192,solution,us,us_std,ran on\n8,0.100000,41.237,tile_a,5,1,gpu0\n"
    reading = read(text)
    assert values(reading) == {
        ("m=8 dropout=0.1", "ck_192"): 41.237,
        ("m=8 dropout=0.1", "us"): 5e-6,
    }
    assert reading.rows[0].labels == {"solution": "tile_a", "ran on": "gpu0"}


def test_parameters_name_a_row_though_a_measurement_comes_first():
    assert values(read("us,m,dtype\n5,8,bf16\n")) == {("m=8 bf16", "us"): 5e-6}


def test_a_table_without_a_unit_is_refused_with_the_format_that_it_needs():
    with pytest.raises(InputError, match=r"states no unit, .*; give it a `format` like \{csv: "):
        read("mm:\n     N  Triton\n0  1.0     2.5\n")


def test_sentences_with_commas_are_no_table():
    with pytest.raises(InputError, match="no results found"):
        read("loading, which took 5 ms\nwarm-up, 3 ms\n")


def test_beside_another_format_only_the_three_tools_tables_are_read():
    listed = '[{"name": "a", "unit": "ms", "value": 1}]\n'
    table = "| m | us |\n|--|--|\n| 1 | 2.5 |\n"
    assert read(listed + table).format == "custom-json"
    for signed in f"[aiter] summary:\n{table}", "mm:\n     N  T (ms)\n0  1.0     2.5\n":
        assert read(listed + signed).format == "custom-json+table"


@pytest.mark.parametrize("footer", ["", "\n[70 rows x 2 columns]\n"])
@pytest.mark.parametrize("spec", [None, "{csv: {name: N}}"])
def test_rows_that_pandas_left_out(spec, footer):
    text = f"       N   us\n0    1.0  2.5\n..   ...  ...\n69  70.0  3.5\n{footer}"
    with pytest.raises(InputError, match="pandas left a part of this table out"):
        read(text, spec)


@pytest.mark.parametrize(
    "label",
    [
        "Time (ms) / Bandwidth (GB/s)",
        "Throughput (TFLOPS) / Latency (ms)",
        "Latency (us) or TFLOPS",
        "Time (ms), Memory (MB)",
        "time_ms / tflops",
        "ms / speedup",
    ],
)
def test_a_label_that_names_each_of_its_units_settles_none(label):
    (row,) = read(f"case\tTriton ({label})\na\t5\n", BY_CASE).rows
    assert (row.unit, row.better) == ("", None)
    assert "several ways" in row.note
