"""Which function of the host is named, given each side's samples."""

import random
from collections import Counter
from dataclasses import replace

import pytest

from bot.report.why import as_text
from bot.report.why.host import of_host
from bot.report.why.words import Quoted
from bot.trace_results import HostCause, HostFunction, HostProfile
from bot.traces import perf_script
from bot.traces.host_loss import Measured, compare_samples, most_telling
from bot.traces.stacks import Frame, Samples

LOOP = Frame("runner", "pytest_benchmark/fixture.py")
NONE = "No function of the host was seen to hold most of the lost time."
BASE = {"step;parse": 500, "step;check": 100, "step;emit": 300, "step;emit;hash": 100}


def frame(name):
    is_own = not name.startswith(("lib_", "hip"))
    return Frame(name, "app.py" if is_own else "lib.so", 7 if is_own else 0, is_own)


def sampled(work, count, chance, loop):
    """`count` samples of stacks that take these times."""
    drawn = Counter(chance.choices(list(work), list(work.values()), k=count))
    stacks = [([*loop, *map(frame, path.split(";"))], n) for path, n in drawn.items()]
    return Samples.of([*stacks, ([frame("prepare")], 800)], 0.001)


def why(changes, *, base=BASE, fixed_time=True, loop=(LOOP,), slowdown=None, seed=1):
    head, chance = base | changes, random.Random(seed)
    ratio = sum(head.values()) / sum(base.values())
    before = sampled(base, 4000, chance, loop)
    after = sampled(head, 4000 if fixed_time else round(4000 * ratio), chance, loop)
    (said,) = of_host(compare_samples("p", before, after, Measured(slowdown or ratio - 1)))
    return as_text(said)


@pytest.mark.parametrize("loop", [[LOOP], []], ids=["harness", "script"])
@pytest.mark.parametrize("fixed_time", [True, False])
@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"step;check": 300}, "`check` (`app.py:7`)."),
        ({"step;emit;hash": 300}, "`hash` (`app.py:7`)."),
        ({"step;check;lib_sort": 200}, "`check` (`app.py:7`), most of it within `lib_sort`."),
        ({"step;check;hash": 200}, "`hash` (`app.py:7`), called from `check` (`app.py:7`)."),
        ({"step;parse": 0, "step;parse_all": 500, "step;check": 300}, "`check` (`app.py:7`)."),
    ],
)
def test_the_deepest_function_with_most_of_the_loss(changes, named, fixed_time, loop):
    assert why(changes, fixed_time=fixed_time, loop=loop).endswith(f" time in {named}")


def test_neither_of_two_causes_is_given_the_whole_loss():
    both = {"step;check": 250, "step;emit": 450}
    assert why(both).endswith("100% of the lost time in `step` (`app.py:7`).")
    # A script that runs for a fixed time shows only which share rose.
    assert why(both, loop=()) == "The host lost the most time in `check` (`app.py:7`)."


@pytest.mark.parametrize("seed", range(10))
def test_a_shared_helper_comes_with_its_caller_only_if_that_calls_it_more(seed):
    base = BASE | {f"step;{each};hash": 60 for each in ("parse", "check", "emit")}
    assert "called from `check`" in why({"step;check;hash": 200}, base=base, seed=seed)
    slower = {path: 3 * time for path, time in base.items() if path.endswith("hash")}
    assert why(slower, base=base, seed=seed).endswith(" time in `hash` (`app.py:7`).")


def test_a_function_with_no_sample_on_base_is_only_said_to_be_unseen():
    said = why({"step;check;audit;lib_sort": 300})
    assert "`audit` (`app.py:7`), not seen on base and called from `check` (`app.py:7`)" in said


