"""Outputs of GPU tools that are easy to read wrongly, through the commands that users type."""

import json
import sqlite3
from contextlib import closing

import pytest

from bot.errors import InputError
from bot.formats import read_path, read_text
from bot.results import Machine
from tests.support.formats import compared, described, failures, read, sample, values, verdicts
from tests.support.project import benchbot
from tests.support.standins import config

SHARED = "(ms / TFLOPS / GB/s)"
SERVED = json.loads(sample("sglang-serve.json"))
SERVE = "serve request_rate=inf max_concurrency=8"


def triton(title, columns, *rows):
    widths = [len(column) + 6 for column in columns]
    lines = (
        f"{index}{''.join(f'{cell:>{width}}' for cell, width in zip(row, widths, strict=True))}\n"
        for index, row in [(" ", columns), *enumerate(rows)]
    )
    return f"{title}:\n{''.join(lines)}"


def moe(slowdown):
    columns = ["M", *(f"{each} {SHARED}" for each in ("Time_(ms)", "TFLOPS", "Bandwidth_(GB/s)"))]
    rows = ((m, m / 320 * slowdown, m / slowdown, 1600 / slowdown) for m in (32.0, 256.0))
    return triton("moe", columns, *rows)


def served(**changes):
    return json.dumps(SERVED | changes) + "\n"


def changes(base, head, spec=None):
    rows = compared(base, head, spec).rows
    return {(row.key.name, row.key.metric): (row.verdict, *row.values, row.unit) for row in rows}


def compare_command(tmp_path, base, head, *options):
    for name, text in ("base.txt", base), ("head.txt", head):
        (tmp_path / name).write_text(text)
    return benchbot("compare", "base.txt", "head.txt", *options, cwd=tmp_path)


def test_tritons_label_that_lists_the_units_of_all_columns():
    assert changes(moe(1), moe(2), f'{{csv: {{name: [M], value: ["TFLOPS {SHARED}"]}}}}') == {
        ("M=32", "TFLOPS"): ("regressed", 32e12, 16e12, "FLOP/s"),
        ("M=256", "TFLOPS"): ("regressed", 256e12, 128e12, "FLOP/s"),
    }
    for spec in None, "{csv: {name: [M]}}":
        found = changes(moe(1), moe(2), spec)
        assert [verdict for verdict, *_ in found.values()] == ["regressed"] * 6
        assert found["M=32", "Time"] == ("regressed", 1e-4, 2e-4, "s")
        assert found["M=32", "Bandwidth"] == ("regressed", 1600e9, 800e9, "B/s")


def test_tritons_table_is_measured_without_a_format(project):
    project.commit({"out.txt": moe(1)}, config({"b": "cat out.txt"}))
    project.commit({"out.txt": moe(2)})
    outcome = project.run()
    assert (set(outcome.verdicts.values()), outcome.status) == ({"regressed"}, 1)


def test_tritons_nested_label():
    base, head = (
        triton("mm", ["M", "TFLOPS (Throughput (TFLOPS))"], (64.0, x)) for x in (500, 250)
    )
    assert changes(base, head, "{csv: {name: [M]}}") == {
        ("M=64", "TFLOPS"): ("regressed", 500e12, 250e12, "FLOP/s")
    }


def test_the_manuals_setting_for_triton_finds_a_column_with_a_label():
    columns = ["M", "N", "K", "rocBLAS (TFLOPS)", "Triton (TFLOPS)"]
    text = triton("mm", columns, (64.0, 32.0, 16.0, 75.5, 70.25))
    reading = read(text, "{csv: {name: [M, N, K], value: Triton, unit: TFLOPS}}")
    assert described(reading) == ["M=64 N=32 K=16 | Triton | 7.025e+13 FLOP/s | higher"]


def test_rows_that_pandas_left_out_are_exit_status_2(tmp_path):
    text = "sum:\n        N  Fused\n0    64.0  401.0\n..    ...    ...\n79  640.0  480.0\n"
    done = compare_command(tmp_path, text, text, "--format", "{csv: {name: [N], unit: GB/s}}")
    assert (done.returncode, "pandas left a part of this table out" in done.stderr) == (2, True)


