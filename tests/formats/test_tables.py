"""`csv` on the tables that pandas, tabulate, Triton and PyTorch print, and labels."""

import json
from textwrap import indent

import pytest

from bot.errors import InputError
from bot.formats import check_format
from tests.support.formats import SAMPLES, blanks, failures, read, values

#: pandas and tabulate printed these.
PRINTED = sorted((SAMPLES.parent / "tables").iterdir())
GEMM = "{csv: {name: [m, dtype], value: [ck us, asm us], labels: kernel}}"
TRITON = (
    "{}:\n        N    Triton     {}\n0   128.0  11.50000  10.25000\n1   256.0  {:>8}  20.25000\n"
)


@pytest.mark.parametrize("path", PRINTED, ids=lambda path: path.name)
def test_each_way_of_printing_a_table(path):
    reading = read(path.read_text(encoding="utf-8"), GEMM)
    assert values(reading) == {
        ("m=1 bf16", "ck"): 7.1234e-6,
        ("m=1 bf16", "asm"): 6.4321e-6,
        ("m=32 fp8 e4m3", "ck"): 9.5e-6,
        ("m=32 fp8 e4m3", "asm"): 8.75e-6,
        ("m=4096 bf16", "ck"): 1210.25e-6,
        ("m=4096 bf16", "asm"): 1100.5e-6,
    }
    assert (reading.rows[-1].labels, reading.failures) == ({"kernel": "fallback"}, [])


@pytest.mark.parametrize("path", PRINTED, ids=lambda path: path.name)
def test_an_indented_table_gives_the_same_rows(path):
    text = path.read_text(encoding="utf-8")
    assert read(indent(text, "    "), GEMM) == read(text, GEMM)


def test_a_blank_cell_moves_no_other():
    reading = read(TRITON.format("blur", "Torch", ""), "{csv: {name: N}}")
    assert values(reading)["N=256", "Torch"] == 20.25
    assert (blanks(reading), failures(reading)) == ([("N=256", "Triton")], {})


def test_tables_are_told_apart_by_their_titles():
    text = TRITON.format("fwd", "Torch", "22.50000") + TRITON.format("bwd", "Torch", "45.00000")
    rows = values(read(text, "{csv: {name: N, value: Triton}}"))
    assert (rows["N=256 #table=fwd", "Triton"], rows["N=256 #table=bwd", "Triton"]) == (22.5, 45)


def test_a_table_with_other_columns_is_not_read_under_these():
    text = TRITON.format("fwd", "Torch", "22.50000") + TRITON.format("bwd", "Other", "45.00000")
    reading = read(text, "{csv: {name: N, value: Torch}}")
    assert (list(values(reading).values()), reading.failures) == ([10.25, 20.25], [])


@pytest.mark.parametrize(
    "text", ["    N   us\n0   1  2.5\n..  ..  ...\n", "   N   us  \\\n0  1  2.5\n"]
)
def test_a_table_that_pandas_shortened_is_refused(text):
    with pytest.raises(InputError, match=r"to_string\(\)"):
        read(text, "{csv: {name: N}}")


@pytest.mark.parametrize(
    ("column", "cells", "expected"),
    [
        ("dtype", ("f16", "f32"), {"m=8 #dtype=f16": 1, "m=8 #dtype=f32": 5}),
        ("k", ("64", "512"), {"m=8 #k=64": 1, "m=8 #k=512": 5}),
        ("dropout", ("0.1", "0.5"), {"m=8": 1, "m=8 #2": 5}),
        ("run", ("1", "2"), {"m=8": 3}),
        ("TFLOPS", ("9", "2"), {"m=8": 3}),
    ],
)
def test_rows_of_one_name_are_repetitions_only_if_described_alike(column, cells, expected):
    table = read(f"m,{column},x\n8,{cells[0]},1\n8,{cells[1]},5\n", "{csv: {name: m, value: x}}")
    entries = [{"name": "m=8", "value": v, column: c} for v, c in zip((1, 5), cells, strict=True)]
    for reading in table, read(json.dumps(entries)):
        assert {row.name.lower(): row.value for row in reading.rows} == expected


def test_labels_from_a_regex_and_from_json():
    spec = r"{regex: '(?P<name>\w+) by (?P<kernel>\w+): (?P<value>\S+)', labels: kernel}"
    entry = {"name": "gemm", "value": 5, "labels": {"kernel": "asm\x1b"}}
    for reading in read("gemm by asm: 5\n", spec), read(json.dumps([entry])):
        assert [(row.name, row.labels) for row in reading.rows] == [("gemm", {"kernel": "asm"})]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("{regex: '(?P<value>.)', labels: kernel}", "needs a group of its own"),
        ("{regex: '(?P<kernel>.)', labels: kernel}", "no group holds the number"),
        ("{csv: {name: m}, labels: kernel}", "go inside `csv`"),
    ],
)
def test_labels_that_cannot_work(spec, message):
    with pytest.raises(InputError, match=message):
        check_format(spec)


def test_a_markdown_table_whose_last_column_has_no_header():
    text = "| case | us |   |\n|---|--:|--:|\n| a | 2.5 | 0 |\n"
    assert values(read(text, "{csv: {name: case}}")) == {("a", "us"): 2.5e-6}


def test_pipes_between_quoted_cells():
    text = '"case"|"us"\n"a|b"|"2.5"\n'
    assert values(read(text, "{csv: {name: case}}")) == {("a|b", "us"): 2.5e-6}
