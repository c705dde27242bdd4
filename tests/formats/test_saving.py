"""A file gives the same rows however it was saved, or a message that names the cause."""

import csv
import io
import json
import re

import pytest

from bot.errors import InputError
from tests.support.formats import RESULT_FILES, described, read, sample, values

TABLES = [name for name in RESULT_FILES if name.endswith(".csv")]
# Bencher's keys are the user's own names.
DOCUMENTS = [n for n in RESULT_FILES if n.endswith(".json") and not n.startswith("bencher")]
LOG = '[info] up, wait\n{"level": "debug", "ms": 3}\nsaid "hi\n{"broken\n[0] ok\nids: 1,2\n'
STATS = "Name{0}Calls{0}AverageNs\nfirst{0}3{0}{1}\nsecond{0}3{0}{2}\n"

ANY_TEXT = {
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no final line end": lambda text: text.rstrip("\n"),
    "title": lambda text: f"Nightly results, week 3\n\n{text}",
    "log lines": lambda text: f"{LOG}{text}\n{LOG}",
    "colour": lambda text: re.sub(r"(?m)^.+$", "\x1b[1;32m\\g<0>\x1b[0m", text),
    "code fence": lambda text: f"```\n{text}```\n",
}


def saved(rows, delimiter=",", **options):
    csv.writer(out := io.StringIO(), delimiter=delimiter, **options).writerows(rows)
    return out.getvalue()


def decimal_commas(rows):
    def cell(text):
        return text.replace(".", ",") if re.fullmatch(r"[-+\d.e%]+", text) else text

    return saved([map(cell, row) for row in rows], ";")


def cased(change):
    return lambda rows: saved([[change(cell) for cell in rows[0]], *rows[1:]])


ANY_TABLE = {
    "semicolons": lambda rows: saved(rows, ";"),
    "decimal commas": decimal_commas,
    "tabs": lambda rows: saved(rows, "\t"),
    "quoted": lambda rows: saved(rows, quoting=csv.QUOTE_ALL),
    "padded": lambda rows: saved([[f" {cell} " for cell in row] for row in rows]),
    "empty rows": lambda rows: saved(e for row in rows for e in (row, [], [""] * len(row))),
    "empty column": lambda rows: saved([*row, ""] for row in rows),
    "title row": lambda rows: saved([["Results", *[""] * len(rows[0])], *rows]),
    "totals": lambda rows: saved([*rows, ["Total", *["1"] * (len(rows[-1]) - 1)]]),
    "upper case": cased(str.upper),
    "lower case": cased(str.lower),
}


def rows_in(text):
    # A counter is named by its header, and so follows its letter case.
    return sorted(map(str.lower, described(read(text))))


@pytest.mark.parametrize("file", RESULT_FILES)
def test_any_sample_as_text_is_saved(file):
    text = sample(file)
    assert [how for how, save in ANY_TEXT.items() if read(save(text)) != read(text)] == []


@pytest.mark.parametrize("file", TABLES)
def test_a_table_as_spreadsheets_save_it(file):
    rows = list(csv.reader(io.StringIO(sample(file))))
    expected = rows_in(sample(file))
    assert [how for how, save in ANY_TABLE.items() if rows_in(save(rows)) != expected] == []


@pytest.mark.parametrize("file", DOCUMENTS)
def test_json_in_upper_case_or_on_one_line(file):
    text = sample(file)
    upper = re.sub(r'"[\w-]+\\?":', lambda key: key[0].upper(), text)
    assert rows_in(upper) == rows_in(text)
    assert read(f"result: {json.dumps(json.loads(text))} (done)") == read(text)


@pytest.mark.parametrize(
    ("separator", "first", "second", "expected"),
    [
        (";", "1,234", "7", 1.234),
        (";", "1.234,5", "7", 1234.5),
        (";", "1\u202f234,5", "7", 1234.5),
        (";", "1.234", "7.5", 1.234),
        (",", '"1,234.5"', "7", 1234.5),
        (",", '"1,234"', "7.5", 1234),
        (",", '"1,234,567"', "7", 1234567),
        ("\t", "1,234", "7,5", 1.234),
    ],
)
def test_the_other_cells_tell_the_decimal_mark(separator, first, second, expected):
    rows = read(STATS.format(separator, first, second)).rows
    assert rows[0].value == pytest.approx(expected * 1e-9, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    ("separator", "first", "second"),
    [(",", '"1,234"', "7"), ("\t", "1,234", "7"), (";", "1.234", "7,5"), (";", "1,234", "7.5")],
)
def test_a_number_with_two_readings_is_refused(separator, first, second):
    with pytest.raises(InputError, match=r"out.txt:2: .*decimal mark or a thousands separator"):
        read(STATS.format(separator, first, second))


def test_a_bare_decimal_comma_between_commas_is_refused():
    with pytest.raises(InputError, match=r"out.txt:2: this row has 4 cells and needs 3"):
        read(STATS.format(",", "12,5", "7"))


def test_a_cell_may_span_lines_and_a_stray_quote_swallows_no_row():
    text = 'command,user,system,median\n"two\nlines",1,1,5e-9\nwarning: "x\n"b",1,1,6e-9\n'
    assert values(read(text)) == {("two lines", "time"): 5e-9, ("b", "time"): 6e-9}


def test_one_output_may_hold_several_documents_and_formats():
    entry = '[{{"name": "{}", "unit": "s", "value": 1}}]\n'.format
    reading = read(f"{entry('a')}next\n{entry('b')}{sample('iree-stats.json')}{entry('c')}")
    assert reading.format == "custom-json+iree-stats"
    assert [row.name for row in reading.rows] == ["a", "b", "c", "module"]
