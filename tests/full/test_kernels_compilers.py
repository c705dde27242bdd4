"""`benchbot kernels` on what clang 19, Triton and IREE really write."""

import json
import os
import re
import subprocess
import sys

import pytest

from bot.kernels.amd.chips import KNOWN_CHIPS
from tests.support.hip import TILE, compile_hip
from tests.support.project import ROOT, benchbot

MAIN_TARGETS = "gfx908", "gfx90a", "gfx942", "gfx1100", "gfx1201"


def limited_kernels(target):
    """Naming a register makes a kernel use all those below it."""
    using = [f"v{n}" for n in (23, 24, 40, 64, 72, 84, 96, 120, 128, 168, 192, 255)]
    using += [f"s{n}" for n in (70, 78, 86, 94, 99)]
    using += ["a79", 'v99", "a31'] if re.match("gfx9(08|0a|4)", target) else []
    source = "".join(
        f'KERNEL(256) registers{n}() {{ asm volatile("" ::: "{each}"); }}\n'
        for n, each in enumerate(using)
    )
    for threads in 64, 128, 320, 1024:
        source += f"KERNEL({threads}) group{threads}() {{}}\n"
        source += "".join(
            f"KERNEL({threads}) lds{threads}_{size}(int* p) {{ __attribute__((shared)) "
            f"volatile char s[{size}]; s[LANE] = 1; *p = s[*p]; }}\n"
            for size in (3000, 9000, 20000, 65536)
        )
    return source + "__attribute__((amdgpu_waves_per_eu(1, 3))) KERNEL(256) capped() {}\n"


def kernels(*paths):
    done = benchbot("kernels", *paths, "--json")
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def assert_equal_to_remarks(found, remarks, target):
    assert {each["symbol"] for each in found} == remarks.keys()
    for each in found:
        told = remarks[each["symbol"]]
        vgprs, agprs = told["VGPRs"], told.get("AGPRs", 0)
        if agprs:
            vgprs = max(vgprs, agprs) if target == "gfx908" else vgprs + -vgprs % 4 + agprs
        expected = {
            "target": target,
            "vgprs": vgprs,
            "agprs": agprs,
            "sgprs": told["SGPRs"],
            "vgpr_spills": told["VGPRs Spill"],
            "sgpr_spills": told["SGPRs Spill"],
            "scratch": told["ScratchSize"],
            "lds": told["LDS Size"],
            "occupancy": told["Occupancy"],
        }
        assert each == each | expected


@pytest.mark.parametrize("target", MAIN_TARGETS)
@pytest.mark.parametrize("packing", ["--no-offload-compress", "--offload-compress"])
def test_every_figure_equals_clangs_remarks(tmp_path, target, packing):
    source = limited_kernels(target) + TILE % 270
    remarks = compile_hip(source, tmp_path / "k.o", f"--offload-arch={target}", packing)
    assert (b"CCOB" in (tmp_path / "k.o").read_bytes()) == (packing == "--offload-compress")
    found = kernels(tmp_path)["kernels"]
    assert_equal_to_remarks(found, remarks, target)
    assert any(each["vgpr_spills"] for each in found)
    limits = {"vgprs", "lds"} | ({"sgprs"} if target.startswith("gfx9") else set())
    assert {each["limited_by"] for each in found} >= limits


#: Than clang 19.
NEWER = "gfx950", "gfx1153", "gfx1250", "gfx1251", "gfx9-4-generic"
OTHER_MODES = [
    *((each, "") for each in KNOWN_CHIPS if each not in (*MAIN_TARGETS, *NEWER)),
    *(("gfx1030", "-mwavefrontsize64"), ("gfx1100", "-mwavefrontsize64"), ("gfx1100", "-mcumode")),
    *(("gfx1010", "-mwavefrontsize64"), ("gfx1201", "-mcode-object-version=4")),
]


