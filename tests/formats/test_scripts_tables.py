"""Tables as benchmark scripts print them: amid logs, with checks, and with columns of no unit."""

import pytest

from bot.errors import InputError
from tests.support.formats import compared, failures, read, values, verdicts

NORM = "norm:\n       N  Triton (ms)\n0   64.0          1.5\n1  128.0          2.5\n"
NORM_ROWS = {("N=64", "Triton"): 1.5e-3, ("N=128", "Triton"): 2.5e-3}
NO_UNIT = "gelu:\n      N    Triton     Torch\n0  64.0  1.512345  2.000000\n"


@pytest.mark.parametrize(
    "log",
    [
        "Total time:  12.5\nGPU 0  42\n",
        "tensor([[ 1.1045, -36.9688,  31.4688],\n        [  6.3516, -19.6094,  34.0938]])\n",
        "Saving\n...\n",
    ],
)
def test_what_is_printed_after_a_numbered_table_is_no_part_of_it(log):
    reading = read(NORM + log)
    assert (values(reading), failures(reading)) == (NORM_ROWS, {})


@pytest.mark.parametrize("torn", ["2  256.0 oops\n         4.5\n", "oops 2  256.0          4.5\n"])
def test_a_damaged_last_row_gives_no_clean_table(torn):
    assert failures(read(NORM + torn))


def test_a_first_column_that_starts_with_0_is_no_numbering():
    text = "layer    us\n    0   1.5\n  all  12.5\n"
    assert values(read(text)) == {("layer=0", "us"): 1.5e-6, ("all", "us"): 12.5e-6}


@pytest.mark.parametrize(
    "text",
    [
        "shape       n       us\n(1, 2)      1   24.5\n(16, 2)     2    3.125\n",
        "  shape  n     us\n (1, 2)  1 24.500\n(16, 2)  2  3.125\n",
        "┃ shape ┃ n ┃ us ┃\n┡━━╇━━╇━━┩\n│ (1, 2) │ 1 │ 24.5 │\n│ (16, 2) │ 2 │ 3.125 │\n",
    ],
    ids=["tabulate-plain", "pandas-without-index", "rich"],
)
def test_layouts_that_need_no_format(text):
    assert values(read(text)) == {("(1, 2) n=1", "us"): 24.5e-6, ("(16, 2) n=2", "us"): 3.125e-6}


def test_a_row_with_an_enum_and_a_shape_is_no_log_line():
    reading = read('q,shape,us\n<Quant.No: 0>,"(1, 2)",5\n')
    assert values(reading) == {("<Quant.No: 0> (1, 2)", "us"): 5e-6}


@pytest.mark.parametrize("units", ["-,-,ms,-", ",,(ms),"])
def test_a_row_of_units_below_the_header(units):
    reading = read(f"# Date: today\nop,m,time,TFLOPS\n{units}\ngemm,64,1.25,40.5\n")
    assert values(reading) == {("gemm m=64", "time"): 1.25e-3, ("gemm m=64", "TFLOPS"): 40.5e12}
    assert (reading.failures, reading.rows[0].labels) == ([], None)


def test_a_progress_bar_is_no_row():
    reading = read("| m | us |\n|---|---|\n| 1 | 2.5 |\n100%|████| 9/9 [00:01<00:00]\n")
    assert (values(reading), failures(reading)) == ({("m=1", "us"): 2.5e-6}, {})


def test_a_table_without_a_unit_is_named_and_its_cure_works():
    cure = "{csv: {name: [N], unit: UNIT}}"
    with pytest.raises(InputError) as refusal:
        read(NO_UNIT)
    assert cure in str(refusal.value)
    assert values(read(NO_UNIT, cure.replace("UNIT", "ms")))["N=64", "Torch"] == 2e-3
    for text in NORM + NO_UNIT, NO_UNIT + NORM:
        assert values(read(text)) == NORM_ROWS
        assert cure in failures(read(text))["gelu", None]