def test_a_repeated_column_gets_a_name_of_its_own():
    text = "ID, Single,,  Double,\nIters, time, GFLOPS, time, GFLOPS\n  4, 0.10, 700, 0.20, 350\n"
    assert values(read(text, "{csv: {name: [Iters], value: [GFLOPS]}}")) == {
        ("Iters=4", "GFLOPS"): 700e9,
        ("Iters=4", "GFLOPS #2"): 350e9,
    }


def test_cells_with_units():
    text = (
        "| Case | Eager | Tiled |\n|:--|--:|--:|\n| a | 3.500 ms | 612.500 μs |\n"
        "| c | N/A | N/A |\n| b | 1.750 s | 4 ms |\n"
    )
    for spec in None, "{csv: {name: [Case]}}":
        rows = read(text, spec).rows
        assert [row.value for row in rows] == pytest.approx([3.5e-3, 612.5e-6, 1.75, 4e-3])
        assert {(row.unit, row.better) for row in rows} == {("s", "lower")}


def test_tritonbenchs_table_under_a_format():
    text = sample("table-tritonbench.txt")
    assert described(read(text, '{csv: {name: ["(M, H)"]}}')) == described(read(text))
    assert described(read(text, "tritonbench")) == described(read(text))


def test_tritonbenchs_gbps_holds_a_budget_in_bytes(project):
    text = (
        "  x_val    scan-gbps\n-------  -----------\n    512       1300.5\naverage       1300.5\n"
    )
    benchmark = {"run": "cat out.txt", "format": {"csv": {"name": ["x_val"]}}}
    budgets = [{"row": "x_val=512", "min": "1200 GB/s"}]
    project.write({"out.txt": text}, config({"b": benchmark}) | {"budgets": budgets})
    done = project.benchbot("check", "out.txt")
    assert (done.returncode, "1 budget held" in done.stdout) == (0, True)


def test_tritonbenchs_json_inside_a_report_and_its_wrong_answers():
    metrics = json.loads(sample("tritonbench.json"))
    wrong = {"tritonbench_scan_fwd[x_8-fused]_accuracy": 0.0}
    reading = read(json.dumps({"name": "triton", "metrics": metrics | wrong}))
    assert reading.rows == read(sample("tritonbench.json")).rows
    assert list(failures(reading)) == [("scan_fwd x=8", "fused-accuracy")]
    table = read("x_val;a-latency;a-accuracy\n8;0.5;0.0\n16;0.7;1.0\n")
    assert list(failures(table)) == [("x_val=8", "a-accuracy")]


def test_aiters_empty_cells_pass_against_themselves_and_fail_where_only_head_has_them(tmp_path):
    text = sample("table-aiter.txt")
    same = compare_command(tmp_path, text, text)
    assert (same.returncode, "🟢 No regressions" in same.stdout) == (0, True)
    lost = compare_command(tmp_path, text, text.replace("9.5", "nan"))
    assert (lost.returncode, "1 failed" in lost.stdout) == (1, True)


def test_empty_cells_in_a_measured_run(project):
    text = sample("table-aiter.txt")
    project.commit({"out.txt": text}, config({"b": "cat out.txt"}))
    project.commit({"note": "same results"})
    assert project.run().status == 0
    project.commit({"out.txt": text.replace("9.5", "nan")})
    assert project.run().status == 1


def test_an_empty_cell_breaks_a_budget_that_selects_it(project):
    for metric, status in ("ck us", 0), ("us_asm", 1):
        budgets = [{"metric": metric, "max": "1 ms"}]
        project.write({"out.txt": sample("table-aiter.txt")}, {"budgets": budgets})
        assert project.benchbot("check", "out.txt").returncode == status


@pytest.mark.parametrize("time", ["0.000000", "-1"])
def test_a_time_of_0_or_less_in_a_table_is_exit_status_1(tmp_path, time):
    table = "N,kernelName,Fused (ms)\n512.000000,a,{}\n1024.000000,b,0.104000\n".format
    spec = '{csv: {name: [N], value: "Fused (ms)"}}'
    assert compare_command(tmp_path, table(0.05), table(time), "--format", spec).returncode == 1
    assert verdicts(table(0.05), table(time)) == {
        ("N=512", "Fused"): "failed",
        ("N=1024", "Fused"): "unchanged",
    }