def test_the_other_chips_and_modes(tmp_path):
    remarks = {}
    for number, (target, flag) in enumerate(OTHER_MODES):
        flags = f"--offload-arch={target}", "--offload-device-only", *flag.split()
        flags += ("-mcode-object-version=6",) if "generic" in target else ()
        source = f"namespace n{number} {{ {limited_kernels(target)} }}"
        remarks[target, f"{number}.co"] = compile_hip(source, tmp_path / f"{number}.co", *flags)
    found = kernels(tmp_path)["kernels"]
    for (target, file), told in remarks.items():
        assert_equal_to_remarks([each for each in found if each["file"] == file], told, target)


def test_a_library_and_an_archive_with_names_and_sizes_as_llvm_gives_them(tmp_path):
    targets = "--offload-arch=gfx90a:xnack+", "--offload-arch=gfx942"
    compile_hip(TILE % 8, tmp_path / "a.o", *targets)
    compile_hip("KERNEL(64) other() {}", tmp_path / "b.o", *targets, "--offload-compress")
    device_only = "--offload-device-only", "--no-gpu-bundle-output"
    compile_hip(TILE % 8, tmp_path / "a.co", targets[1], *device_only)
    link = "g++ -shared -s a.o b.o -o k.so && ar rcs k.a a.o b.o && llvm-nm-19 -CS a.co"
    listed = subprocess.check_output(link, shell=True, cwd=tmp_path, text=True)
    sizes = {name: int(size, 16) for size, name in re.findall(r"(\w+) [TW] (.*)", listed)}
    for file in "k.so", "k.a":
        found = kernels(tmp_path / file)["kernels"]
        assert sorted(each["target"] for each in found) == 3 * ["gfx90a:xnack+"] + 3 * ["gfx942"]
        ours = {each["name"]: each["code_bytes"] for each in found if each["target"] == "gfx942"}
        assert ours == sizes | {"other()": 4}


CALLS = """
DEVICE float table[64];
DEVICE __attribute__((noinline)) float helper(float x) { return x * table[LANE] + %s; }
KERNEL(64) calls(float* p) { *p = helper(*p); }
%s
KERNEL(64) reads(float* p) { *p = table[LANE]; }
"""


def test_kernels_that_moved_are_the_same_until_a_callee_changes(tmp_path):
    flags = [f"--offload-arch={each}" for each in ("gfx942", "gfx1030", "gfx1100", "gfx1201")]
    for name, fields in {"base": (1, ""), "moved": (1, TILE % 20), "edited": (2, "")}.items():
        compile_hip(CALLS % fields, tmp_path / f"{name}.o", *flags)
    moved = kernels(tmp_path / "base.o", tmp_path / "moved.o")
    assert ({each["status"] for each in moved["kernels"]}, moved["same"]) == ({"new"}, 8)
    edited = kernels(tmp_path / "base.o", tmp_path / "edited.o")["kernels"]
    assert [(each["name"], each["status"]) for each in edited] == 4 * [("calls(float*)", "changed")]


TRITON = """
import triton, triton.language as tl
from triton.backends.compiler import GPUTarget

@triton.jit
def mm(a, b, c, K, M: tl.constexpr):
    m, n, k = tl.arange(0, M), tl.arange(0, 128), tl.arange(0, 64)
    total = tl.zeros((M, 128), tl.float32)
    for i in range(0, K, 64):
        left = tl.load(a + m[:, None] * K + k[None, :] + i)
        total += tl.dot(left, tl.load(b + (k[:, None] + i) * 128 + n[None, :]))
    tl.store(c + m[:, None] * 128 + n[None, :], %s)

types = {"a": "*fp16", "b": "*fp16", "c": "*fp32", "K": "i32", "M": "constexpr"}
for chip, tile, options in %r:
    target = GPUTarget("hip", chip, 64 if chip.startswith("gfx9") else 32)
    triton.compile(triton.compiler.ASTSource(mm, types, {"M": tile}), target, options)
"""
VARIANTS = [("gfx942", 32, {}), ("gfx942", 64, {}), ("gfx942", 64, {"num_warps": 8})]


def compile_triton(cache, variants, result="total"):
    script = cache.with_suffix(".py")
    script.write_text(TRITON % (result, variants))
    env = os.environ | {"TRITON_CACHE_DIR": str(cache)}
    subprocess.run([sys.executable, script], env=env, check=True, capture_output=True)
    return cache


