import pytest

from bot.row_names import successors, tags_of


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (["BM_a/8/iterations:10/manual_time"], ["BM_a/8/iterations:500/manual_time"]),
        (["BM_a/8"], ["BM_a/8/min_time:2.000/repeats:3"]),
        (["pkg.BenchmarkSum/n=1-8"], ["pkg.BenchmarkSum/n=1-64"]),
        (["BenchmarkSum"], ["BenchmarkSum-4"]),
        (["device 3"], ["device 0"]),
        (
            ["scan Device=2 T=I8", "scan Device=10 T=I8"],
            ["scan Device=0 T=I8", "scan Device=1 T=I8"],
        ),
        (["m=8 n=8 cold_iters=2 hot_iters=10"], ["m=8 n=8 cold_iters=5 hot_iters=90"]),
        (["serve m num_prompts=200 request_rate=8"], ["serve m num_prompts=50 request_rate=8"]),
        (["Add size=64 local=256"], ["Add size=64 local=128"]),
        (["Launch(api=l0 Iterations=5)"], ["Launch(api=l0 Iterations=9)"]),
        (["k #grid=64", "k #grid=1024"], ["k #grid=128", "k #grid=2048"]),
        (
            ["m pp512 n_batch=64 n_threads=8", "m pp512 n_batch=128 n_threads=8"],
            ["m pp512 n_batch=64 n_gpu_layers=-1", "m pp512 n_batch=128 n_gpu_layers=-1"],
        ),
    ],
)
def test_rows_that_differ_in_how_the_tool_was_run(before, after):
    assert successors(before, after) == dict(zip(before, after, strict=True))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (["BM_a/8"], ["BM_a/16"]),
        (["BM_a/threads:2"], ["BM_a/threads:4"]),
        (["BM_a/real_time"], ["BM_a/manual_time"]),
        (["resnet-18"], ["resnet-50"]),
        (["m pp512"], ["m pp256"]),
        (["m tg128 n_depth=512"], ["m tg128 n_depth=4096"]),
        (
            ["m pp512 n_batch=64", "m pp512 n_batch=128"],
            ["m pp512 n_batch=128", "m pp512 n_batch=256"],
        ),
        (["a iters=1", "a iters=10"], ["a iters=100"]),
        (["scan Device=0", "scan Device=1"], ["scan Device=1"]),
    ],
)
def test_rows_that_measure_something_else(before, after):
    assert successors(before, after) == {}


def test_tags_are_only_those_that_tell_namesakes_apart():
    assert tags_of("blur #program=a #2 [N=1]") == " #program=a #2"
    assert tags_of("run()::{lambda(int)#1} #b") == ""