@pytest.mark.parametrize(
    ("wait", "is_wait"),
    [
        *((name, True) for name in ("hipStreamSynchronize", "Rig.wait_for_gpu", "deviceSync()")),
        *((name, False) for name in ("sync_device_list", "async_gpu", "wait_time")),
    ],
)
def test_a_host_that_spins_for_the_gpu_is_not_blamed(wait, is_wait):
    path = f"step;emit;{wait};lib_spin"
    said = why({path: 900}, base=BASE | {path: 500})
    assert (said == "The host spends the lost time waiting for the GPU.") == is_wait


def test_a_wait_that_shrinks_hides_no_slower_function():
    base = BASE | {"step;hipStreamSynchronize": 500}
    assert "`check`" in why({"step;check": 500, "step;hipStreamSynchronize": 300}, base=base)


def test_set_up_that_varies_does_not_pass_for_a_slowdown_of_all_the_rest():
    def script(check, prepare):
        work = {"step;parse": 1800, "step;check": check, "prepare": prepare}
        return Samples.of([(list(map(frame, p.split(";"))), n) for p, n in work.items()], 0.001)

    profile = compare_samples("p", script(280, 350), script(700, 250), Measured(0.2))
    assert profile.cause.function.name == "check"


@pytest.mark.parametrize("loop", [[LOOP], []], ids=["harness", "script"])
def test_the_outermost_function_is_not_named_for_want_of_samples(loop):
    def few(parse, emit):
        work = {"main;parse": parse, "main;emit": emit}
        return Samples.of([([*loop, *map(frame, p.split(";"))], n) for p, n in work.items()], 0.001)

    assert compare_samples("p", few(50, 50), few(70, 50), Measured(0.2)).cause is None


@pytest.mark.parametrize("seed", range(5))
def test_the_noise_of_a_script_names_nothing(seed):
    assert why({}, loop=(), slowdown=0.2, seed=seed) == NONE


@pytest.mark.parametrize(
    ("prepare", "burst", "named"), [(400, 1, "check"), (900, 2, "check"), (2000, 1, "prepare")]
)
def test_a_first_call_that_was_sampled_in_part_needs_a_clear_loss(prepare, burst, named):
    def script(check, prepare):
        work = {"step;parse": 1000, "step;check": check, "prepare": prepare}
        seen = Samples.of([(list(map(frame, p.split(";"))), n) for p, n in work.items()], 0.001)
        return replace(seen, burst=burst, cut_short=frozenset([frame("prepare").function]))

    slowdown = 1.5 if named == "prepare" else 0.3
    profile = compare_samples("p", script(100, 60), script(400, prepare), Measured(slowdown))
    assert profile.cause.function.name == named


def test_a_function_of_the_interpreter_is_no_explanation():
    def profile(file):
        function = HostFunction("f", file, 0, 1, 2, 1)
        return HostProfile("perf", [function], HostCause(function, 1))

    assert most_telling([profile("libpython3.11.so.1.0")]) is None
    assert most_telling([profile("libz.so.1")])


def test_a_profile_of_one_case_among_several_speaks_only_of_that_case():
    function = HostFunction("f", "app.py", 7, 1, 2, 1)
    (words,) = of_host(HostProfile("perf", [function], HostCause(function, 1), "small"))
    assert words[:3] == ["For ", Quoted("small"), ", the host spends 100% of the lost time in "]


def test_too_few_samples_give_no_profile():
    few = Samples.of([([LOOP, frame("step")], 20), ([frame("prepare")], 900)], 0.001)
    assert compare_samples("p", few, few, Measured(0.2)) is None


def test_a_folded_stack_is_one_line_whatever_its_names():
    samples = Samples.of([([frame("main"), Frame("a;b\nc", "")], 3)], 0.001)
    assert list(samples.folded()) == ["main (app.py:7);a b c 3\n"]


