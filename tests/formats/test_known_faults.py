"""Ordinary outputs that a naive reader merges, inverts, misreads or refuses."""

import json

import pytest

from bot.config import Config
from bot.errors import InputError
from bot.formats.from_config import apply_settings
from bot.history.data_js import read_data_js
from bot.results import Machine, Place
from tests.support.formats import compared, failures, read, sample, values, verdicts

RULE = "-" * 79
RCCL_HEADER = (
    "#  Rank  0 Group  0 Pid 7 on node device  0 [0000:0c:00] AMD Instinct MI250X\n"
    "#   size  count    type  redop  root   time  algbw  busbw #wrong   time  algbw  busbw #wrong\n"
)
RCCL_START = "    4096   1024   float    sum    -1"


def rccl(time):
    return RCCL_HEADER + RCCL_START + f"  {time:5.1f}   0.17   0.17      0" * 2 + "\n"


def console(*rows):
    lines = (f"{name:<20}{time:>6} us  {time:>10} us  {700:>11}\n" for name, time in rows)
    header = f"{'Benchmark':<25}Time{'CPU':>15}{'Iterations':>13}"
    return f"{RULE}\n{header}\n{RULE}\n{''.join(lines)}"


def catch2(body):
    return (
        f"{RULE}\ntrees\n{RULE}\ntree.cpp:9\n{'.' * 79}\n\n"
        "benchmark name                       samples       iterations    est run time\n"
        "                                     mean          low mean      high mean\n"
        "                                     std dev       low std dev   high std dev\n"
        f"{RULE}\n{body}"
    )


def estimates(mean):
    return f"{mean:>45} ms{'0.5 ms':>14}{'9.5 ms':>14}\n{'20 us':>48}{'15 us':>14}{'25 us':>14}\n\n"


def llama(rate, **fields):
    test = {"model_filename": "owl.gguf", "n_gpu_layers": 99, "flash_attn": False}
    return json.dumps(test | {"n_prompt": 0, "n_gen": 64, "avg_ts": rate} | fields) + "\n"


def nvbench(device, seconds):
    summary = {"tag": "nv/cold/time/gpu/mean", "data": [{"name": "value", "value": seconds}]}
    state = {"name": f"Device={device} T=F16", "summaries": [summary]}
    return json.dumps({"meta": {}, "benchmarks": [{"name": "sort", "states": [state]}]})


def changes(base, head):
    rows = compared(base, head).rows
    return {row.key.name: (row.verdict, row.change and round(row.change, 6)) for row in rows}


def times(text, spec=None):
    return {
        name: value
        for (name, metric), value in values(read(text, spec)).items()
        if metric == "time"
    }


def test_collectives_in_one_log():
    found = changes(rccl(24) + rccl(31) + rccl(90), rccl(24) + rccl(31) + rccl(450))
    name = "4096 B float op=sum ranks=1 in-place"
    assert [found[name + tag] for tag in ("", " #2", " #3")] == [
        ("unchanged", 0),
        ("unchanged", 0),
        ("regressed", 4),
    ]


def test_a_serving_sweep_in_one_file():
    def sweep(*rates):
        load = {"completed": 64, "max_concurrency": 8}
        entries = (
            load | {"random_input_len": length, "request_throughput": rate}
            for length, rate in zip((64, 512, 4096), rates, strict=True)
        )
        return "\n".join(map(json.dumps, entries))

    assert changes(sweep(30, 18, 6), sweep(30, 18, 1.5)) == {
        "serve max_concurrency=8 #random_input_len=64": ("unchanged", 0),
        "serve max_concurrency=8 #random_input_len=512": ("unchanged", 0),
        "serve max_concurrency=8 #random_input_len=4096": ("regressed", -0.75),
    }


def test_three_programs_in_one_log():
    sizes = {"i8": 3, "i16": 6, "i32": 12}
    log = (f"Running ./{k}\n" + console(("sum/1", t), ("sum/2", 2 * t)) for k, t in sizes.items())
    assert times("".join(log)) == pytest.approx(
        {f"sum/{n} #program={k}": n * t * 1e-6 for k, t in sizes.items() for n in (1, 2)}
    )


def test_two_back_ends():
    assert values(read(llama(880, backends="ROCm") + llama(35, backends="CPU"))) == {
        ("owl tg64 #backends=ROCm", "throughput"): 880,
        ("owl tg64 #backends=CPU", "throughput"): 35,
    }