@pytest.mark.parametrize(
    ("text", "spec", "rows"),
    [
        ('[{{"name": "a", "unit": "ms/token", "value": {}}}]', None, []),
        ('{{"a": {{"latency": {{"value": {}}}}}}}', None, []),
        ("BenchmarkA-8 \t 10\t {} ns/op\n", None, []),
        ("took {} ms\n", "{regex: 'took (?P<value>.+) (?P<unit>ms)'}", []),
        ("took {}\n", "{regex: 'took (?P<value>.+)'}", [{"unit": "ms"}]),
        ("m,latency\n1,{}\n", "{csv: {name: m}}", []),
    ],
)
def test_a_time_of_0_fails_in_any_format(text, spec, rows):
    assert list(verdicts(text.format(5), text.format(0), spec, rows).values()) == ["failed"]


def test_sglangs_runs_in_a_list():
    assert read(f"[\n{served()}]\n") == read(served(), "sglang")


def test_a_server_that_sent_no_text_is_exit_status_1(tmp_path):
    silent = served(total_output_tokens_retokenized=0, mean_ttft_ms=0.0, request_throughput=60.0)
    done = compare_command(tmp_path, served(), silent)
    assert (done.returncode, "no text came back" in done.stdout) == (1, True)


def test_answers_of_one_token_have_no_time_between_tokens():
    assert read(served(total_output_tokens=100, mean_itl_ms=0.0)).failures == []
    assert list(failures(read(served(mean_itl_ms=0.0)))) == [(SERVE, "mean_itl")]


@pytest.mark.parametrize("key", ["request_goodput", "request_goodput:"])
def test_vllms_goodput(key):
    assert verdicts(served(**{key: 2}), served(**{key: 0}))[SERVE, "request_goodput"] == "regressed"
    assert read(served(**{key: None})) == read(served())


def test_sglangs_offline_throughput():
    text = '{"successful_requests": 8, "total_latency": 2, "request_throughput": 4}'
    assert values(read(text)) == {
        ("throughput", "total_latency"): 2,
        ("throughput", "request_throughput"): 4,
    }


def test_nvbenchs_batch_time():
    def run(batch):
        times = {"nv/cold/time/gpu/mean": "0.0002", "nv/batch/time/gpu/mean": batch}
        summaries = [{"tag": t, "data": [{"name": "value", "value": v}]} for t, v in times.items()]
        states = [{"name": "N=8", "summaries": summaries}]
        return json.dumps({"meta": {}, "benchmarks": [{"name": "sort", "states": states}]})

    assert changes(run("0.00003"), run("0.00006")) == {
        ("sort N=8", "time"): ("unchanged", 2e-4, 2e-4, "s"),
        ("sort N=8", "batch time"): ("regressed", 3e-5, 6e-5, "s"),
    }


def test_primbenchs_gpu_from_version_4_on():
    def run(name, arch, rate):
        context = {"general": {"algorithm": "scan", "gpu": {"name": name, "arch": arch}}}
        listed = [{"name": "int", "bytes_per_second": rate, "items_per_second": rate}]
        return json.dumps({"context": context, "specializations": listed})

    row = compared(run("AMD Instinct MI210", "gfx90a", 1), run("MI300X", "gfx942", 3)).rows[0]
    assert row.verdict == "incomparable"
    assert "gpu MI210 → MI300X, arch gfx90a → gfx942" in row.reason


@pytest.mark.parametrize(
    ("file", "banner"),
    [
        ("llama-bench.md", "  Device 0: AMD Instinct MI300X, gfx942:xnack- (0x942), VMM: no, Wave"),
        ("table-aiter.txt", "Device ID 0 : AMD Instinct MI300X gfx942:sramecc+:xnack-"),
    ],
)
def test_a_gpu_that_a_library_names_on_either_stream(file, banner):
    text = sample(file)
    for reading in read(f"{banner}\n{text}"), read_text(text, "out", printed=banner):
        assert reading.machine == Machine("MI300X", "gfx942", 1)


def test_rccl_with_only_the_in_place_columns():
    text = (
        "#                            in-place\n"
        "#  size  count  type  redop  root  time  algbw  busbw #wrong\n"
        " 524288 131072 float    sum    -1  30.0  17.48  17.48      0\n"
    )
    name = "524288 B float op=sum in-place"
    assert values(read(text)) == {(name, "time"): 30e-6, (name, "busbw"): 17.48e9}


