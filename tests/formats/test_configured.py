"""`format: {regex: …}` and `format: {csv: …}`."""

import pytest

from bot.config import parse_config
from bot.errors import InputError
from bot.formats import check_format
from tests.support.formats import blanks, described, read, values

TRITON = "M,N,Library,Triton\n256.000000,128.000000,5.500000,5.250000\n512.000000,128.000000,29,\n"


def configured(text):
    config = f"suites: {{s: {{benchmarks: {{b: {{run: x, format: {text}}}}}}}}}"
    return parse_config(config.encode(), "benchbot.yml").benchmark("s", "b").format


def test_a_regex_with_a_name_a_unit_and_a_parameter():
    spec = configured(r"{regex: '^(?<name>\w+) n=(?P<n>\d+): (?P<value>\S+) (?P<unit>\S+)$'}")
    reading = read("go\r\nfft n=64: 1.5 ms\r\nfft n=8: 90 GB/s\r\nfft n=4: nan ms\r\n", spec)
    assert described(reading) == [
        "fft n=4 | failed: the value is not finite (nan)",
        "fft n=64 | time | 0.0015 s | lower",
        "fft n=8 | value | 9e+10 B/s | higher",
    ]


def test_without_a_value_group_each_group_is_a_metric():
    spec = configured(r"{regex: 'took (?P<time_ms>\S+) at (?P<gflops>\S+)'}")
    rows = values(read("took 2 at 50\ntook 4 at 30\n", spec))
    assert rows == {("result", "time_ms"): 0.003, ("result", "gflops"): 4e10}


@pytest.mark.parametrize(
    "text", [TRITON, TRITON.lower(), TRITON.replace(",", ";").replace(".", ",")]
)
def test_tritons_table(text):
    reading = read(text, configured("{csv: {name: [M, N], value: Triton, unit: TFLOPS}}"))
    assert described(reading) == [
        "M=256 N=128 | Triton | 5.25e+12 FLOP/s | higher",
    ]
    assert blanks(reading) == [("M=512 N=128", "Triton")]


def test_by_default_every_other_column_is_a_metric():
    reading = read(TRITON, configured("{csv: {name: [M, N]}}"))
    assert {(row.metric, row.better) for row in reading.rows} == {
        ("Library", None),
        ("Triton", None),
    }
    assert blanks(reading) == [("M=512 N=128", "Triton")]


def test_units_from_a_header_or_a_column():
    wide = read("kernel,time (us)\nscan,4\nTotal,9\n", configured("{csv: {name: kernel}}"))
    assert values(wide) == {("scan", "time"): 4e-6, ("Total", "time"): 9e-6}
    tall = read("kernel,x,u\nscan,4,ms\n", configured("{csv: {name: kernel, unit-column: u}}"))
    assert values(tall) == {("scan", "x"): 0.004}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{regex: '('}", "not a regular expression"),
        ("{regex: '(?P<name>.*)'}", "no group holds the number"),
        ("{regexp: x}", "did you mean 'regex'"),
        ("{}", "either `regex` or `csv`"),
        ("{csv: {value: x}}", "name"),
        ("{csv: {name: a, unit: s, unit-column: u}}", "not both"),
    ],
)
def test_a_bad_format_in_the_config_or_on_the_command_line(text, message):
    for check in configured, check_format:
        with pytest.raises(InputError, match=message):
            check(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{regex: 'x(?P<value>y)'}", "matches nothing"),
        ("{csv: {name: M, value: cublas}}", "no column 'cublas'"),
        ("{csv: {name: size}}", "no table has the columns size"),
    ],
)
def test_a_format_that_finds_nothing_says_why(text, message):
    with pytest.raises(InputError, match=message):
        read(TRITON, configured(text))


def test_names_of_formats():
    assert configured("Time") == "time"
    for name in None, "time", "Google_Benchmark", "gbench", "iree-benchmark-module":
        check_format(name)
    with pytest.raises(InputError, match="did you mean 'hyperfine'"):
        check_format("hyperfin")
    with pytest.raises(InputError, match="reads no file"):
        read(TRITON, "time")


@pytest.mark.parametrize(
    ("header", "metrics"),
    [
        ("time (ms),BW [GB/s]", {"time": 0.002, "BW": 3e9}),
        ("time_us,Triton TFLOPS", {"time": 2e-6, "Triton": 3e12}),
        ("time (ms),time (us)", {"time (ms)": 0.002, "time (us)": 3e-6}),
        ("TFLOPS,output_tokens/s", {"TFLOPS": 2e12, "output_tokens/s": 3}),
        ("time (cold),bytes_per_second", {"time (cold)": 2, "bytes_per_second": 3}),
    ],
)
def test_a_metric_is_named_without_its_columns_unit(header, metrics):
    rows = values(read(f"kernel,{header}\nscan,2,3\n", configured("{csv: {name: kernel}}")))
    assert {metric: value for (_, metric), value in rows.items()} == pytest.approx(metrics)