@pytest.mark.parametrize("layout", ["m,us,{0}\n1,5,{1}\n", "m,{0},us\n1,{1},5\n"])
@pytest.mark.parametrize(
    ("column", "right", "wrong"),
    [
        ("correct", "✓", "✗"),
        ("status", "✅", "❌"),
        ("match", "True", "False"),
        ("pass", "yes", "no"),
        ("Verified", "True", "False"),
        ("check", "OK", "NG"),
    ],
)
def test_a_scripts_word_for_a_wrong_answer(layout, column, right, wrong):
    base, head = (layout.format(column, cell) for cell in (right, wrong))
    assert verdicts(base, base) == {("m=1", "us"): "unchanged"}
    assert verdicts(base, head) == {("m=1", "us"): "failed"}


@pytest.mark.parametrize("column", ["two_pass", "check_nan", "prefix_match", "check_correctness"])
def test_a_switch_that_is_off_is_no_wrong_answer(column):
    assert values(read(f"m,{column},us\n1,False,5\n")) == {(f"m=1 {column}=0", "us"): 5e-6}


@pytest.mark.parametrize("layout", ["m,us,{}\n1,5,{}\n", "m,{},us\n1,{},5\n"])
def test_a_switch_for_a_check_that_goes_off_does_not_pass(layout):
    base, head = (layout.format("check_correctness", cell) for cell in ("True", "False"))
    assert set(verdicts(head, head).values()) == {"unchanged"}
    assert {"regressed", "missing"} & set(verdicts(base, head).values())


@pytest.mark.parametrize(
    "layout",
    ["phase,ms\nfwd,2\ntotal,{}\n", "| phase | ms |\n|--|--|\n| fwd | 2 |\n| Total | {} |\n"],
)
def test_time_that_only_a_programs_total_holds_is_judged(layout):
    assert [*verdicts(layout.format(3), layout.format(9)).values()].count("regressed") == 1


@pytest.mark.parametrize("cell", ["{}", "\"tensor({}, device='cuda:0')\"", "np.float32({})"])
@pytest.mark.parametrize("column", ["logits_diff", "maxerr", "rel_l2", "ckerr", "output_diff"])
def test_errors_as_scripts_name_and_print_them(column, cell):
    base, head = (f"m,us,{column}\n1,5,{cell.format(error)}\n" for error in (1e-6, 0.3))
    assert verdicts(base, head) == {("m=1", "us"): "unchanged", ("m=1", column): "regressed"}


def test_an_error_before_the_time_is_no_part_of_the_name():
    base, head = (f"m,state_diff,hip_us\n1,{cells}\n" for cells in ("0,5", "0.5,15"))
    assert verdicts(base, head) == {("m=1", "state_diff"): "regressed", ("m=1", "hip"): "regressed"}


def test_the_error_of_each_stage_is_judged():
    layout = "token,us1,err1,us2,err2,us\n16,37.41,0.0%,26.52,{},63.93\n"
    found = verdicts(layout.format("0.3%"), layout.format("31.0%"))
    assert (found["token=16", "err1"], found["token=16", "err2"]) == ("unchanged", "regressed")


def test_a_measured_percentage_before_the_time_is_no_part_of_the_name():
    base, head = (f"m,util,us\n1,{cells}\n" for cells in ("45.3%,5", "15.1%,15"))
    assert verdicts(base, head)["m=1", "us"] == "regressed"


@pytest.mark.parametrize("column", ["output_len_diff", "stderr"])
def test_names_that_only_look_like_an_error(column):
    assert [row.quality for row in read(f"m,us,{column}\n1,5,2\n").rows] == [None, None]


@pytest.mark.parametrize("column", ["sm_scale", "q"])
def test_cases_that_differ_in_a_fraction_are_no_repetitions(column):
    reading = read(f"m,{column},us\n1,0.0883883,3\n1,0.125,9\n")
    assert [row.value for row in reading.rows if row.metric == "us"] == [3e-6, 9e-6]


@pytest.mark.parametrize("time", ["12.5", "9.52", "10.01", "1.25"])
def test_a_time_without_a_unit_is_no_part_of_the_name(time):
    assert {row.name for row in read(f"m,avg_torch,us\n1,{time},3\n").rows} == {"m=1"}


def test_only_the_spread_of_another_column_is_left_out():
    header = "n,add_noise (ms),variance kernel (ms),fused (ms),fused std (ms),std dev,std_ms"
    metrics = [row.metric for row in read(f"{header}\n1,2,3,4,5,6,7\n").rows]
    assert metrics == ["add_noise", "variance kernel", "fused"]


