"""Which foreign folders are watched, for each way to spell a path."""

import pytest

from bot.measure.named_folders import named_trees


def watched(tmp_path, source, values=None):
    (checkout := tmp_path / "own/checkout").mkdir(parents=True)
    (scratch := tmp_path / "scratch").mkdir()
    (tmp_path / "link").symlink_to(scratch)
    (checkout / "bench.py").write_text(source.replace("@", str(tmp_path)))
    values = {name: [each.replace("@", str(tmp_path))] for name, each in (values or {}).items()}
    trees = named_trees(["./bench.py"], values, [checkout], [checkout.parent])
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
    assert watched(tmp_path, "cd /tmp") == {"tmp": (("",), ())}


@pytest.mark.parametrize(
    "source", ["#!/usr/bin/env python", ">/dev/null", "https://host/tmp/x", "a/tmp/x", "@/own/x"]
)
def test_nothing_else_is_watched(tmp_path, source):
    assert watched(tmp_path, source) == {}
