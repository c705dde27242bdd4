"""Cubins and fat binaries. tests/full holds the same reader to nvcc's real output."""

import json
import subprocess
import sys

import pytest

from bot.kernels.changes import compare_kernels, gaps_in
from bot.kernels.nvidia import unpacking
from bot.kernels.nvidia.fat_binaries import FatBinary
from bot.kernels.nvidia.stack import recurses
from tests.support.code_objects import archive, code_object, kernel, library, write
from tests.support.cubins import cubin, cuda_library, entry, fat_binary
from tests.support.project import ROOT, benchbot

GOOD, BAD = cubin("good"), cubin("bad")
PTX = entry(b".visible .entry k()", 80, "zstd", kind=1)


@pytest.mark.parametrize("packing", [None, "lz4", "zstd"])
def test_the_figures(read, packing):
    content = cubin("_Z1kPf", registers=64, spills=3, stack=24, shared=512)
    (found,) = read({"k.a": archive(cuda_library(PTX, entry(content, 90, packing)))}).kernels()
    assert (found.name, found.target, found.vgprs) == ("k(float*)", "sm_90", None)
    assert (found.registers, found.spills, found.scratch, found.lds) == (64, 6, 24, 512)
    assert (found.occupancy, found.limited_by) == (32, "registers")


def test_an_extensible_program_does_not_hold_the_drivers_shared_memory_yet(read):
    linked = cubin(shared=512)
    (found,) = read({"k.cubin": linked[:16] + b"\0\xff" + linked[18:]}).kernels()
    assert found.lds == 512 + 1024


@pytest.mark.parametrize(("opcodes", "spills"), [((0x388, 0x984), 2), ((0x123,), 3)])
def test_spills_leave_out_shared_memory_but_no_unknown_instruction(read, opcodes, spills):
    marked = b"".join(each.to_bytes(16, "little") for each in opcodes)
    (found,) = read({"k.cubin": cubin(spills=1, marked=marked)}).kernels()
    assert found.spills == spills


@pytest.mark.parametrize(
    ("move", "status"),
    [(0x8000000401017210, "worse"), (0xFFFFFFE001017810, "better")],
    ids=["by a register", "by a constant"],
)
def test_a_stack_that_shrinks_is_worse_if_alloca_took_its_place(read, move, status):
    code = b"".join(each.to_bytes(16, "little") for each in (move, 0xFFFFFFF001017812))
    base, head = read({"k.cubin": cubin(stack=64)}), read({"k.cubin": cubin(stack=32, then=code)})
    assert [each.status for each in compare_kernels(base, head).diff.changes] == [status]


@pytest.mark.parametrize(
    ("chip", "targets"),
    [
        (None, ["sm_80", "sm_86", "sm_100a", "gfx942"]),
        ("sm_80", ["sm_80"]),
        ("sm_89", ["sm_86"]),
        ("sm_100", ["sm_100a"]),
        ("sm_103", []),
        ("gfx942", ["gfx942"]),
    ],
)
def test_a_chip_gets_the_code_that_the_driver_would_load(read, chip, targets):
    entries = [entry(cubin(sm=sm), sm, flags=0x100000 * (sm == 100)) for sm in (80, 86, 100)]
    inventory = read({"a.so": cuda_library(*entries), "b.so": library(kernel("k"))}, chip=chip)
    assert ([each.target for each in inventory.kernels()], inventory.warnings) == (targets, [])


def test_kernels_that_the_chip_would_compile_from_ptx_are_not_passed_over(read):
    files = {"k.so": cuda_library(entry(cubin(sm=80), 80), PTX)}
    (warning,) = read(files, chip="sm_90").warnings
    assert "in PTX, which has no registers yet; build for sm_90 too" in warning
    assert read(files, chip="gfx942").warnings == []


def test_an_unknown_chip_gets_no_occupancy_and_more_registers_do_not_pass(read):
    base, head = (read({"k.cubin": cubin(sm=200, registers=n)}) for n in (32, 200))
    diff = compare_kernels(base, head).diff
    assert [(each.status, each.head.occupancy) for each in diff.changes] == [("changed", None)]
    assert "occupancy is not known" in next(gaps_in(diff, head))


@pytest.mark.parametrize("packing", ["lz4", "zstd"])
def test_large_entries_are_unpacked_ahead_and_damage_costs_only_its_own(read, packing):
    contents = [cubin(f"k{n}", registers=n) + bytes(2**19) for n in range(1, 9)]
    stated = {2: 2**18, 4: 2**40, 5: 2**19}
    entries = [entry(each, 90, packing, stated=stated.get(n)) for n, each in enumerate(contents, 1)]
    inventory = read({"a.so": cuda_library(*entries), "b.so": cuda_library(*entries[-2:])})
    found = [(each.kernel.symbol, each.kernel.registers) for each in inventory.compiled]
    assert found == [(f"k{n}", n) for n in (1, 3, 6, 7, 8, 7, 8)]
    (warning,) = inventory.warnings
    assert "limit of 512 MiB" in warning


def test_an_entry_that_was_unpacked_ahead_and_refused_is_not_taken_for_the_next(monkeypatch):
    monkeypatch.setattr(unpacking, "_BUFFER_BYTES", 2**20)
    contents = [letter * size for letter, size in ((b"a", 2**19), (b"b", 2**19), (b"c", 2**21))]
    data = fat_binary(*(entry(each, 90, "lz4") for each in contents))
    first, refused, large = FatBinary(memoryview(data)).cubins(None)
    unpacker = unpacking.Unpacker()
    assert unpacker.content(first, refused) == contents[0]
    assert unpacker.content(large, first) == contents[2]
    assert unpacker.content(first) == contents[0]


