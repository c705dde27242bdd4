"""Reading rocprofv3's traces, and ranking kernels by the time lost."""

import json
import sqlite3
from contextlib import closing

import pytest

from bot.trace_results import KernelTime, Profile, Timeline
from bot.traces.files import events_in, find_traces
from bot.traces.limits import TraceError
from bot.traces.split import compare_traces
from bot.traces.trace import sum_up
from tests.support.code_objects import write
from tests.support.traces import trace


def read(folder, *texts):
    files = {f"host/{n}_kernel_trace.csv": text.encode() for n, text in enumerate(texts)}
    write(folder, files | {"host/1_agent_info.csv": b"Node_Id\n0\n"})
    return sum_up(events_in(find_traces(folder)), lambda _: {})


@pytest.fixture
def lost(tmp_path):
    """The microseconds that each kernel lost, in the order of the ranking."""

    def lost(base, head):
        traces = read(tmp_path / "base", trace(base)), read(tmp_path / "head", trace(head))
        profile = compare_traces(Profile("", "", ""), *traces)
        return [(each.name, round(each.lost * 1e6)) for each in profile.kernels]

    return lost


def test_the_processes_of_a_launch_are_added_up(tmp_path):
    name = "void gemm<1, 2>(float*, int)"
    texts = trace({name: (2, 10)}), trace({f"{name} [clone .kd]": (1, 5)}), "", trace({})
    assert list(read(tmp_path, *texts).kernels.values()) == [
        (name, KernelTime(3, pytest.approx(25e-6)))
    ]


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:-12],
        lambda text: text.replace("Kernel_Name", "Name"),
        lambda text: text.replace("1614963487781917", "0"),
        lambda text: text.replace("1614963487781917", "9" * 5000),
        lambda text: text + "x" * 300_000,
    ],
)
def test_a_damaged_trace_is_refused_whole(tmp_path, damage):
    with pytest.raises(TraceError, match=r"0_kernel_trace.csv: (line \d|an event has an imposs)"):
        read(tmp_path, damage(trace({"a": (2, 10)})))


def test_the_most_time_lost_comes_first_and_not_the_largest_ratio(lost):
    base = {"tiny": (10, 1), "big": (10, 100), "gain": (10, 50), "often": (10, 5)}
    head = {"tiny": (10, 3), "big": (10, 130), "gain": (10, 40), "often": (30, 5)}
    assert lost(base, head) == [("big", 300), ("often", 100), ("tiny", 20), ("gain", -100)]


def test_a_harness_that_runs_for_a_fixed_time_hides_no_loss(lost):
    base, head = {"slow": (100, 10), "copy": (100, 2)}, {"slow": (50, 20), "copy": (50, 2)}
    assert lost(base, head) == [("slow", 500), ("copy", 0)]


def test_fewer_and_longer_calls_of_a_minor_kernel_are_no_loss(lost):
    base, head = {"main": (10, 100), "fused": (100, 1)}, {"main": (10, 105), "fused": (1, 90)}
    assert lost(base, head) == [("main", 50), ("fused", -10)]


def test_a_renamed_kernel_loses_only_what_it_takes_beyond_the_old_one(lost):
    base, head = {"tile<64>": (10, 100), "b": (10, 5)}, {"tile<32>": (10, 101), "b": (10, 9)}
    assert lost(base, head) == [("b", 40), ("tile<32>", 10), ("tile<64>", 0)]


def test_a_database_gives_kernels_and_copies(tmp_path):
    script = """
        CREATE TABLE kernels (name, start, "end"); CREATE TABLE memory_copies (start, "end");
        INSERT INTO kernels VALUES ('k', 1000, 3000), ('__amd_rocclr_copyBuffer', 3000, 4000);
        INSERT INTO memory_copies VALUES (7000, 9000);
    """
    with closing(sqlite3.connect(tmp_path / "1_results.db")) as database:
        database.executescript(script)
    assert read(tmp_path).timeline == Timeline(2e-6, 3e-6, 3e-6, launches=1, copy_calls=2)


def as_database(folder, kernels, copies):
    with closing(sqlite3.connect(folder / "1_results.db")) as database, database:
        database.executescript("""
            CREATE TABLE kernels (name, agent_abs_index, start, "end");
            CREATE TABLE memory_copies (dst_agent_abs_index, src_agent_abs_index, start, "end");
        """)
        database.executemany("INSERT INTO kernels VALUES (?, ?, ?, ?)", kernels)
        database.executemany("INSERT INTO memory_copies VALUES (?, ?, ?, ?)", copies)


def as_csv(folder, kernels, copies):
    for name, header, rows in (
        ("kernel", "Kernel_Name,Agent_Id", kernels),
        ("memory_copy", "Destination_Agent_Id,Source_Agent_Id", copies),
    ):
        lines = [f"{header},Start_Timestamp,End_Timestamp", *(",".join(map(str, r)) for r in rows)]
        (folder / f"1_{name}_trace.csv").write_text("\n".join(lines))


def as_json(folder, kernels, copies):
    def timed(start, end, **fields):
        return {"start_timestamp": start, "end_timestamp": end, **fields}

    records = {
        "kernel_dispatch": [
            timed(*times, dispatch_info={"kernel_id": number, "agent_id": {"handle": gpu}})
            for number, (_, gpu, *times) in enumerate(kernels)
        ],
        "memory_copy": [
            timed(*times, dst_agent_id={"handle": to}, src_agent_id={"handle": source})
            for to, source, *times in copies
        ],
    }
    symbols = [{"kernel_id": n, "kernel_name": each[0]} for n, each in enumerate(kernels)]
    process = {"buffer_records": records, "kernel_symbols": symbols}
    (folder / "1_results.json").write_text(json.dumps({"rocprofiler-sdk-tool": [process]}))


@pytest.mark.parametrize("save", [as_database, as_csv, as_json])
def test_a_collective_is_not_charged_for_a_late_gpu_of_the_same_process(tmp_path, save):
    cpu, early, late = 0, 2, 3
    kernels, copies = [], []
    for at in range(1000, 11_000, 1000):
        kernels += [("gemm", early, at, at + 200), ("ncclKernel", early, at + 200, at + 1000)]
        kernels += [("gemm", late, at, at + 200), ("ncclKernel", late, at + 900, at + 1000)]
        copies += [(cpu, late, at + 200, at + 500), (late, cpu, at + 500, at + 900)]
    save(tmp_path, kernels, copies)
    assert read(tmp_path).timeline == Timeline(3e-6, 7e-6, 0, launches=20, copy_calls=20)
