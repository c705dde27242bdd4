"""`benchbot kernels`."""

import json

import pytest

from tests.support.code_objects import kernel, library, write
from tests.support.project import benchbot

SCAN = "_Z4scanIfEvPT_"
SIZES = {"base": 8, "head": 250}


@pytest.fixture
def builds(tmp_path):
    base = library(kernel(SCAN, vgprs=96), kernel("copy"))
    head = library(kernel(SCAN, vgprs=128, spills=40, scratch=164), kernel("copy"))
    return write(tmp_path, {"base/libscan.so": base, "head/libscan.so": head})


def test_one_path_as_json(builds):
    data = json.loads(benchbot("kernels", "head", "--json", cwd=builds).stdout)
    assert data["version"] == 1
    assert data["kernels"][0] == {
        "name": "void scan<float>(float*)",
        "symbol": SCAN,
        "target": "gfx942",
        "file": "libscan.so",
        "vgprs": 128,
        "agprs": 0,
        "sgprs": 16,
        "vgpr_spills": 40,
        "sgpr_spills": 0,
        "scratch": 164,
        "lds": 0,
        "occupancy": 4,
        "code_bytes": 4,
        "limited_by": "vgprs",
        "launch_occupancy": None,
        "variant": None,
        "registers": 128,
        "spills": 40,
        "dynamic_stack": False,
    }


def test_the_json_of_many_kernels(tmp_path):
    names = [f"k{number}" for number in range(150)] + ["é##["]
    write(tmp_path, {"k.so": library(*map(kernel, names))})
    text = benchbot("kernels", tmp_path, "--json").stdout
    assert [each["name"] for each in json.loads(text)["kernels"]] == names
    assert text.isascii()


def test_two_paths(builds):
    done = benchbot("kernels", "base", "head", cwd=builds)
    _, line, _, summary = done.stdout.splitlines()
    assert " ".join(line.split()) == (
        "worse scan<float> gfx942 96 → 128 0 16 0 → 40 0 0 → 164 0 5 → 4 VGPRs 4"
    )
    assert (done.returncode, summary) == (0, "Kernels: 1 worse, 1 the same")


def test_a_check_of_no_kernel_does_not_pass(builds):
    done = benchbot("kernels", "base", "head", "--check", "--target", "gfx1100", cwd=builds)
    assert (done.returncode, "no kernel to check" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("paths", "status", "exit_status"), [("base head", "worse", 1), ("head base", "better", 0)]
)
def test_check(builds, paths, status, exit_status):
    done = benchbot("kernels", *paths.split(), "--check", "--json", cwd=builds)
    data = json.loads(done.stdout)
    (change,) = data["kernels"]
    assert (done.returncode, data["same"], change["status"]) == (exit_status, 1, status)
    assert {change["base"]["vgprs"], change["head"]["vgprs"]} == {96, 128}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"base/k": b"moved", "head/k": library(kernel("a"))}, "no kernel to check in base"),
        (
            {"base/k": library(kernel("a")), "head/k": library(kernel("a")), "head/b.hsaco": b"?"},
            "could not read every kernel",
        ),
        (
            {f"{s}/k": library(kernel("a", vgprs=n), target="gfx1300") for s, n in SIZES.items()},
            "gfx1300, whose occupancy is not known",
        ),
        (
            {"base/k": library(kernel("a")), "head/k": library(kernel("a"), target="gfx90a")},
            "only base is built for gfx942",
        ),
    ],
)
def test_what_was_not_compared_does_not_pass_a_check(tmp_path, files, cause):
    done = benchbot("kernels", "base", "head", "--check", cwd=write(tmp_path, files))
    assert (done.returncode, cause in done.stderr) == (2, True)


@pytest.mark.parametrize(
    "arguments", ["base --check", "absent", "base --diff scan", "base head --diff nothing"]
)
def test_bad_arguments(builds, arguments):
    assert benchbot("kernels", *arguments.split(), cwd=builds).returncode == 2


def test_no_kernels_for_the_target(builds):
    done = benchbot("kernels", "base", "--target", "GFX90A", cwd=builds)
    assert (done.returncode, done.stdout) == (0, "")
    assert "no kernels for gfx90a in base" in done.stderr


def test_names_stay_text(tmp_path):
    name = "::error::\x1b[2J\x9b\n::stop-commands::##[error]"
    write(tmp_path, {"k.so": library(kernel(name)), "\n::error::x.hsaco": b"junk"})
    as_text, as_json = (benchbot("kernels", tmp_path, *flags) for flags in ([], ["--json"]))
    for text in as_text.stdout, as_text.stderr, as_json.stdout:
        assert not any(mark in f"\n{text}" for mark in ("\x1b", "\x9b", "\n::", "##["))
    assert json.loads(as_json.stdout)["kernels"][0]["name"] == name