def test_a_wrong_product_is_no_gain():
    table = "transA,transB,m,n,k,hipblaslt-Gflops,us,atol,rtol\nN,T,64,64,64,{}\n".format
    found = changes(table("8.7,60,1e-04,1e-04"), table("175,3,failed,failed"))
    assert [verdict for verdict, _ in found.values()] == ["failed"]


def test_babelstreams_failed_validation():
    complaint = "Validation failed on c[]. Average error 3.5"
    table = "Function    MBytes/sec  Min (sec)   Max         Average\nMul  900.5  0.1  0.2  0.1\n"
    reading = read(f"Precision: float\n{complaint}\n{table}")
    assert (reading.rows, failures(reading)) == ([], {("Mul float", None): complaint})


def test_catch2s_failed_check_fails_only_its_test_case():
    case = (
        '<TestCase name="{}"><BenchmarkResults name="walk"><mean value="80"/></BenchmarkResults>'
        '<OverallResult success="{}"/></TestCase>'
    ).format
    reading = read(f"<Catch>{case('sound', 'true')}{case('wrong', 'false')}</Catch>")
    assert values(reading) == {("sound/walk", "time"): 80e-9}
    assert list(failures(reading)) == [("wrong/walk", None)]


@pytest.mark.parametrize(
    "unit",
    [
        *("GB/s (peak)", "GiB/s avg", "GB/s HBM", "MB/sec.", "bytes/cycle", "GB/J"),
        *("tok/s/gpu", "TFLOP/s/GPU", "GB/s per GPU", "TFLOPS (bf16)"),
        *("per second", "ns/day", "steps/day", "kIOPS", "tokens per GPU second"),
    ],
)
def test_half_of_a_rate_is_a_regression(unit):
    base, head = (json.dumps([{"name": "a", "unit": unit, "value": each}]) for each in (84, 42))
    assert changes(base, head) == {"a": ("regressed", -0.5)}


@pytest.mark.parametrize(
    ("column", "better"),
    [
        ("tokens_per_sec_per_gpu", "higher"),
        ("tokens_per_gpu_sec", "higher"),
        ("ns_per_day", "higher"),
        ("ms_per_token_per_gpu", "lower"),
        ("time_per_token_ms", "lower"),
        ("time_per_step_sec", "lower"),
        ("inverse_throughput", None),
    ],
)
def test_the_direction_in_a_columns_name(column, better):
    (row,) = read(f"case,{column}\na,5\n", "{csv: {name: [case]}}").rows
    assert row.better == better


@pytest.mark.parametrize(
    ("column", "expected"),
    [("seq_max", {"a #seq_max=1": 3e-6, "a #seq_max=2": 9e-6}), ("time_max", {"a": 6e-6})],
)
def test_a_bound_may_be_a_parameter_or_a_measurement(column, expected):
    text = f"case,{column},time_us\na,1,3\na,2,9\n"
    assert times(text, "{csv: {name: [case], value: time_us}}") == expected


@pytest.mark.parametrize(
    ("tool", "unit", "better"),
    [
        ("customBiggerIsBetter", "MiB", "higher"),
        ("customSmallerIsBetter", "GB/s", "lower"),
        ("go", "MB/s", "higher"),
    ],
)
def test_an_import_keeps_a_stated_direction(tool, unit, better):
    benches = [{"name": "a", "value": 7, "unit": unit}]
    entry = {"commit": {"id": "abc"}, "date": 0, "tool": tool, "benches": benches}
    (run,) = read_data_js(json.dumps({"entries": {"s": [entry]}}), "data.js")
    assert run.benchmarks[0].rows[0].better == better


def test_a_column_that_is_blank_in_every_row():
    text = (
        "#  size  count    type  redop   time  algbw  busbw  error   time  algbw  busbw  error\n"
        "   4096    128   float         17.50   0.23   0.20  0e+00  18.25   0.22   0.19    N/A\n"
    )
    assert times(text) == {"4096 B float out-of-place": 17.5e-6, "4096 B float in-place": 18.25e-6}


def test_a_log_line_inside_a_row_fails_its_table():
    log = "node:7:7 [0] NCCL INFO Broadcast: 4096 Bytes -> Algo 0 proto 1 time 8.5\n"
    whole = rccl(33).splitlines()[-1].replace("4096   1024", "8192   2048")
    text = rccl(24).replace(RCCL_START, RCCL_START + log) + whole + "\n"
    reasons = failures(read(text))
    assert (times(text), len(reasons)) == ({}, 4)
    assert all("whole table fails; write it to a file with -Z json" in x for x in reasons.values())


