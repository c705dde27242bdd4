"""A swept parameter names its rows, though its header has a unit."""

import pytest

from tests.support.formats import read, values


def latencies(text):
    return {name: value for (name, metric), value in values(read(text)).items() if metric == "ttft"}


@pytest.mark.parametrize(
    ("column", "steps"),
    [
        ("qps", ("0.5", "2.5", "inf")),
        ("qps", ("8", "10", "12")),
        ("qps", ("7.5", "10", "12.5")),
        ("qps", ("0.125", "1.25", "2.5")),
        ("qps", ("20", "25", "32")),
        ("qps", ("20", "30", "32")),
        ("qps", ("6.4", "12.8", "25.6")),
        ("load", ("10 req/s", "20 req/s", "40 req/s")),
        ("timeout", ("1 ms", "5 ms", "10 ms")),
        ("sclk (MHz)", ("2100", "1700", "1500")),
        ("Request rate (req/s)", ("8", "9", "12")),
        ("max_wait_ms", ("1", "5", "10")),
    ],
)
def test_each_step_of_a_sweep_is_a_row(column, steps):
    rows = "".join(f"llama,{step},{n}000.0\n" for n, step in enumerate(steps, 1))
    assert sorted(latencies(f"model,{column},ttft_ms\n{rows}").values()) == [1, 2, 3]


@pytest.mark.parametrize(
    "text",
    [
        "qps,ttft_ms\n5E+00,1000\n7.5E+00,2000\n1.0E+01,3000\n",
        "qps;ttft_ms\n5;1000\n7,5;2000\n10;3000\n",
        "ttft_ms,qps\n1000,5\n2000,7.5\n3000,10\n",
        "tok/s,ttft_ms,qps\n610.2,1000,5\n905.7,2000,7.5\n1190.3,3000,10\n",
    ],
)
def test_a_sweep_as_a_spreadsheet_saves_it(text):
    assert latencies(text) == {"qps=5": 1, "qps=7.5": 2, "qps=10": 3}


@pytest.mark.parametrize(
    ("column", "steps"),
    [("request_rate", ("0.5", "2.4")), ("rate", ("2.5", "5", "inf")), ("load", ("1", "2.5", "4"))],
)
def test_fractional_steps_without_a_unit_name_their_rows(column, steps):
    rows = "".join(f"{step},1000\n" for step in steps)
    assert list(latencies(f"{column},ttft_ms\n{rows}")) == [f"{column}={step}" for step in steps]


def test_a_rate_behind_its_time_names_nothing():
    assert latencies("op,ttft_ms,GB/s\ncopy,4000,50\ncopy,2000,100\n") == {"copy": 3}


def test_two_sweeps_with_repetitions():
    rows = "".join(f"{q},{t},{q * t + n}000\n" for q in (1, 8) for t in (2, 3) for n in (0, 2))
    assert latencies(f"qps,timeout_ms,ttft_ms\n{rows}") == {
        "qps=1 timeout_ms=2": 3,
        "qps=1 timeout_ms=3": 4,
        "qps=8 timeout_ms=2": 17,
        "qps=8 timeout_ms=3": 25,
    }


def test_each_case_may_have_steps_of_its_own():
    text = "model,qps,ttft_ms\ns,10,1000\ns,20,2000\nxl,2,3000\nxl,3,4000\n"
    assert latencies(text) == {"s qps=10": 1, "s qps=20": 2, "xl qps=2": 3, "xl qps=3": 4}


@pytest.mark.parametrize("steps", [(10, 12, 14), (6.4, 12.8, 25.6)])
def test_a_throughput_that_follows_the_load_leaves_it_a_sweep(steps):
    text = "qps,output tok/s\n" + "".join(f"{step},{step * 127.9:.2f}\n" for step in steps)
    assert {name for name, _ in values(read(text))} == {f"qps={step}" for step in steps}


def test_a_slow_first_repetition_is_no_sweep():
    assert latencies("op,qps,ttft_ms\nf,50.1,3000\nf,120.3,2000\nf,121.4,1000\n") == {"f": 2}


@pytest.mark.parametrize("column", ["tokens/s", "TFLOPS", "qps"])
@pytest.mark.parametrize("rates", [(100.2, 120.4, 130.6), (100, 120, 131), (40.3, 90.1, 99.7)])
def test_repetitions_that_warm_up_are_no_sweep(column, rates):
    rows = "".join(f"f,{rate},{1e5 / rate:.0f},{rate * 3:.2f}\n" for rate in rates)
    assert list(latencies(f"op,{column},ttft_ms,GB/s\n{rows}")) == ["f"]


@pytest.mark.parametrize(
    ("column", "steps"), [("sclk (MHz)", (1500, 1700, 2100)), ("link (GB/s)", (25, 50, 100))]
)
def test_a_time_may_follow_a_swept_speed(column, steps):
    rows = "".join(f"{step},{1e6 / step:.0f}\n" for step in steps)
    assert len(latencies(f"{column},ttft_ms\n{rows}")) == 3


def test_a_sweep_with_one_step_run_again():
    text = "qps,ttft_ms\n1,1000\n4,2000\n16,3000\n16,5000\n"
    assert latencies(text) == {"qps=1": 1, "qps=4": 2, "qps=16": 4}


def test_tritons_sizes_may_be_named_like_units():
    text = "mm:\n    Ms     Ns  ttft (ms)\n0  1.0  128.0     1000.0\n1  2.0  512.0     3000.0\n"
    assert latencies(text) == {"Ms=1 Ns=128": 1, "Ms=2 Ns=512": 3}


def test_a_sweep_that_triton_prints():
    text = "serve:\n   qps  ttft (ms)\n0  1.0     1000.0\n1  4.0     3000.0\n"
    assert latencies(text) == {"qps=1": 1, "qps=4": 3}


@pytest.mark.parametrize(
    ("column", "cells"),
    [("qps", ("1230", "1240", "1250")), ("qps", ("11.37", "25.12", "60.4")), ("time_ms", "124")],
)
def test_repeated_measurements_name_nothing(column, cells):
    rows = "".join(f"llama,{cell},{n}000.0\n" for n, cell in enumerate(cells, 1))
    assert latencies(f"model,{column},ttft_ms\n{rows}") == {"llama": 2}


def test_a_rate_stays_a_measurement_where_another_column_tells_the_rows_apart():
    text = "model,qps,ttft_ms,dtype\nllama,10,2000,bf16\nllama,20,1000,fp8\n"
    assert latencies(text) == {"llama #dtype=bf16": 2, "llama #dtype=fp8": 1}
