"""Rules of single formats that their samples do not show."""

import json

import pytest

from bot.errors import InputError
from bot.formats import read_path
from tests.support.formats import SAMPLES, failures, read, sample, values

CONSOLE = "Benchmark    Time    CPU   Iterations{}\n"
CSV = "name,iterations,real_time,cpu_time,time_unit,label,error_occurred,error_message\n"


def google(*records):
    base = {"run_type": "iteration", "real_time": 5, "time_unit": "ns"}
    return json.dumps({"benchmarks": [base | each for each in records]})


def plain(*entries):
    return json.dumps([{"name": "a", "unit": "ms", "value": 1} | each for each in entries])


def test_repetitions_give_their_median_and_not_a_spread():
    text = google(
        *({"name": "a", "real_time": time} for time in (4, 100, 6)),
        {"name": "a_cv", "run_name": "a", "run_type": "aggregate", "aggregate_name": "cv"},
    )
    assert values(read(text)) == {("a", "time"): 6e-9}


def test_a_benchmark_may_be_called_mean_or_max():
    names = {"reduce": 900, "reduce_mean": 800, "reduce_stddev": 700, "reduce_max": 600}
    text = CSV + "".join(f"{name},{count},5,5,ns,,,\n" for name, count in names.items())
    assert [row.name for row in read(text).rows] == list(names)


def test_complexity_fits_and_skipped_cases_are_no_rows():
    fits = CSV + "a/1,9,5,5,ns,,,\na_BigO,,2,2,N,,,\na_RMS,,0.1,0.1,,,,\nb,,,,,,false,no GPU\n"
    skipped = google({"name": "a/1"}, {"name": "b", "skipped": True, "real_time": 0})
    for reading in read(fits), read(skipped):
        assert (values(reading), reading.failures) == ({("a/1", "time"): 5e-9}, [])


def test_two_benchmarks_of_one_name_stay_apart_and_keep_the_filters_name():
    rows = read(google({"name": "a", "family_index": 0}, {"name": "a", "family_index": 1})).rows
    assert [(row.name, row.case) for row in rows] == [("a", None), ("a #2", "a")]


def test_one_failed_repetition_fails_the_case():
    error = {"name": "a", "error_occurred": True, "error_message": "lost"}
    reading = read(google({"name": "a"}, error))
    assert (reading.rows, failures(reading)) == ([], {("a", None): "lost"})


def test_a_time_rounded_to_zero_is_no_measurement():
    reading = read(CONSOLE.format("") + "a  0.000 ms  0.000 ms  99\nb  0.004 ms  0.004 ms  9\n")
    assert values(reading) == {("b", "time"): 4e-6}
    assert "print JSON" in failures(reading)["a", "time"]


def test_full_precision_beats_the_console():
    text = CONSOLE.format("") + "a  0.000 ms  0.000 ms  99\n" + google({"name": "a"})
    assert (values(read(text)), read(text).failures) == ({("a", "time"): 5e-9}, [])


def test_a_name_may_be_json():
    name = '{"algo":"scan","value":"int"}/manual_time'
    assert values(read(f"{CONSOLE.format('')}{name}  5 ns  5 ns  9\n")) == {(name, "time"): 5e-9}


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("", "2GB/s 3k items/s", {"bytes_per_second": 2 * 2**30, "items_per_second": 3072}),
        (" UserCounters...", "bytes_per_second=2Gi/s x=5m", {"bytes_per_second": 2**31, "x": 5e-3}),
        (" UserCounters...", "items_per_second=3k/s a label", {"items_per_second": 3000}),
        (" Throughput (GB/s)      other", "2/s 1k", {"Throughput (GB/s)": 2e9, "other": 1000}),
        ("     CYCLES CYCLES/ BYTE", "2k 3 label", {"CYCLES": 2000, "CYCLES/ BYTE": 3}),
    ],
)
def test_console_counters(header, cells, expected):
    rows = read(f"{CONSOLE.format(header)}a  5 ns  5 ns  9 {cells}\n").rows
    assert {row.metric: row.value for row in rows[1:]} == pytest.approx(expected)


@pytest.mark.parametrize(
    ("counter", "unit", "better"),
    [
        ("gemm_tflops", "FLOP/s", "higher"),
        ("tokens_per_sec", "tokens/s", "higher"),
        ("latency_us", "s", "lower"),
        ("Bandwidth", "", "higher"),
        ("memory_overhead", "%", "lower"),
        ("bytes", "", None),
        ("tile_m", "", None),
        ("ops", "", None),
    ],
)
def test_a_counters_name_may_tell_its_unit(counter, unit, better):
    row = read(google({"name": "a", counter: 3})).rows[1]
    assert (row.metric, row.unit, row.better) == (counter, unit, better)