def test_an_address_is_no_part_of_a_name():
    def run(*tests):
        names = ((f"test_a[<Tree object at 0x7f{at}>]", time) for at, time in tests)
        return json.dumps({"benchmarks": [{"name": n, "stats": {"median": t}} for n, t in names]})

    base, head = run(("00aa10", 0.01), ("00aa20", 1)), run(("99bb30", 0.02), ("99bb00", 1))
    assert verdicts(base, head) == {
        ("test_a[<Tree object>]", "time"): "regressed",
        ("test_a[<Tree object>] #2", "time"): "unchanged",
    }


@pytest.mark.parametrize(
    "line",
    [
        "ReduceTensor() FAILED with error = 0.5 , tolerance = 0.001",
        "Backward prop verification failed on dx: 0.5",
        "Tensor Op FAILED: 0.5 > 0.001",
    ],
)
def test_miopens_other_signs_of_failure(line):
    text = f"MIOpenDriver reduce -D 4,4 -t 1\nGPU Kernel Time Reduction Elapsed: 0.02 ms\n{line}\n"
    assert (read(text).rows, list(failures(read(text)).values())) == ([], [line])


def test_miopens_line_that_lacks_a_comma():
    text = (
        "GPU Kernel Time Backward Data Conv. Elapsed: 0.050000 ms (average)\n"
        "stats: name, n, k, flopCnt, bytesRead, bytesWritten, GFLOPs, GB/s, timeMs\n"
        "stats: bwdd-conv1x1x1u1, 2, 16  2000000, 0, 0, 40, 0, 0.050000\n"
    )
    assert list(values(read(text)).values()) == [50e-6, 40e9]


def test_miopens_least_time_stands_in_for_the_mean():
    line = "GPU Kernel {} Time Forward Batch Normalization Elapsed: {} ms\n".format
    text = f"MIOpenDriver bnorm -n 2 -t 1\n{line('Min', 0.015)}"
    key = "Forward Batch Normalization bnorm -n 2", "time"
    assert values(read(f"{text}stats: bnormf, 0, 64, 64, 0, 8.5, 0.015\n")) == {key: 15e-6}
    assert values(read(text + line("Avg", 0.02))) == {key: 20e-6}


def test_ck_profilers_other_operations():
    text = (
        "length = 64,1024, stride = 1024,1, reduce dims 1\n"
        "best perf = 0.0075 ms, 69.9 GB/s, DeviceNorm<64,1,8>\n"
        "Best configuration parameters:\nname: DeviceCopy<64>\navg_time: 0.5\nGB/s: 8\n"
    )
    name, reading = "length=64,1024 stride=1024,1 reduce dims 1", read(text)
    assert described(reading) == [
        "best | bandwidth | 8e+09 B/s | higher",
        "best | time | 0.0005 s | lower",
        f"{name} | bandwidth | 6.99e+10 B/s | higher",
        f"{name} | time | 7.5e-06 s | lower",
    ]
    assert reading.rows[0].labels == {"instance": "DeviceNorm<64,1,8>"}


def test_miopens_backward_batch_norm_is_one_row():
    line = "GPU Kernel {} Batch Normalization Elapsed: {} ms\n".format
    least, mean = line("Min Time Backwards", 0.015), line("Avg Time Backward", 0.02)
    key = "Backward Batch Normalization", "time"
    assert (values(read(least)), values(read(least + mean))) == ({key: 15e-6}, {key: 20e-6})


@pytest.mark.parametrize("count", ["", "num_kernel = 3, "])
def test_ck_profilers_problem_on_the_line_of_its_result(count):
    line = f"length = {{}}, {count}best perf = 0.5 ms, 8 GB/s, DeviceNorm<64>\n".format
    names = {row.name for row in read(line("1,16,32") + line("2,64,32")).rows}
    assert names == {"length=1,16,32", "length=2,64,32"}


def test_transferbenchs_matrix_with_remote_reads():
    text = (
        " SRC\\EXE+DST  GPU 00  GPU 01\n  GPU 00  ->  900.5  41.5\n"
        "Bidirectional copy peak bandwidth GB/s\n SRC\\DST  GPU 00  GPU 01\n  GPU 00 <->  N/A  80\n"
    )
    assert list(values(read(text)).values()) == [900.5e9, 41.5e9, 80e9]
    assert list(values(read(text.partition("Bidi")[0])).values()) == [900.5e9, 41.5e9]