def test_a_negative_rate_fails():
    assert verdicts("m,TFLOPS\n1,-3\n2,5\n", "m,TFLOPS\n1,-1\n2,5\n") == {
        ("m=2", "TFLOPS"): "unchanged"
    }
    assert "no measurement" in failures(read("m,TFLOPS\n1,-1\n"))["m=1", "TFLOPS"]


def test_full_width_digits_and_brackets_but_not_those_of_a_name():
    text = "op,time\uff08ms\uff09\n卷积\uff08前向\uff09,\uff11\uff12\uff0e\uff15\n"
    assert values(read(text)) == {("卷积\uff08前向\uff09", "time"): 0.0125}


def test_a_flag_that_is_swept_names_its_rows():
    assert list(values(read("m,acc,us\n1,True,5\n1,False,6\n"))) == [
        ("m=1 acc=1", "us"),
        ("m=1 acc=0", "us"),
    ]


@pytest.mark.parametrize("spec", [None, "{csv: {name: [m]}}"])
@pytest.mark.parametrize(
    ("column", "right", "wrong"),
    [
        ("accuracy", "True", "False"),
        ("accuracy", "PASS", "FAIL"),
        ("mismatch", "False", "True"),
        ("is_close", "True", "False"),
        ("finite", "True", "False"),
        ("triton-determinism", "non_deterministic", "fail"),
        ("correct", "Y", "N"),
    ],
)
def test_a_verdict_is_not_a_number_that_is_missing(column, right, wrong, spec):
    base, head = (f"m,us,{column}\n1,5,{cell}\n" for cell in (right, wrong))
    assert verdicts(base, base, spec) == {("m=1", "us"): "unchanged"}
    assert verdicts(base, head, spec) == {("m=1", "us"): "failed"}


@pytest.mark.parametrize(
    "layout",
    [
        "x_val,a-latency,a-accuracy\n1,5,{}\n",
        '{{"tritonbench_op[x_1-a]_latency": 5, "tritonbench_op[x_1-a]_accuracy": {}}}',
    ],
)
def test_tritonbenchs_accuracy_as_a_flag(layout):
    right, wrong = (layout.format(cell) for cell in ("true", "false"))
    assert list(verdicts(right, right).values()) == ["unchanged", "unchanged"]
    assert list(verdicts(right, wrong).values()) == ["unchanged", "failed"]


@pytest.mark.parametrize(
    ("other", "is_row"),
    [("blur (ms)", True), ("time (ms)", False), ("gpu_time_ms", False), ("mean (ms)", False)],
)
def test_noise_is_a_kernel_among_kernels(other, is_row):
    assert (("n=1", "noise") in values(read(f"n,{other},noise (ms)\n1,2,3\n"))) == is_row


@pytest.mark.parametrize(("above", "is_row"), [("sum", True), ("64", False)])
def test_mean_is_an_operator_among_operators(above, is_row):
    assert (("mean", "us") in values(read(f"case,us\n{above},4\nmean,4\n"))) == is_row


def test_the_order_of_columns_loses_no_row():
    cells = {"m": 64, "blur (ms)": 2, "noise (ms)": 3, "speedup": 4, "check": True}
    forward, backward = (
        values(read(f"{','.join(keys)}\n{','.join(str(cells[key]) for key in keys)}\n"))
        for keys in (list(cells), list(reversed(cells)))
    )
    assert (forward, len(forward)) == (backward, 4)


def test_any_plot_name_keeps_tables_apart_when_one_is_added_before_them():
    def plot(width, time):
        return NORM.replace("norm", f"norm (fp16, width={width})").replace("1.5", time)

    base = plot(1, "1.1") + plot(2, "2.2")
    assert sorted(verdicts(base, plot(4, "4.4") + base).values()) == 2 * ["new"] + 4 * ["unchanged"]


def test_tritonbench_latencies_alone_are_in_ms_under_any_label():
    text = "  Shape          a-latency\n-------  -----------------\n"
    text += "  16x16  0.006400 (±1.25%)\naverage\n"
    assert values(read(text)) == {("16x16", "a-latency"): 6.4e-6}


