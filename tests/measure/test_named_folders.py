"""Which foreign folders are watched, for each way to spell a path."""

from pathlib import Path

import pytest

from bot.measure.named_folders import named_trees
from bot.measure.traffic import Tree, traffic


def watched(tmp_path, source, values=None):
    (checkout := tmp_path / "own/checkout").mkdir(parents=True)
    (scratch := tmp_path / "scratch").mkdir()
    (tmp_path / "link").symlink_to(scratch)
    (checkout / "bench.py").write_text(source.replace("@", str(tmp_path)))
    values = {name: [each.replace("@", str(tmp_path))] for name, each in (values or {}).items()}
    trees, _ = named_trees(["./bench.py"], values, [checkout], [checkout.parent])
    return {e.top.name: (e.files, e.folders) for e in trees}


@pytest.mark.parametrize(
    ("source", "start"),
    [
        ("./bench >@/scratch/out.txt", "out.txt/"),
        ("--out=@/link/out.txt", "out.txt/"),
        ('open(f"@/scratch/out_{size}.txt")', "out_"),
        ('std::string("x"), "@/scratch/out" + size', "out"),
        ('Path("@") / "scratch" / "out"', "out/"),
        ("os.path.join('@/scratch', 'new', 'out')", "new/"),
        ("OUT=${OUT:-@/scratch/out}", "out/"),
        ("./bench -o@/scratch/out", "out/"),
        ("sqlite:///@/scratch/r.db", "r.db/"),
        ("cd @/scratch", ""),
        ("@/scratch/$NAME", ""),
    ],
)
def test_a_path_in_a_source_is_watched(tmp_path, source, start):
    assert watched(tmp_path, source) == {"scratch": ((start,), (start,))}


def test_a_variable_counts_if_a_source_reads_it(tmp_path):
    values = {"SCRATCH": "@/scratch", "OTHER": "@/other"}
    assert watched(tmp_path, 'os.environ["SCRATCH"]', values) == {"scratch": (("",), ("",))}


def test_other_programs_folders_in_tmp_are_left_alone(tmp_path):
    files, folders = watched(tmp_path, "cd /tmp; mkdir $PWD/ours")["tmp"]
    assert files == ("",)
    assert "ours/".startswith(folders)
    assert not "theirs/".startswith(folders)


@pytest.mark.parametrize(
    "source",
    [
        "@/$USER/lab/runs/last/out",
        "TOP=@\n$TOP/ann/lab/runs/last/out",
        'top = Path("@")\ntop / user / "lab" / "runs/last" / "out"',
        'top = "@"\nos.path.join(top, getuser(), "lab", "runs", "last", "out")',
    ],
)
def test_a_path_that_is_put_together_is_followed(tmp_path, source):
    (checkout := tmp_path / "own/checkout").mkdir(parents=True)
    (checkout / "bench").write_text(source.replace("@", str(tmp_path)))
    ours, theirs = tmp_path / "ann/lab/runs/last/out", tmp_path / "bob/out"
    for file in ours, theirs:
        file.parent.mkdir(parents=True)
    trees, _ = named_trees([], {"USER": ["ann"]}, [checkout], [checkout.parent])
    with traffic(trees, (), is_timed=False) as seen:
        for file in ours, theirs:
            file.write_text("1")
        seen.catch_up()
        assert seen.written & {str(ours), str(theirs)} == {str(ours)}


@pytest.mark.parametrize(
    ("folder", "counts"),
    [
        ("pytest-of-ann", False),
        ("ompi.host.0", False),
        (".pytest_cache", False),
        (".cache/miopen", False),
        (".a_cache", True),
        (".cache/mine", True),
        (".local/share/mine", True),
        ("src/vllm", True),
    ],
)
def test_a_folder_that_a_tool_divides_among_its_processes_is_not_shared(tmp_path, folder, counts):
    (tmp_path / folder).parent.mkdir(parents=True, exist_ok=True)
    with traffic([Tree(tmp_path)], (), is_timed=False) as seen:
        (tmp_path / folder).mkdir()
        seen.catch_up()
        assert bool(seen.written) == counts


@pytest.mark.parametrize(
    "source",
    ["#!/usr/bin/env python", ">/dev/null", "https://host/tmp/x", "a/tmp/x", "@/own/x", "/a/..*"],
)
def test_nothing_else_is_watched(tmp_path, source):
    assert watched(tmp_path, source) == {}


def test_two_writes_in_quick_succession_count_as_two(tmp_path):
    with traffic([Tree(tmp_path)], (), is_timed=True) as seen, seen.caught_up():
        for text in "ab":
            (tmp_path / "packed").write_text(text)
        (tmp_path / "packed").read_text()
        assert seen.is_reused


def test_a_write_is_seen_after_more_reads_than_the_kernel_queues(tmp_path):
    (data := tmp_path / "data").touch()
    reads = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    with traffic([Tree(tmp_path)], (), is_timed=True) as seen, seen.caught_up():
        for _ in range(reads):
            data.read_bytes()
        (tmp_path / "out").write_text("1")
        assert seen.has_writes
        assert str(tmp_path / "out") in seen.written & seen.read


def test_a_hard_link_counts_as_a_write(tmp_path):
    (tmp_path / "input").touch()
    with traffic([Tree(tmp_path)], (), is_timed=True) as seen:
        (tmp_path / "now").hardlink_to(tmp_path / "input")
        assert seen.has_writes
