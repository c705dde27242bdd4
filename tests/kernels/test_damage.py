"""A binary is a pull request's output. Damage costs its own kernels, and gives a warning."""

import struct
import subprocess
import sys
from dataclasses import replace

import pytest
import zstandard

from bot.codec import decode, encode
from bot.demangle import demangle, early_demangler
from bot.errors import InputError
from bot.kernel_results import MAX_NAME, Kernel
from tests.support.code_objects import (
    archive,
    bundle,
    code_object,
    compressed,
    host,
    kernel,
    library,
    triton_variant,
    write,
)
from tests.support.project import ROOT

GOOD, BAD = code_object(kernel("good")), code_object(kernel("bad"))
PACKED = compressed(bundle(gfx942=BAD))


def symbols(inventory):
    return [each.symbol for each in inventory.kernels()]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("k.hsaco", BAD[:-10], "cut short"),
        ("k.hsaco", b"", "empty"),
        ("k.hsaco", b"junk" * 100, "corrupt"),
        ("k.co", BAD.replace(b"\xaeamdhsa.kernels", b"\xc1amdhsa.kernels"), "metadata is corrupt"),
        ("k.co", code_object(kernel("bad", vgprs=-1)), "metadata is corrupt"),
        ("k.co", code_object(kernel("bad", lanes=0)), "metadata is corrupt"),
        ("k.co", code_object(kernel("bad", vgprs="many")), "metadata is corrupt"),
        ("k.co", BAD.replace(b"\0bad\0", b"\0odd\0"), "has no code"),
        ("k.so", library(kernel("bad"))[:300], "cut short"),
        ("k.so", host(PACKED[:-20]), "cut short"),
        ("k.so", host(PACKED[:28] + bytes(20) + PACKED[48:]), "bundle was left out"),
        ("k.so", host(PACKED.replace(b"CCOB\2", b"CCOB\7")), "unknown format"),
        ("k.so", host(bundle(gfx942=b"junk" + BAD[4:])), "header is corrupt"),
        ("k.a", archive(library(kernel("bad")))[:400], "cut short"),
        ("k.so", host(compressed(bundle(gfx942=BAD), 3, stated=2**40)), "limit of 2,048 MiB"),
        ("k.so", host(compressed(bundle(gfx942=BAD + bytes(2**20)), stated=900)), "than it states"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file(read, name, content, cause):
    inventory = read({name: content, "other.hsaco": GOOD})
    assert symbols(inventory) == ["good"]
    (warning,) = inventory.warnings
    assert warning.startswith(f"{name}: ")
    assert cause in warning


def test_the_other_parts_of_the_file_are_read(read):
    broken = PACKED[:28] + bytes(len(PACKED) - 28)
    inventory = read({"k.so": host(broken, compressed(bundle(gfx90a=BAD[:-9], gfx942=GOOD)))})
    assert (symbols(inventory), len(inventory.warnings)) == (["good"], 1)


def test_a_library_that_lost_its_end_keeps_its_whole_code_objects(read):
    inventory = read({"k.so": library(kernel("good"))[:-100]})
    assert (symbols(inventory), len(inventory.warnings)) == (["good"], 1)


def test_broken_files_with_no_sign_of_gpu_code_give_no_warning(read):
    plain = host(b"data", section=b".rodata")
    assert read({"a.o": plain[:-9], "b.a": archive(plain)[:-9], "c.so": b"INPUT(x)"}).warnings == []


def test_corrupt_triton_metadata_leaves_the_kernel(read):
    inventory = read(triton_variant("A", 64) | {"A/mm.json": b'{"num_warps": -4'})
    assert (symbols(inventory), len(inventory.warnings)) == (["mm"], 1)


def test_a_huge_code_object_is_refused_before_it_is_unpacked(read):
    content = bundle(gfx942=BAD).replace(struct.pack("<Q", len(BAD)), struct.pack("<Q", 2**30), 1)
    (warning,) = read({"k.co": compressed(content, stated=2**30 + 200)}).warnings
    assert "1,024 MiB, past the limit of 512 MiB" in warning


def test_many_large_bundles_in_a_small_file(read):
    inventory = read({"k.co": compressed(bundle(gfx942=GOOD), stated=2**30) * 1000})
    (warning,) = inventory.warnings
    assert "the file unpacks to" in warning
    assert warning.endswith("the rest of the file was left out")
    assert len(inventory.compiled) == 2


def test_symbols_that_would_end_the_demangler_stay_mangled():
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    expanding = "_Z1f1AIiiE" + "".join(f"S_IS{each}_S{each}_E" for each in digits)
    nested = "_Z1f" + "P" * 300_000 + "i"
    names = demangle(["_Z1av", nested, "_Z1bv", expanding, "_Z1cv", "_Z1\nd", "_Z!", "plain"])
    assert names == {"_Z1av": "a()", "_Z1bv": "b()", "_Z1cv": "c()", "_Z!": "_Z!"}


def test_a_demangler_that_was_started_early_is_replaced_when_it_ends():
    with early_demangler() as early:
        names = early(["_Z1av", "_Z1f" + "P" * 300_000 + "i", "_Z1bv"])
    assert names == {"_Z1av": "a()", "_Z1bv": "b()"}


@pytest.mark.parametrize("change", [{"lds": -1}, {"lds": 2**63}, {"name": "n" * (MAX_NAME + 1)}])
def test_a_kernel_from_a_job_is_held_to_its_bounds(read, change):
    (found,) = read({"k.hsaco": GOOD}).kernels()
    with pytest.raises(InputError, match=next(iter(change))):
        decode(Kernel, encode(replace(found, **change)), "the kernel")


def test_fuzzing(tmp_path):
    two = code_object(kernel("a", spills=1), kernel("b"), functions={"f": bytes(8)})
    both = bundle(gfx90a=code_object(kernel("a"), target="gfx90a"), gfx942=two)
    bomb = compressed(b"", stated=2**31)[:24] + zstandard.compress(both + bytes(2**22))
    seeds = {
        "k.hsaco": two,
        "plain.so": host(both, both),
        "packed.so": host(compressed(both, 1, "zlib"), compressed(both, 3)),
        "lib.a": archive(host(both), two),
        "bomb.co": bomb,
    }
    command = [sys.executable, "-m", "tests.support.fuzz_kernels", write(tmp_path, seeds), "600"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    read, damaged = map(int, done.stdout.split())
    assert read > 500
    assert damaged > 500
