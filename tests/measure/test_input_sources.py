"""Where a build may have read, though no command or variable names the file."""

import os
import shutil
import subprocess

import pytest

from bot.measure.cache import inputs, sources
from bot.measure.cache.inputs import Shared, Source
from tests.support.project import Project


def notices(found, edited):
    shared = Shared(edited.parent / "none", set())
    before = inputs.record(found, {}, shared, started=2**63)
    assert inputs.first_change(before, shared) is None
    edited.write_text("a new version")
    return inputs.first_change(before, shared) is not None


def test_a_header_deep_in_a_large_library_is_an_input(tmp_path):
    many = {f"torch/include/{n}.h": "" for n in range(sources.MOST_OTHERWISE)}
    makefile = f"FLAGS = -I{tmp_path}/all/torch/include"
    files = Project(tmp_path / "all")
    files.write({**many, "torch/include/z/t.h": "", "side/Makefile": makefile})
    found = sources.named_in_build_files(files.path / "side", [])
    assert notices(found, files.path / "torch/include/z/t.h")


@pytest.mark.parametrize(
    ("bulk", "edited"),
    [
        ("include/{}.h", "include/z/t.h"),
        ("bin/{}", "include/z/t.h"),
        ("include/{}.h", "lib/libt.a"),
        ("boost/{}.hpp", "boost/z/t.hpp"),
    ],
)
def test_the_code_of_a_large_prefix_is_an_input_though_only_its_top_is_named(
    tmp_path, bulk, edited
):
    many = {f"sdk/{bulk.format(n)}": "" for n in range(sources.MOST_OTHERWISE)}
    files = Project(tmp_path / "all")
    files.write({**many, f"sdk/{edited}": "", "side/Makefile": f"SDK ?= {files.path}/sdk"})
    assert notices(
        sources.named_in_build_files(files.path / "side", []), files.path / "sdk" / edited
    )


def test_a_large_folder_with_a_few_headers_is_not_looked_through(tmp_path):
    files = Project(tmp_path / "all")
    files.write({"a.h": "", "z/notes": "", **{f"{n}": "" for n in range(sources.MOST_OTHERWISE)}})
    found = sources.named_in([str(files.path)], [], sources.MOST_OTHERWISE)
    assert not notices(found, files.path / "z/notes")


@pytest.mark.parametrize(
    ("command", "others", "is_read"),
    [
        ("make", {"Makefile": "include conf/site.cfg"}, True),
        ("make", {"Makefile": "include a.inc", "a.inc": "include a.inc $(TOP)/site.cfg"}, True),
        ("make", {"Makefile": "include Make.$(ARCH)", "Make.gpu": "include conf/site.cfg"}, True),
        (". conf/site.cfg && make", {}, True),
        ("make", {"Makefile": "all: README.md", "README.md": "See conf/site.cfg"}, False),
    ],
)
def test_a_path_in_a_file_that_the_build_includes_is_an_input(tmp_path, command, others, is_read):
    files = Project(tmp_path / "all")
    files.write({"sdk/t.h": "", "side/conf/site.cfg": f"SDK={files.path}/sdk"})
    files.write({f"side/{name}": text for name, text in others.items()})
    found = sources.named_in_build_files(files.path / "side", [], [command])
    assert notices(found, files.path / "sdk/t.h") == is_read


@pytest.mark.parametrize(
    ("makefile", "variable"),
    [
        ("b: ; mpicc b.c", ""),
        ("b: ; $(CC) b.c", "{top}/bin/mpicc"),
        ("b: ; $(CC) b.c", "mpicc"),
        ("include {top}/site.mk", ""),
        ("b: ; cc -isystem{top}/sdk b.c", ""),
        ("b: ; cc -include{top}/sdk/t.h b.c", ""),
    ],
)
def test_a_path_behind_a_wrapper_or_an_option_is_an_input(tmp_path, makefile, variable):
    files = Project(tmp_path / "all")
    top = files.path
    files.write({"bin/mpicc": f'#!/bin/sh\nexec cc -I{top}/sdk "$@"', "sdk/t.h": ""})
    files.write({"site.mk": f"include {top}/site.mk\nCC = {top}/bin/mpicc"})
    files.write({"side/Makefile": makefile.format(top=top)})
    settings = ["make", variable.format(top=top)]
    found = sources.named_in_build_files(top / "side", [], settings, [f"{top}/bin"])
    assert notices(found, top / "sdk/t.h")


@pytest.mark.skipif(not shutil.which("ninja"), reason="needs ninja")
@pytest.mark.parametrize("name", ["t.h", "tt.h", "ttt.h", "tttt.h"])  # each padding
def test_what_ninja_saw_a_compiler_read_is_an_input(tmp_path, name):
    rule = "rule cc\n command = cp read $out.d; touch $out\n depfile = $out.d\n deps = gcc\n"
    files = Project(tmp_path / "all")
    header = files.path / "sdk" / name
    files.write({f"sdk/{name}": "", "side/read": f"a.o: read {header}\n"})
    files.write({"side/build.ninja": rule + "build a.o: cc\n"})
    subprocess.run(["ninja"], cwd=files.path / "side", check=True, capture_output=True)
    assert notices(sources.named_in_build_files(files.path / "side", []), header)


@pytest.mark.parametrize(
    ("record", "text"),
    [("gen.pth", "%s"), ("__editable___gen_finder.py", "MAPPING: dict = {'gen': '%s/gen'}")],
)
@pytest.mark.parametrize("module", ["gen.py", "gen/__init__.py"])
def test_an_editable_package_is_an_input_unless_it_is_the_project(tmp_path, record, text, module):
    files = Project(tmp_path / "all")
    source = files.path / "src"
    files.write({f"src/{module}": "", f"site/{record}": text % source})
    system = [Source(files.path / "site", "packages")]
    assert notices(sources.editable_packages(system, []), source / module)
    assert not sources.editable_packages(system, [source])


@pytest.mark.parametrize(
    ("script", "module"),
    [
        ("import os, chain", "tools/chain.py"),
        ("from tools.chain import SDK", "tools/chain.py"),
        ("from tools import (\n    chain,\n)", "tools/chain/__init__.py"),
    ],
)
def test_a_path_in_a_module_that_the_build_imports_is_an_input(tmp_path, script, module):
    files = Project(tmp_path / "all")
    files.write({"sdk/t.h": "", "side/make.py": script})
    files.write({f"side/{module}": f"SDK = '{files.path}/sdk'"})
    found = sources.named_in_build_files(files.path / "side", [], ["python make.py"])
    assert notices(found, files.path / "sdk/t.h")


def test_a_link_that_moves_to_files_of_the_same_size_and_time_is_a_change(tmp_path):
    for release in "12":
        (tmp_path / release).mkdir()
        (tmp_path / release / "t.h").write_text(release)
        os.utime(tmp_path / release / "t.h", (1, 1))
    link, shared = tmp_path / "current", inputs.Shared(tmp_path / "shared", set())
    link.symlink_to("1")
    before = inputs.record([inputs.Source(link, "all")], {}, shared, 1 << 62)
    assert inputs.first_change(before, shared) is None
    link.unlink()
    link.symlink_to("2")
    assert inputs.first_change(before, shared) == str(link)
