"""Bad input gives rows or a refusal that names the place, and never anything else."""

import json
import math
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.codec import encode
from bot.errors import InputError
from bot.formats import MAX_BYTES, read_path
from bot.formats.reading.limits import MAX_LINES, MAX_NAME, MAX_ROWS
from bot.results import Run
from tests.support.formats import RESULT_FILES, SAMPLES, read, sample

ODD_TOKENS = [
    *("", " ", "\n", ",", ";", '"', "{", "}", "[", "]", "#", "\0", "\x1b[", "\ud800", "²", "\\"),
    *("nan", "-inf", "0", "-1", "1e308", "1e999", "9" * 5000, "1,234", "N/A", "null"),
]
ODD_VALUES = [None, True, 0, -1, 1e308, 10**400, math.nan, "", " ", "\ud800", [], [[]], {}, [{}]]
TOKEN = re.compile(r"[\w.+-]+|\s+|.")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (" \n", "out.txt: it is empty"),
        ("\x7fELF\2\1\1" + "\0" * 20, "out.txt: binary data"),
        ("hello\n", "out.txt: no results found. Formats tried: babelstream, bencher, "),
        ("[]", "the list of results is empty"),
        ('{"benchmarks": []}', "does the filter match any"),
        ('"{\\"results\\": [], \\"git_hash\\": \\"1\\"}"', "this saved run has no results"),
        ("MAIN: clean up previous eWave files\n", "read its easywave.log"),
        (
            'log\n[{"name": "a", "value": 1},\n {"name": "b", "va',
            "out.txt:3: the JSON is cut short",
        ),
        ('[{"name": "a", "value": 1}]\n[{"name": "b', "out.txt:2: the JSON is cut short"),
        ('[{"name": "a", "value": 1},\n]', "out.txt:2: not valid JSON"),
        ('[{"name": "a", "value": 1}, {"value": 2}]', 'entry 2 of the list has no "name"'),
        ('[{"name": "a", "value": 1, "better": "up"}]', "not lower or higher"),
        ('[{"name": "a", "value": ' + "1" * 5000 + "}]", "thousands of digits"),
        ("x\nName,Calls,AverageNs\n", "out.txt:2: the table has a header and no rows"),
        ("Name,AverageNs\na,1\n", "out.txt:1: the table has no column 'calls'"),
        ("Name,Calls,AverageNs\na,1,5\nb,1", "out.txt:3: this row has 2 cells and needs 3"),
        ('Name,Calls,AverageNs\na,1,5\n"b(in', "out.txt:3: the last row is cut short"),
        ("name,iterations,real_time,time_unit\na,1,5,kg\n", "out.txt:2: the time unit 'kg'"),
        ("log\n<Catch2TestRun>\n<TestCase>", "out.txt:3: the XML is cut short"),
    ],
    ids=lambda each: each[:30],
)
def test_a_refusal_names_the_place_and_the_cause(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(text)


def test_a_named_format_reads_no_other():
    with pytest.raises(InputError, match=r"no results found \(read as roofline\)"):
        read(sample("hyperfine.json"), "roofline")


def test_files_that_cannot_be_read(tmp_path):
    (tmp_path / "wide.json").write_text(sample("custom-json.json"), encoding="utf-16")
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    causes = {"wide.json": "UTF-16", "huge.json": "limit of 128 MiB", "gone.json": "No such file"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            read_path(tmp_path / name)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: "x\n" * (MAX_LINES + 1), "5,000,000 lines"),
        (lambda: '[{"name": "a", "value": 1}' + ",{}" * MAX_ROWS + "]", "500,000 rows"),
        (lambda: json.dumps([{"name": "n" * (MAX_NAME + 1), "value": 1}]), "50,000 characters"),
        (lambda: '{"a":' * 1_000_000, "nested too deeply"),
    ],
)
def test_limits(make, message):
    with pytest.raises(InputError, match=message):
        read(make())


def test_xml_entities_are_not_expanded():
    text = '<!DOCTYPE a [<!ENTITY x "y">]><Catch><TestCase name="&x;"/></Catch>'
    with pytest.raises(InputError, match="undefined entity"):
        read(text)