def test_a_catch2_benchmark_that_prints():
    counts = "           20             1     6.5 ms "
    body = f"{'insert':<37}heap ready\nheap ready\n{counts}heap ready\n\n{estimates(2.75)}"
    assert times(catch2(body)) == {"trees/insert": 2.75e-3}


def test_catch2s_wrapped_names_without_their_padding():
    rows = (
        f"{verb} a deep tree of nodes with\nkeys{20:>46}{1:>14}{'90 ms':>14}\n{estimates(mean)}"
        for verb, mean in (("search", 3), ("mirror", 4))
    )
    assert times(catch2("".join(rows))) == {
        "trees/search a deep tree of nodes with keys": 3e-3,
        "trees/mirror a deep tree of nodes with keys": 4e-3,
    }


def test_a_google_benchmark_that_prints():
    text = console(("fill", 5), ("poll", 9)).rstrip()
    shifted = read(text.replace("poll", "....poll") + "\n")
    assert shifted.rows == []
    assert "--benchmark_out=FILE" in shifted.failures[0].reason
    assert values(read(f"{text} clock=host size=8\n")) == {
        ("fill", "time"): 5e-6,
        ("poll", "time"): 9e-6,
    }
    entries = [{"name": name, "real_time": 5, "cpu_time": 5} for name in "ab"]
    with pytest.raises(InputError, match="--benchmark_out"):
        read(json.dumps({"benchmarks": entries}, indent=1).replace("},", "}..,"))


def test_the_report_says_that_a_unit_was_assumed():
    text = '{"boot": {"latency": {"value": 70}}}'
    (warning,) = compared(text, text).warnings
    assert "assumed to be in ns" in warning
    rules = Config.model_validate({"rows": [{"metric": "latency", "unit": "ms"}]})
    (row,) = apply_settings(read(text), rules.row_settings(Place(), Machine())).rows
    assert (row.value, row.note) == (pytest.approx(0.07), None)


def test_llama_benchs_new_defaults():
    found = changes(llama(300), llama(150, n_gpu_layers=-1, flash_attn=-1))
    assert list(found.values()) == [("regressed", -0.5)]


def test_nvbench_on_another_device():
    assert changes(nvbench(5, 0.25), nvbench(1, 0.5)) == {"sort Device=1 T=F16": ("regressed", 1)}


@pytest.mark.parametrize(
    ("text", "spec", "expected"),
    [
        ("".join(f"[1,0]<stdout>:{x}\n" for x in rccl(24).splitlines()), None, [24e-6, 24e-6]),
        (
            "".join(f"2025-07-01T08:00:00.5Z {x}\n" for x in console(("a", 3)).splitlines()),
            None,
            [3e-6],
        ),
        ('"Name","Calls","Duration (Nsec)","Average (Nsec)"\n"k()",4,2800,700.0\n', None, [7e-7]),
        (
            "| NAME | DOMAIN | CALLS | AVERAGE (nsec) |\n|--|--|--|--|\n"
            "| k() | KERNEL_DISPATCH | 4 | 7.000e+02 |\n",
            None,
            [7e-7],
        ),
        ("Running triad 5 times\nBandwidth (GB/s):  1234.560\n", None, [1234.56e9]),
        (
            "function,num_times,n_elements,sizeof,gbytes_per_sec,runtime\nTriad,5,64,4,99.5,0.1\n",
            None,
            [99.5e9],
        ),
        (
            "[---- scan ----]\n      |  old  |  new\n4 threads: -----\n  64  |  3.5  |  2.5\n\n"
            "Times are in milliseconds (ms).\n",
            '{csv: {name: "", value: [old, new]}}',
            [3.5e-3, 2.5e-3],
        ),
        ("title\n,us\nscan,4.5\nsort,6\nall done\n", '{csv: {name: ""}}', [4.5e-6, 6e-6]),
    ],
    ids=["mpi", "github", "summary-csv", "summary", "triad", "triad-csv", "torch", "index"],
)
def test_layouts_that_are_read(text, spec, expected):
    assert list(values(read(text, spec)).values()) == expected


