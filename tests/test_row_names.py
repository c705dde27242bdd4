import pytest

from bot.row_names import PROCESSORS, settings_in, successors, tags_of

GOOGLE = ("iterations", "repeats", "min_time")
LLAMA = ("n_batch", "n_threads", "n_gpu_layers")


def declared(names, keys):
    return {name: keys if keys == (PROCESSORS,) else settings_in(name, keys) for name in names}


@pytest.mark.parametrize(
    ("keys", "before", "after"),
    [
        (GOOGLE, ["BM_a/8/iterations:10/manual_time"], ["BM_a/8/iterations:500/manual_time"]),
        (GOOGLE, ["BM_a/8"], ["BM_a/8/min_time:2.000/repeats:3"]),
        ((PROCESSORS,), ["pkg.BenchmarkSum/n-1-8 [N=1]"], ["pkg.BenchmarkSum/n-1-64 [N=1]"]),
        (("device",), ["device 3"], ["device 0"]),
        (
            ("Device",),
            ["scan Device=2 T=I8", "scan Device=10 T=I8"],
            ["scan Device=0 T=I8", "scan Device=1 T=I8"],
        ),
        (("iters", "cold_iters"), ["m=8 cold_iters=2 iters=10"], ["m=8 cold_iters=5 iters=90"]),
        (("grid",), ["k #grid=64", "k #grid=1024"], ["k #grid=128", "k #grid=2048"]),
        (
            LLAMA,
            ["m pp512 n_batch=64 n_threads=8", "m pp512 n_batch=128 n_threads=8"],
            ["m pp512 n_batch=64 n_gpu_layers=-1", "m pp512 n_batch=128 n_gpu_layers=-1"],
        ),
    ],
)
def test_rows_that_differ_in_a_declared_setting(keys, before, after):
    pairs = dict(zip(before, after, strict=True))
    assert successors(declared(before, keys), declared(after, keys)) == pairs
    assert successors(declared(before, ()), declared(after, ())) == {}


def test_a_run_that_was_stored_without_settings_takes_the_other_sides():
    assert successors({"a Device=3": ()}, {"a Device=0": ("Device",)}) == {
        "a Device=3": "a Device=0"
    }


def test_one_readers_settings_are_not_anothers():
    known = {"a Device=0": ("Device",)}
    assert successors(known | {"b Device=1": ()}, known | {"b Device=2": ()}) == {}


@pytest.mark.parametrize(
    ("keys", "before", "after"),
    [
        (GOOGLE, ["BM_a/8/iterations:1"], ["BM_a/16/iterations:1"]),
        (GOOGLE, ["BM_a/threads:2"], ["BM_a/threads:4"]),
        (GOOGLE, ["BM_a/iterations:1/real_time"], ["BM_a/iterations:1/manual_time"]),
        (LLAMA, ["m tg128 n_depth=512"], ["m tg128 n_depth=4096"]),
        (
            LLAMA,
            ["m pp512 n_batch=64", "m pp512 n_batch=128"],
            ["m pp512 n_batch=128", "m pp512 n_batch=256"],
        ),
        (("iters",), ["a iters=1", "a iters=10"], ["a iters=100"]),
        (("Device",), ["scan Device=0", "scan Device=1"], ["scan Device=1"]),
    ],
)
def test_rows_that_measure_something_else(keys, before, after):
    assert successors(declared(before, keys), declared(after, keys)) == {}


def test_tags_are_only_those_that_tell_namesakes_apart():
    assert tags_of("blur #program=a #2 [N=1]") == " #program=a #2"
    assert tags_of("run()::{lambda(int)#1} #b") == ""