@pytest.mark.parametrize("column", ["hip_ok", "ck match", "triton_pass", "asm out_finite"])
def test_a_back_ends_check_that_turns_false_regresses(column):
    base, head = (f"m,us,{column}\n1,5,{cell}\n" for cell in ("True", "False"))
    assert set(verdicts(head, head).values()) == {"unchanged"}
    assert verdicts(base, head)["m=1", column] == "regressed"


@pytest.mark.parametrize("column", ["bitmatch", "det_nan", "not_close"])
@pytest.mark.parametrize("cells", [("True", "False"), ("False", "True")])
def test_any_other_flag_that_turns_has_moved(column, cells):
    base, head = (f"m,us,{column}\n1,5,{cell}\n" for cell in cells)
    assert [row.key.metric for row in compared(base, head).rows if row.moved] == [column]
    assert not any(row.moved for row in compared(head, head).rows)


@pytest.mark.parametrize("column", ["input_shape", "flops", "hw_roofline"])
def test_tritonbenchs_columns_of_the_input(column):
    reading = read(f"x_val;{column};a-latency;a-accuracy\n1;64;0.5;1\n2;128;0.75;0\n")
    assert values(reading)["x_val=1", "a-latency"] == 0.5e-3
    assert list(failures(reading)) == [("x_val=2", "a-accuracy")]


def test_tritonbenchs_input_with_a_pipe_in_it():
    text = (
        "  (B, M) | Mask Type    eager-latency\n"
        "--------------------  -----------------\n"
        "(8, 16) |       noop  0.500000 (±2.00%)\n"
    )
    assert values(read(text)) == {("(8, 16) | noop", "eager-latency"): 0.5e-3}


def test_a_tick_under_an_unknown_header_is_a_row_without_a_direction():
    rows = read("m,us,parity\n1,2.5,✓\n2,2.5,✗\n").rows
    assert [(r.value, r.better) for r in rows if r.metric == "parity"] == [(1, None), (0, None)]


def test_a_kernels_name_and_a_back_end_that_is_left_out_fail_nothing():
    text = "m,ck us,asm us,path\n1,2.5,failed,fail-safe\n"
    reading = read(text, "{csv: {name: m, value: ck us}}")
    assert (list(values(reading).values()), failures(reading)) == ([2.5e-6], {})


@pytest.mark.parametrize("spec", [None, "{csv: {name: m, value: us}}"])
@pytest.mark.parametrize(
    ("column", "right", "wrong"),
    [
        ("verdict", "PASS", "FAIL"),
        ("parity", "ok", "MISMATCH (3 of 64)"),
        ("checkAllclose", "passed", "failed"),
    ],
)
def test_a_failure_in_words_needs_no_known_header(column, right, wrong, spec):
    base, head = (f"m,us,{column}\n1,5,{cell}\n" for cell in (right, wrong))
    assert verdicts(base, base, spec) == {("m=1", "us"): "unchanged"}
    assert verdicts(base, head, spec) == {("m=1", "us"): "failed"}


@pytest.mark.parametrize(
    ("other", "column", "is_row"),
    [
        ("sort", "std::sort", True),
        ("our resize", "cv::resize", True),
        ("Flash Attention", "Std Attention", True),
        ("flash_fwd", "std_fwd", True),
        ("std::sort", "std::sort stddev", False),
        ("mean_ttft", "std_ttft", False),
        ("p75_ttft", "std_ttft", False),
        ("triton kernel", "triton std", False),
    ],
)
def test_a_standard_implementation_is_no_spread(other: str, column: str, is_row: bool) -> None:
    rows = values(read(f"n,{other} (ms),{column} (ms)\n1,2,3\n"))
    assert set(rows) == {("n=1", each) for each in [other, column][: 1 + is_row]}


@pytest.mark.parametrize(
    "column", ["Triton (% of peak TFLOPS)", "% of peak GB/s", "pct_peak_tflops", "% peak (TFLOPS)"]
)
def test_a_share_of_a_rate_is_a_percentage(column: str) -> None:
    assert list(values(read(f"n,{column}\n1,62.5\n")).values()) == [62.5]