@pytest.mark.parametrize(
    ("text", "flag"),
    [
        ("| N | Samples | CPU Time | Noise |\n|--|--|--|--|\n| 8 | 9x | 3 us | 1% |\n", "--json"),
        ("Name (time in ms)   Min   Max\ntest_a   1.5 (1.0)   2.5 (1.0)\n", "--benchmark-json"),
        ("==== Serving Benchmark Result ====\nSuccessful requests:   8\n", "--save-result"),
    ],
)
def test_layouts_for_which_the_tool_has_a_better_one(text, flag):
    with pytest.raises(InputError, match=f"not read; pass {flag}"):
        read(text)


def test_a_counters_cell_that_is_no_number_fails_its_row():
    header = "name,iterations,real_time,cpu_time,time_unit,error_message,TFLOPS,Remarks\n"
    reading = read(header + "a,1,5,5,ns,,7,fine\nb,1,5,5,ns,,#DIV/0!,\nc,1,5,5,ns,,,\n")
    assert (len(reading.rows), list(failures(reading))) == (4, [("b", "TFLOPS")])


def test_a_row_with_another_separator_fails():
    reading = read("case;m;us\na;1;3\nb,2,9\n", "{csv: {name: [case], value: us}}")
    assert reading.rows == []
    assert reading.failures[0].reason.startswith("line 3 has another separator than its header")


@pytest.mark.parametrize("before", ["k,", "64,0,9"])
def test_a_torn_dispatch_leaves_no_median_of_the_others(before):
    rows = "0,k,64,0,1\n1,k,64,0,2\n2,k,64,0,9\n"
    head, _, tail = rows.rpartition(before)
    text = f"Dispatch_ID,Kernel_Name,Grid_Size,Start_Timestamp,End_Timestamp\n{head}"
    reading = read(f"{text}[info] ready\n{before}{tail}")
    assert reading.rows == []
    assert reading.failures


def test_a_torn_aggregate_fails_its_table():
    statistics = ("mean", "median", "stddev", "min")
    text = console(*((f"fill_{each}", 45) for each in statistics), ("poll", 9))
    torn = text.replace(f"{'fill_median':<24}4", f"{'fill_median':<24}4ready\n")
    assert (times(torn), ("poll", None) in failures(read(torn))) == ({}, True)


def test_a_time_or_a_name_that_is_wider_than_its_column_is_no_damage():
    text = console(("fill", 5), ("poll", 123456789012), ("sort_" * 6, 7))
    assert (len(times(text)), read(text).failures) == (3, [])


def test_a_first_cell_in_brackets_is_no_rank():
    text = "shape  time (ms)\n[100]        1.5\n[200]        2.5\n"
    assert values(read(text)) == {("[100]", "time"): 0.0015, ("[200]", "time"): 0.0025}


@pytest.mark.parametrize("line", [1, 2])
def test_text_in_the_start_of_a_triton_table_fails_it(line):
    lines = sample("table-triton.txt").split("\n")
    lines[line] += "WARNING: the cache is cold"
    reading = read("\n".join(lines))
    assert not reading.rows
    assert "save_path" in reading.failures[0].reason


@pytest.mark.parametrize("column", ["bw time", "bw_time", "bw (Time)"])
def test_a_backward_time_is_no_bandwidth(column):
    rows = read(f"m,us,{column},runtime speedup\n1,5,2.5,1.5\n").rows
    assert [row.better for row in rows] == ["lower", None, "higher"]


def test_a_headers_letter_case_makes_no_other_row():
    found = verdicts("M,Time (ms)\n1,2.0\n2,2.0\n", "m,TIME (ms)\n1,4.0\n2,2.0\n")
    assert found == {("m=1", "TIME"): "regressed", ("m=2", "TIME"): "unchanged"}
    assert set(verdicts("op,ms\nAdd,2\n", "op,ms\nadd,2\n").values()) == {"new", "missing"}


@pytest.mark.parametrize(
    ("column", "right", "other", "fails"),
    [
        ("nan_leak", "False", "True", True),
        ("has_nan", "no", "yes", True),
        ("correct", "1", "0", True),
        ("ck all_close", "1.0", "0.0", True),
        ("out_match", "True", "False", True),
        ("outputs match", "yes", "no", True),
        ("check_nan", "False", "True", False),
        ("allclose_diff", "1", "0", False),
        ("not_correct", "1", "0", False),
        ("matches", "1", "0", False),
    ],
)
def test_a_flag_for_a_wrong_answer(column, right, other, fails):
    reading = read(f"m,us,{column}\n1,5,{right}\n2,5,{other}\n")
    assert list(failures(reading)) == [("m=2", None)] * fails