@pytest.mark.parametrize("file", [n for n in RESULT_FILES if n.endswith((".json", ".xml"))])
def test_a_document_that_is_cut_short_is_always_refused(file):
    text = sample(file).rstrip()
    for end in range(len(text) - 1, 0, -(len(text) // 40)):
        with pytest.raises(InputError):
            read(text[:end])


def assert_rows_or_refusal(text, spec=None):
    try:
        reading = read(text, spec)
    except InputError as error:
        message = str(error)
    else:
        keys = [(row.name, row.metric) for row in reading.rows]
        assert keys or reading.failures
        assert len(set(keys)) == len(keys)
        assert all(math.isfinite(row.value) and row.name and row.metric for row in reading.rows)
        assert encode(Run.of(reading))
        return
    assert message.startswith("out.txt")
    assert message.isprintable()


def mutated(text, random):
    tokens = TOKEN.findall(text)
    for _ in range(random.randint(1, 4)):
        start = random.randrange(len(tokens) + 1)
        end = start + random.choice([0, 1, 1, 1, 10, len(tokens)])
        other = random.randrange(len(tokens) + 1)
        tokens[start:end] = random.choice([[random.choice(ODD_TOKENS)], tokens[other : other + 9]])
    return "".join(tokens)


def places(value):
    """Each container in a JSON value, with each of its keys."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@pytest.mark.parametrize("file", RESULT_FILES)
@settings(max_examples=40)
@given(random=st.randoms(use_true_random=True))
def test_any_change_to_a_sample(file, random):
    assert_rows_or_refusal(mutated(sample(file), random))


@pytest.mark.parametrize("file", [n for n in RESULT_FILES if n.endswith(".json")])
@settings(max_examples=40)
@given(random=st.randoms(use_true_random=True))
def test_any_type_anywhere_in_json(file, random):
    document = json.loads((SAMPLES / file).read_bytes())
    document = [json.loads(document) if isinstance(document, str) else document]
    for holder, key in random.choices(list(places(document)), k=3):
        holder[key] = random.choice(ODD_VALUES)
    assert_rows_or_refusal(json.dumps(document[0]))


@pytest.mark.parametrize(
    "spec",
    [r"{regex: '(?P<name>\w*),(?P<value>[^,]*),(?P<unit>\w*)'}", "{csv: {name: [Name, Calls]}}"],
)
@given(random=st.randoms(use_true_random=True))
def test_any_change_under_a_configured_format(spec, random):
    assert_rows_or_refusal(mutated(sample("rocprof-stats.csv"), random), spec)


GOOGLE = "Benchmark   Time   CPU   Iterations\nBM_a    1.5 ms    1.6 ms    100\n"
GO = "BenchmarkA-8 \t 100\t 4.5 ns/op\n"
RCCL = "# size count type time algbw busbw\n 8 2 float 7.5 0.1 0.2\n"
STREAM = "Function MBytes/sec Min (sec) Max Average\nCopy 10.0 0.1 0.3 0.2\n"


@pytest.mark.parametrize(
    ("table", "row"),
    [
        (GOOGLE, "BM_b    2.5 ms    2.6 ms    7"),
        (GO, "BenchmarkB-8 \t 100\t 4.5 ns/op"),
        (RCCL, " 1024 256 float 7.5 0.1 2"),
        (STREAM, "Mul 10.0 0.1 0.3 2"),
    ],
)
def test_a_console_table_that_ends_within_a_row_is_refused(table, row):
    for end in range(len(row.split()[0]), len(row)):
        with pytest.raises(InputError, match="cut short"):
            read(table + row[:end])
    assert len(read(table + row).rows) > len(read(table).rows)
    assert read(table + "done in 5 s") == read(table)


def test_other_last_lines_without_a_line_end():
    assert read(GOOGLE + "BM_a_cv    1.2 %    1.3 %    3") == read(GOOGLE)
    catch2 = sample("catch2.txt").partition("357.12")[0]
    for text in catch2, GO + GO.rstrip() + "\t 200.0 MB/":
        with pytest.raises(InputError, match="cut short"):
            read(text)