def test_every_figure_equals_tritons_assembly(tmp_path):
    variants = [*VARIANTS, *((each, 32, {}) for each in ("gfx90a", "gfx950", "gfx1100", "gfx1201"))]
    variants += [("gfx942", 64, {"waves_per_eu": 6}), ("gfx942", 16, {"waves_per_eu": 1})]
    cache = compile_triton(tmp_path / "cache", variants)
    found = kernels(cache)["kernels"]
    assert sorted(each["target"] for each in found) == sorted(each[0] for each in variants)
    assert any(each["vgpr_spills"] for each in found)
    for each in found:
        assembly = (cache / each["file"]).with_suffix(".amdgcn").read_text()
        told = {k: int(v) for k, v in re.findall(r"[; ] \.?(\w+)(?::| =) +(\d+)\n", assembly)}
        shared = json.loads((cache / each["file"]).with_suffix(".json").read_text())["shared"]
        assert each == each | {
            "vgprs": told.get("TotalNumVgprs", told["NumVgprs"]),
            "lds": shared,
            "agprs": told.get("NumAgprs", 0),
            "sgprs": told["TotalNumSgprs"],
            "vgpr_spills": told["vgpr_spill_count"],
            "sgpr_spills": told["sgpr_spill_count"],
            "scratch": told["ScratchSize"],
            "occupancy": told["Occupancy"],
            "code_bytes": told["codeLenInByte"],
        }


def test_real_triton_variants_are_paired_with_their_like(tmp_path):
    base = compile_triton(tmp_path / "base", VARIANTS)
    retuned = ("gfx942", 32, {"num_stages": 1})
    head = compile_triton(tmp_path / "head", [*VARIANTS[1:], retuned], "total * 3")
    changes = kernels(base, head)["kernels"]
    alike = sorted((c["base"]["variant"] == c["head"]["variant"], c["inexact"]) for c in changes)
    assert alike == [(False, True), (True, False), (True, False)]


def compile_iree(path):
    flags = "--iree-hal-target-device=hip", "--iree-rocm-target=gfx942"
    dump = f"--iree-hal-dump-executable-intermediates-to={path.parent / 'dump'}"
    model = ROOT / "examples/iree-budgets/model.mlir"
    subprocess.run(["iree-compile", model, *flags, dump, "-o", path], check=True)


def test_an_iree_module(tmp_path):
    compile_iree(tmp_path / "model.vmfb")
    assembly = "".join(each.read_text() for each in (tmp_path / "dump").glob("*.rocmasm"))
    told = re.findall(r"(?s)\.name: +(\S+).*?\.vgpr_count: +(\d+)", assembly)
    found = kernels(tmp_path / "model.vmfb")["kernels"]
    assert found
    assert sorted((each["name"], str(each["vgprs"])) for each in found) == sorted(told)


def test_fuzzing_real_files(tmp_path):
    target = "--offload-arch=gfx942"
    compile_hip(CALLS % (1, ""), tmp_path / "plain.o", target)
    compile_hip(CALLS % (1, ""), tmp_path / "packed.o", target, "--offload-compress")
    compile_hip(TILE % 8, tmp_path / "k.hsaco", target, "--offload-device-only")
    for source in tmp_path.glob("*.hip"):
        source.unlink()
    command = [sys.executable, "-m", "tests.support.fuzz_kernels", tmp_path, "2000"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    assert min(map(int, done.stdout.split())) > 500


@pytest.mark.parametrize("driver", ["--no-offload-new-driver", "--offload-new-driver"])
def test_a_file_that_turns_relocatable_is_not_compared(tmp_path, driver):
    for side, flags in ("base", []), ("head", ["-fgpu-rdc", driver]):
        compile_hip("KERNEL(64) k() {}", tmp_path / side / "k.o", "--offload-arch=gfx942", *flags)
        compile_hip("KERNEL(64) other() {}", tmp_path / side / "other.o", "--offload-arch=gfx942")
    done = benchbot("kernels", tmp_path / "base", tmp_path / "head", "--check")
    assert done.returncode == 2
    assert "k.o now has relocatable code" in done.stderr