@pytest.mark.parametrize("word", ["pass", "non_deterministic", "fail"])
def test_tritonbenchs_determinism_is_a_verdict(word):
    key = "tritonbench_add[x_64-triton]_"
    reading = read(f'{{"{key}latency": "0.5", "{key}determinism": "{word}"}}')
    assert described(reading) == [
        "add x=64 | failed: triton-determinism is fail"
        if word == "fail"
        else "add x=64 | triton-latency | 0.0005 s | lower"
    ]


def test_transferbenchs_matrix_of_all_to_all():
    text = (
        "GPU-GFX All-To-All benchmark:\nSRC\\DST  GPU 00  GPU 01  STotal  Actual\n"
        "GPU 00  N/A  41.5  41.5  41.5\nGPU 01  42.5  N/A  42.5  42.5\nRTotal  42.5  41.5  84.0\n"
    )
    assert values(read(text)) == {
        ("all-to-all GPU 00 -> GPU 01", "bandwidth"): 41.5e9,
        ("all-to-all GPU 01 -> GPU 00", "bandwidth"): 42.5e9,
    }


def test_transferbench_matrix_with_the_spread_of_its_iterations():
    text = (
        " SRC+EXE\\DST  GPU 00  GPU 01\n  GPU 00  ->  900.5  41.5\n  GPU 00 min  890.5  40.5\n"
        "  GPU 00 max  910.5  42.5\n  GPU 00  sd  3.3e-01  9.6e-02\n"
    )
    assert list(values(read(text)).values()) == [900.5e9, 41.5e9]


def test_miopen_batch_norm_inference_is_not_training():
    time = "GPU Kernel Min Time Forward Batch Normalization Elapsed: 0.5 ms\n"
    text = "".join(f"MIOpenDriver bnorm -n 2 --forw {mode} -t 1\n{time}" for mode in (2, 1))
    name = "Forward Batch Normalization bnorm -n 2"
    assert [row.name for row in read(text).rows] == [f"{name} --forw 2", name]


def database(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    return path


def test_the_analysis_database_of_rocprof_compute_is_called_by_its_name(tmp_path):
    path = database(tmp_path / "a.db", "CREATE TABLE compute_dispatch (kernel_uuid)")
    with pytest.raises(InputError, match="rocprof-compute's analysis database"):
        read_path(path)


def test_the_gpu_in_rocprofv3s_database(tmp_path):
    script = """
        CREATE TABLE kernels (name, duration); INSERT INTO kernels VALUES ('k', 5);
        CREATE TABLE rocpd_info_agent (type, name, product_name);
        INSERT INTO rocpd_info_agent VALUES ('CPU', 'a', 'b'), ('GPU', 'gfx90a', 'Instinct MI210');
    """
    assert read_path(database(tmp_path / "a.db", script)).machine == Machine("MI210", "gfx90a", 1)


@pytest.mark.parametrize("word", ["failed!", "catastrophic!"])
@pytest.mark.parametrize("spec", [None, "{csv: {name: m, value: us}}", r"{regex: '1,(?P<us>5)'}"])
def test_aiters_check_fails_every_table_from_either_stream(spec, word):
    line = "[aiter] ck [checkAllclose atol=0.01 rtol=0.01 \x1b[31m{}\x1b[0m]\n".format
    table = "m,us\n1,5\n"
    for wrong in (
        read(table + line(word) + table, spec),
        read_text(table, "out", spec, printed=line(word)),
    ):
        assert wrong.rows == []
        assert all(word in each.reason for each in wrong.failures)
    assert read(line("warning!") + line("passed~") + table, spec).failures == []


@pytest.mark.parametrize(("column", "cell"), [("acc result", "failed"), ("all_close", "False")])
def test_a_column_that_says_that_the_answer_is_wrong(column, cell):
    for text in f"m,us,{column}\n1,5,{cell}\n2,6,True\n", f"m,{column},us\n1,{cell},5\n2,True,6\n":
        for spec in None, "{csv: {name: m, value: us}}":
            assert failures(read(text, spec)) == {("m=1", None): f"{column} is {cell}"}
    assert read("m,check_nan,us\n1,False,5\n", "{csv: {name: m, value: us}}").failures == []