def test_perfs_text_gives_stacks_from_the_outermost_frame():
    text = " 12 5.001:\n\t 1a0 _Z1fv (/b)\n\t 2 [unknown] ([unknown])\n\t 3b [unknown] (/l.so)\n\n"
    ((stack, moments),) = perf_script.read(text.splitlines(True) * 2, lambda: None).items()
    assert (stack, moments) == (
        (("/l.so", 0x3B, "[l.so]"), ("/b", 0x1A0, "_Z1fv")),
        [(12, 5.001)] * 2,
    )


@pytest.mark.parametrize(("switch", "seen"), [("OUT preempt", 1), ("OUT        ", 0.25)])
def test_a_busy_machine_is_not_taken_for_a_sleep(switch, seen):
    sample = " 12 {}: \n\t 1a0 f (/b)\n\n".format
    away = f" 12 5.0005: PERF_RECORD_SWITCH {switch}\n 12 5.0035: PERF_RECORD_SWITCH IN \n"
    text = sample("5.000") + away + sample("5.004")
    (moments,) = perf_script.read(text.splitlines(True), lambda: None).values()
    assert perf_script.share_seen(moments, 0.001) == pytest.approx(seen)


def test_a_stack_is_the_same_however_far_perf_got_above_main():
    short = " 12 5.001:\n\t 1a0 main (/b)\n\t 2b __libc_start_call_main (/libc.so.6)\n"
    whole = f"{short}\t 3c __libc_start_main@@GLIBC_2.34 (/libc.so.6)\n\t 4d _start (/b)\n"
    seen = perf_script.read(f"{short}\n{whole}".splitlines(True), lambda: None)
    assert list(seen) == [(("/b", 0x1A0, "main"),)]


def said_of(base, head, slowdown, frames):
    """The sentence for these counts. `frames` are those that are not the project's."""
    known = {each.name: each for each in frames}
    before, after = (
        Samples.of([([known.get(f) or frame(f) for f in p.split(";")], n) for p, n in side], 0.001)
        for side in (base.items(), head.items())
    )
    (said,) = of_host(compare_samples("p", before, after, Measured(slowdown)))
    return as_text(said)


@pytest.mark.parametrize("library", ["libgomp.so.1.0.0", "libgomp-a34b3233.so.1", "libomp.so.5"])
def test_an_openmp_barrier_without_a_name_is_not_blamed_for_a_slower_thread(library):
    runtime = Frame(f"[{library}]", library)
    main, worker = "runner;case;region;blend", f"{runtime.name};region;scale"
    barrier = f"runner;case;{runtime.name}"
    base, head = {main: 500, barrier: 50, worker: 550}, {main: 500, barrier: 600, worker: 1100}
    assert " time in `scale` " in said_of(base, head, 1.0, [LOOP, runtime])


@pytest.mark.parametrize("file", ["asyncio/selector_events.py", "socketserver.py"])
def test_a_server_is_not_blamed_for_the_write_that_wakes_its_client(file):
    base = {"serve;handle;parse": 400, "serve;handle;render": 700, "serve;reply;send;write": 150}
    head = base | {"serve;handle;parse": 1000, "serve;reply;send;write": 800}
    frames = [Frame("reply", "streams.py"), Frame("send", "streams.py"), Frame("write", file)]
    assert " time in `parse` " in said_of(base, head, 0.55, frames)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (Frame("score(Text const&)", "app.cc", 3, True), Frame("score(Text)", "app.cc", 3, True)),
        (Frame("score", "app.py", 3, True), Frame("score", "scoring.py", 1, True)),
    ],
    ids=["other parameters", "moved"],
)
def test_a_function_is_not_new_for_its_parameters_or_its_file(before, after):
    step = [LOOP, frame("step")]
    base = Samples.of([([*step, before], 4000)], 0.001)
    head = Samples.of([([*step, after], 2600), ([*step, frame("lib_copy")], 1400)], 0.001)
    (said,) = of_host(compare_samples("p", base, head, Measured(1400 / 2600)))
    assert as_text(said).endswith(" in `step` (`app.py:7`), most of it within `lib_copy`.")
