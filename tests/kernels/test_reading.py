"""Kernels are found in every kind of file. tests/full holds the figures to real compilers'."""

import os

import pytest

from bot.demangle import demangle
from bot.kernels.inventory import take_inventory
from tests.support.code_objects import (
    S_ENDPGM,
    S_NOP,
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

A, B = code_object(kernel("a")), code_object(kernel("b"))
BUNDLES = bundle(gfx942=A), bundle(gfx942=B)


def names(inventory):
    assert inventory.warnings == []
    return [each.name for each in inventory.kernels()]


@pytest.mark.parametrize(
    "files",
    [
        {"a.hsaco": A, "deep/er/b": B},
        {"program": host(*BUNDLES)},
        {"libk.a": archive(host(BUNDLES[0]) + b"\0", b"text", host(BUNDLES[1]))},
        {"a.hipfb": BUNDLES[0], "b.co": compressed(BUNDLES[1])},
        {"model.vmfb": b"PK\3\4 CCOB __CLANG_OFFLOAD_BUNDLE__ " + A + b"between" + B + b"end"},
        {"openmp.o": host(b"\x10\xff\x10\xad" + A, B, section=b".llvm.offloading")},
        *(
            {"lib.so": host(*(compressed(each, version, method) for each in BUNDLES))}
            for version in (1, 2, 3)
            for method in ("zlib", "zstd")
        ),
    ],
)
def test_every_container(read, files):
    assert names(read(files)) == ["a", "b"]


def test_a_code_object_in_a_programs_data_is_found_when_the_file_is_named(tmp_path):
    write(tmp_path, {"program": host(b"data" + A, section=b".rodata")})
    assert names(take_inventory([tmp_path / "program"], tmp_path, demangle)) == ["a"]


def test_a_kernel_is_listed_once_unless_its_copies_differ(read):
    shared = kernel("_Z4scanIfEvPT_")
    files = {"a.so": library(shared), "b.so": library(shared)}
    assert names(read(files)) == ["void scan<float>(float*)"]
    files["c.so"] = library(kernel("_Z4scanIfEvPT_", spills=3))
    assert [(k.file, k.vgpr_spills) for k in read(files).kernels()] == [("a.so", 0), ("c.so", 3)]


def test_links_pipes_and_git_are_passed_by(tmp_path):
    write(tmp_path, {"lib.so.1": library(kernel("a")), ".git/b.hsaco": B})
    for name, target in {"lib.so": "lib.so.1", "loop": ".", "lost.so": "nowhere"}.items():
        (tmp_path / name).symlink_to(target)
    os.mkfifo(tmp_path / "pipe.hsaco")
    inventory = take_inventory([tmp_path], tmp_path, demangle)
    assert (len(inventory.compiled), inventory.warnings) == (1, [])


def test_a_file_name_that_is_not_utf8(read):
    (found,) = read({os.fsdecode(b"\xff.hsaco"): A}).kernels()
    assert found.file == "\ufffd.hsaco"


@pytest.mark.parametrize("pack", [bytes, compressed])
def test_only_the_code_for_one_chip(read, pack):
    targets = "gfx90a:xnack+", "gfx90a:xnack-", "gfx942", "gfx9-4-generic", "gfx11-generic"
    targets += "gfx9-generic", "gfx12-generic", "gfx10-1-generic", "gfx10-3-generic"
    parts = {each: code_object(kernel("a"), target=each) for each in targets}
    files = {"lib.so": host(pack(bundle(**parts)))}

    def targets_for(chip):
        return tuple(each.target for each in read(files, chip=chip).kernels())

    assert targets_for(None) == targets
    assert targets_for("gfx90a") == ("gfx90a:xnack+", "gfx90a:xnack-")
    assert targets_for("gfx942") == ("gfx942", "gfx9-4-generic")
    assert targets_for("gfx1100") == ("gfx11-generic",)
    assert targets_for("gfx906") == ("gfx9-generic",)
    assert targets_for("gfx1250") == ()
    assert targets_for("gfx1030") == ("gfx10-3-generic",)
    # The disassembler finds a kernel again by its own target.
    for generic in (each for each in targets if each.endswith("-generic")):
        assert targets_for(generic) == (generic,)


@pytest.mark.parametrize(
    ("target", "figures", "expected"),
    [
        ("gfx942", {"vgprs": 64}, (8, None)),
        ("gfx942", {"vgprs": 129}, (3, "vgprs")),
        ("gfx942", {"sgprs": 102}, (7, "sgprs")),
        ("gfx942", {"lds": 32768}, (2, "lds")),
        ("gfx950", {"lds": 32768}, (5, "lds")),
        ("gfx908", {"threads": 1024}, (8, "workgroup")),
        ("gfx1100", {"vgprs": 97, "lanes": 32}, (12, "vgprs")),
        ("gfx1300", {}, (None, None)),
        ("gfx942", {"lds": 131072}, (0, "lds")),
        ("gfx1100", {"lds": 65540, "lanes": 32}, (0, "lds")),
        ("gfx9-4-generic", {"vgprs": 324}, (1, "vgprs")),
        ("gfx12-generic", {"vgprs": 92, "lanes": 32}, (16, None)),
        ("gfx1153", {"vgprs": 201, "lanes": 32}, (4, "vgprs")),
        ("gfx1250", {"vgprs": 171, "lanes": 32}, (5, "vgprs")),
        ("gfx1250", {"lds": 60000, "lanes": 32, "threads": 128}, (5, "lds")),
    ],
)
def test_occupancy_and_its_limit(read, target, figures, expected):
    (found,) = read({"k.co": code_object(kernel("a", **figures), target=target)}).kernels()
    assert (found.occupancy, found.limited_by) == expected


def test_kernels_with_no_machine_code_in_the_file_are_named_as_such(read):
    spirv = {"amdgcnspirv": b"\3\2\x23\7"}
    files = {
        "both.so": host(bundle(gfx942=A, **spirv)),
        "packed.so": host(b"", section=b".rocm_kpack_ref"),
        "portable.so": host(*30 * [bundle(**spirv)]),
    }
    packed, portable = read(files).warnings
    assert packed.startswith("packed.so: its kernels are in .kpack files")
    assert portable.startswith("portable.so: its kernels are in SPIR-V")
    assert "left out" not in portable


def test_version_3_names_its_chip_in_the_flags(read):
    (found,) = read({"k.co": code_object(kernel("a"), target=None, flags=0x330)}).kernels()
    assert (found.target, found.occupancy) == ("gfx908", 10)


def test_assembly_that_states_no_sizes(read):
    kernels = kernel("a", S_NOP * 3), kernel("b", S_ENDPGM)
    found = read({"k.co": code_object(*kernels, sized=False)}).kernels()
    assert [each.code_bytes for each in found] == [12, 4]


def test_triton_variants_have_their_launch_lds(read):
    files = triton_variant("A", "64x64", shared=32768) | triton_variant("B", "64x32", warps=8)
    found = [(k.variant, k.lds, k.occupancy, k.launch_occupancy) for k in read(files).kernels()]
    assert found == [
        ("tile 64x64, num_warps=4", 32768, 8, 2),
        ("tile 64x32, num_warps=8", 0, 8, None),
    ]


def test_a_listing_needs_no_fingerprints_but_those_of_tritons_variants(read):
    files = triton_variant("A", 64, code=bytes(8)) | triton_variant("B", 64, code=b"\1" * 8)
    files["k.so"] = library(kernel("a", spills=2))
    listed = read(files, fingerprints=False).kernels()
    assert listed == read(files).kernels()
    assert [each.symbol for each in listed] == ["a", "mm", "mm"]
