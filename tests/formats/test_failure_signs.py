"""Each tool's own ways of saying that it failed, and layouts that a flag would mend."""

import re

import pytest

from bot.errors import InputError
from bot.formats import read_text
from tests.support.formats import failures, read, sample

SIGNS = [
    ("babelstream.csv", "Validation failed on sum. Error 0.5"),
    ("babelstream-triad.txt", "FAILED validation of a[3]: 1 != 2"),
    ("blas-bench.txt", "clients/include/unit.hpp:61: Failure"),
    ("ck-profiler.txt", "Error: Incorrect results!        out[0] != ref[0]: 1 != 2"),
    ("hyperfine.csv", "  Warning: Ignoring non-zero exit code."),
    ("llama-bench.md", "main: error: failed to create context with model 'a.gguf'"),
    ("pytest-benchmark.json", "FAILED tests/test_a.py::test_sort[10] - assert 1 == 2"),
    ("transferbench.txt", "[ERROR] Transfer 0: Unexpected mismatch at index 4 of destination 0"),
    ("velocity-bench.txt", "Data verification is UNSUCCESSFUL"),
]
RCCL = "# size count type time algbw busbw error\n 8 2 float 7.5 0.1 0.2 0e+00\n"
BLAS = "transA,transB,M,N,K,d_type,rocblas-Gflops,us,norm_error\nN,N,8,8,8,{},5,2,{}\n"


@pytest.mark.parametrize(("file", "line"), SIGNS)
def test_a_sign_among_the_results_or_on_standard_error(file, line):
    text = sample(file)
    good = read(text)
    for reading in read(f"{line}\n{text}"), read_text(text, "out", printed=f"{line}\n"):
        assert len(reading.rows) < len(good.rows)
        assert all(
            each.reason.lower() in " ".join(line.lower().split()) for each in reading.failures
        )
    assert read_text(text, "out", printed="warning: 0 errors, nothing failed\n") == good


def test_a_sign_fails_only_the_run_that_it_stands_in():
    footer = "# Out of bounds values : {}\n".format
    reading = read(RCCL + footer("0 OK") + RCCL + footer("2 FAILED") + RCCL + footer("0 OK"))
    assert [row.name[-2:] for row in reading.rows] == ["ce", "#3"]
    assert list(failures(reading)) == [("8 B float out-of-place #2", None)]


def test_a_summary_adds_nothing_where_the_failed_case_is_named():
    text = sample("rccl-tests.txt")
    assert read(
        text.replace(
            "# Collective test starting: all_g",
            "# Out of bounds values : 3 FAILED\n# Collective test starting: all_g",
        )
    ) == read(text)


def test_a_panic_fails_its_package():
    text = "pkg: a\nBenchmarkA-8 \t 10\t 4.5 ns/op\npanic: lost\n"
    assert failures(read(text)) == {("a.BenchmarkA-8", None): "panic: lost"}


@pytest.mark.parametrize(
    ("kind", "error", "fails"),
    [
        ("f32_r", "1e-07", False),
        ("f32_r", "0.4", True),
        ("f8_r", "0.2", False),
        ("f8_r", "-nan", True),
    ],
)
def test_the_norm_of_a_verified_product(kind, error, fails):
    reading = read(BLAS.format(kind, error))
    assert (bool(reading.failures), bool(reading.rows)) == (fails, not fails)


@pytest.mark.parametrize("more", ['"failed": 2', '"errors": ["", "timed out", "reset"]'])
def test_requests_that_failed(more):
    text = sample("vllm-serve.json").replace('"completed"', f'{more}, "completed"')
    assert list(failures(read(text)).values()) == ["2 of its requests failed"]


def test_a_failed_check_on_catch2s_console():
    check = "c.cpp:11: FAILED:\n  CHECK( 1 == 2 )\n\n"
    rule = "-" * 79
    reading = read(sample("catch2.txt").replace(f"{rule}\nbroken", f"{check}{rule}\nbroken"))
    assert (reading.rows, len(reading.failures)) == ([], 5)


@pytest.mark.parametrize(
    ("text", "flag"),
    [
        ("Benchmark 1: a\n  Time (mean ± σ):      11.4 ms ±   0.2 ms\n", "--export-json"),  # noqa: RUF001
        ("Avg latency: 0.52 seconds\n", "--output-json"),
        ("   TestCase    Mean   Median   StdDev\n", "--csv"),
        ('{"version": 1, "metadata": {"catch2-version": "3.7.1"}}', "--reporter xml"),
        ("MIOpenDriver conv -n 2\nForward Convolution Verifies OK\n", "-t 1"),
        ('{"rocprofiler-sdk-tool": []}', "--output-format csv"),
    ],
)
def test_another_layout_of_a_known_tool_names_the_flag(text, flag):
    with pytest.raises(InputError, match=re.escape(flag)) as refusal:
        read(text)
    assert "Formats tried" not in str(refusal.value)