@pytest.mark.parametrize("bad", ["NaN", "-nan", "inf", "1e999", "9" * 400, "null", "true", '"n/a"'])
def test_a_bad_value_costs_only_its_row(bad):
    reading = read(plain({"value": "BAD"}, {"name": "b"}).replace('"BAD"', bad))
    assert values(reading) == {("b", "time"): 0.001}
    assert list(failures(reading)) == [("a", "time")]


def test_plain_entries_of_one_name():
    reading = read(plain({}, {"unit": "us", "value": 3000}, {"unit": "GB/s"}, {"unit": "TFLOPS"}))
    assert values(reading) == {
        ("a", "time"): 0.002,
        ("a", "value [B/s]"): 1e9,
        ("a", "value [FLOP/s]"): 1e12,
    }


def test_plain_entries_may_come_one_a_line():
    text = '{"name": "a", "unit": "s", "value": 2}\n{"name": "seed", "value": 7}\n'
    assert values(read(text)) == {("a", "time"): 2}


def test_a_name_is_one_printable_line():
    rows = read(plain({"name": "a\n\x1b\ud800b"}, {"name": "e\u0301"})).rows
    assert [row.name for row in rows] == ["a   b", "é"]


def test_compute_benchmarks_with_its_newer_header():
    text = sample("compute-benchmarks.csv")
    assert read(text.replace(",Type", ",Type,Label [unit]")) == read(text)


@pytest.mark.parametrize(
    ("file", "old", "new", "reason"),
    [
        ("vllm-serve.json", '"completed": 200', '"completed": 7', "only 7 of 200 requests"),
        ("hyperfine.json", "0,\n        0\n", "0,\n        3\n", "exit status 3"),
        ("rccl-tests.txt", "2e-07", "2e-01*", "wrong results: 2e-01*"),
        ("workload/pmc_perf.csv", "18014398509491001", "1.8014E+16", "missing or rounded"),
    ],
)
def test_a_tools_own_signs_of_failure(file, old, new, reason):
    reading = read(sample(file).replace(old, new))
    assert any(reason in each for each in failures(reading).values())


def test_a_velocity_workload_that_fails_its_verification():
    text = "Number of matching features: 1\nData verification FAILED.\nAvg workload time = 2 ms\n"
    assert failures(read(text)) == {("cudasift", None): "verification failed"}


def test_catch2_prints_minutes():
    text = sample("catch2.txt").replace("114.625 ns", "    1.5 m ")
    assert values(read(text))["reduce/sum 100", "time"] == 90


@pytest.mark.parametrize("file", ["llama-bench.csv", "sycl-bench.csv", "rocprof-stats.csv"])
def test_a_name_does_not_depend_on_the_other_rows(file):
    header, first, *_ = sample(file).splitlines()
    assert read(f"{header}\n{first}\n").rows == read(sample(file)).rows[:1]


def test_a_workload_is_found_one_folder_down(tmp_path):
    (tmp_path / "MI300X").symlink_to(SAMPLES / "workload")
    assert read_path(tmp_path) == read_path(SAMPLES / "workload")


def test_a_workload_without_times_is_refused(tmp_path):
    (tmp_path / "sysinfo.csv").write_text(sample("workload/sysinfo.csv"))
    with pytest.raises(InputError, match=r"no results in this folder.*timestamps.csv"):
        read_path(tmp_path)


def test_miopen_in_three_dimensions_and_without_a_count_of_bytes():
    text = (
        "GPU Kernel Time Backward Weights Conv. Elapsed: 0.500000 ms (average)\n"
        "stats: name  , n, do, flopCnt, bytesRead, bytesWritten, GFLOPs, GB/s, timeMs\n"
        "stats: bwdw-conv3x3x3u1, 2, 8, 4000000, 0, 0, 8, 0, 0.500000\n"
    )
    name = "bwdw-conv3x3x3u1 do=8 n=2"
    assert values(read(text)) == {(name, "time"): 5e-4, (name, "flops"): 8e9}


def test_rccl_json_as_another_program_saves_it():
    text = sample("rccl-tests.json")
    assert read(text.replace('"inPlace":1', '"inPlace":1.0').replace("AllG", "ALLG")) == read(text)