@pytest.mark.parametrize("outer", ["ops", "v2", "sm90"])
@pytest.mark.parametrize("file", ["k_cu", "k" * 67 + "_cu", "k" * 140 + "_cu"], ids=len)
def test_a_name_with_a_hash_of_its_path_is_paired_exactly(read, outer, file):
    def symbol(path):
        private = f"_GLOBAL__N__{path}_{len(file)}_{file}_{path}"
        return f"_ZN{len(outer)}{outer}{len(private)}{private}1kEv"

    base, head = (
        read({"k.cubin": cubin(symbol(path), spills=spills)})
        for path, spills in (("8f32ebd0", 0), ("11aa22bb", 1))
    )
    (change,) = compare_kernels(base, head).diff.changes
    assert (change.status, change.inexact) == ("worse", False)
    assert change.head.name == f"{outer}::(anonymous namespace)::k()"


def test_cupys_cache_has_a_checksum_before_each_file(read):
    checksum = b"0123456789" + b"abcdef" * 5
    inventory = read({"a.cubin": checksum + GOOD, "b.hsaco": checksum + code_object(kernel("k"))})
    assert [each.symbol for each in inventory.kernels()] == ["good", "k"]
    assert not inventory.warnings


def test_the_shared_memory_that_triton_asks_for_at_launch(read):
    metadata = json.dumps({"num_warps": 8, "shared": 100_000}).encode()
    (found,) = read({"A/k.cubin": cubin(), "A/k.json": metadata}).kernels()
    assert (found.lds, found.occupancy, found.launch_occupancy) == (100_000, 64, 16)


def test_the_table_uses_nvidias_words(tmp_path):
    write(tmp_path, {"a.cubin": cubin(), "b.cubin": cubin(spills=2, stack=16)})
    done = benchbot("kernels", "a.cubin", "b.cubin", "--check", cwd=tmp_path)
    assert done.returncode == 1
    assert " ".join(done.stdout.split()[:7]) == "Kernel Target Registers Spills Stack Shared memory"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("k.cubin", BAD[:-10], "cut short"),
        ("k.cubin", b"", "empty"),
        ("k.cubin", cubin(registers=0), "metadata is corrupt"),
        ("k.cubin", BAD.replace(b"\4\x17\x0c\0", b"\4\x17\xfc\0"), "metadata is corrupt"),
        ("k.cubin", BAD.replace(b"\x12\x10\1\0", bytes(4)), "lost its symbols"),
        ("k.fatbin", fat_binary(entry(BAD))[:-10], "cut short"),
        ("k.so", cuda_library(entry(b"junk" + BAD[4:])), "header is corrupt"),
        ("k.so", cuda_library(entry(BAD, 90, "lz4", stated=100)), "does not unpack"),
        ("k.so", cuda_library(entry(BAD, 90, "lz4", stated=2**28)), "does not unpack"),
        ("k.so", cuda_library(entry(BAD + bytes(2**22), 90, "zstd", stated=9)), "than it states"),
        ("k.so", cuda_library(entry(BAD, 90, "zstd", stated=2**40)), "limit of 512 MiB"),
        ("k.so", cuda_library(*[entry(BAD, 90, "zstd", stated=2**29)] * 9), "the file unpacks to"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file(read, name, content, cause):
    inventory = read({name: content, "other.cubin": GOOD})
    assert [each.symbol for each in inventory.kernels()] == ["good"]
    (warning,) = inventory.warnings
    assert warning.startswith(f"{name}: ")
    assert cause in warning


def test_fuzzing(tmp_path):
    one = cubin(sm=80, spills=2)
    seeds = {
        "k.cubin": one,
        "plain.so": cuda_library(entry(one, 80), PTX),
        "packed.fatbin": fat_binary(entry(one, 80, "lz4"), entry(GOOD, 90, "zstd")),
    }
    command = [sys.executable, "-m", "tests.support.fuzz_kernels", write(tmp_path, seeds), "400"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    assert min(map(int, done.stdout.split())) > 200


@pytest.mark.parametrize(("fingerprints", "found"), [(True, False), (False, None)])
def test_a_dynamic_stack_is_ruled_out_only_if_the_code_was_read(read, fingerprints, found):
    library = cuda_library(PTX, entry(cubin(), 90, None))
    (kernel,) = read({"k.so": library}, fingerprints=fingerprints).kernels()
    assert kernel.dynamic_stack is found


NO_CALL, BY_REGISTER, THE_NEXT = 0x7918, 0x7344, 0x7944
#: Calls of the instruction before.
BACK_ON_80, BACK_ON_90 = 0x3FFFF_FFFFFFE0_00007944, 0x3FFFF_FFFFFFFC_00F87944


@pytest.mark.parametrize(
    ("sm", "by_kernel", "by_callee", "found"),
    [
        (90, NO_CALL, BACK_ON_90, False),
        (90, THE_NEXT, NO_CALL, False),
        (90, BY_REGISTER, NO_CALL, False),
        (90, BY_REGISTER, BY_REGISTER, True),
        (90, THE_NEXT, BACK_ON_90, True),
        (80, THE_NEXT, BACK_ON_80, True),
    ],
)
def test_a_frame_that_the_stack_lacks_is_a_recursion_only_in_a_cycle_of_calls(
    sm, by_kernel, by_callee, found
):
    words = by_kernel, 0xFFFFFFE001017810, by_callee
    code = b"".join(each.to_bytes(16, "little") for each in words)
    assert recurses(memoryview(code), {16}, 0, sm) is found
