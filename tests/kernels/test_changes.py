"""Which kernel is whose counterpart, and what its change is called."""

import pytest

from bot.kernels.changes import compare_kernels
from tests.support.code_objects import (
    S_ENDPGM,
    S_NOP,
    bundle,
    code_object,
    host,
    kernel,
    library,
    reach,
    triton_variant,
)

OTHER = S_NOP + S_ENDPGM


@pytest.fixture
def compare(read):
    return lambda base, head: compare_kernels(read(base), read(head))


def statuses(diff):
    return [each.status for each in diff.changes]


@pytest.mark.parametrize(
    ("base", "head", "status"),
    [
        ({}, {"spills": 1}, "worse"),
        ({}, {"scratch": 4}, "worse"),
        ({}, {"vgprs": 72}, "worse"),
        ({"vgprs": 200}, {"vgprs": 128, "spills": 9}, "worse"),
        ({"spills": 9}, {"spills": 2}, "better"),
        ({"lds": 65536}, {}, "better"),
        ({}, {"vgprs": 60}, "changed"),
        ({}, {"sgpr_spills": 5}, "changed"),
        ({"code": S_NOP}, {"code": S_ENDPGM}, "changed"),
    ],
)
def test_status(compare, base, head, status):
    diff = compare(*({"k.so": library(kernel("a", **each), kernel("b"))} for each in (base, head)))
    assert (statuses(diff), diff.same) == ([status], 1)


def test_worst_first(compare):
    base = [kernel(name, spills=5) for name in "abcde"]
    head = [kernel(name, spills=count) for name, count in zip("abcf", (1, 6, 50, 0), strict=True)]
    diff = compare({"k": library(*base)}, {"k": library(*head, kernel("d", OTHER, spills=5))})
    assert [(each.kernel.name, each.status) for each in diff.changes] == [
        *(("c", "worse"), ("b", "worse"), ("d", "changed")),
        *(("f", "new"), ("e", "gone"), ("a", "better")),
    ]


def calling(gap, callee):
    """The kernel `a` calls `f`, which calls `g`, `gap` instructions further on."""
    functions = {"pad": S_NOP * gap, "f": reach(20), "g": callee}
    return {"k.co": code_object(kernel("a", reach(20 + 4 * gap)), functions=functions)}


def test_a_kernel_whose_callee_moved_is_the_same(compare):
    diff = compare(calling(1, S_NOP), calling(50, S_NOP))
    assert (statuses(diff), diff.same) == ([], 1)


def test_a_kernel_whose_callees_callee_changed_has_changed(compare):
    assert statuses(compare(calling(1, S_NOP), calling(1, OTHER))) == ["changed"]


def test_a_long_branch_is_part_of_the_instructions(compare):
    base, head = ({"k.co": code_object(kernel("a", reach(to) + S_NOP * 9))} for to in (24, 28))
    assert statuses(compare(base, head)) == ["changed"]


def test_a_kernel_in_another_file_or_with_another_suffix_is_the_same(compare):
    base = {"lib.so.1": library(kernel("_ZL1av.intern.12ab"), kernel("__omp_offloading_8_1f_f_l3"))}
    head = {"lib.so.2": library(kernel("__omp_offloading_8_2e_f_l3"), kernel("_ZL1av.intern.f0"))}
    diff = compare(base, head)
    assert (statuses(diff), diff.same) == ([], 2)


def test_targets_are_compared_with_their_own_kind(compare):
    base = {"a": library(kernel("a"), target="gfx90a"), "b": library(kernel("a"))}
    head = {"a": library(kernel("a", spills=1), target="gfx90a:xnack-")}
    changes = [(each.kernel.target, each.status) for each in compare(base, head).changes]
    assert changes == [("gfx90a:xnack-", "worse"), ("gfx942", "gone")]


def test_one_copy_of_many_gets_worse(compare):
    fine, spilling = library(kernel("a")), library(kernel("a", spills=9))
    base = {"one": fine, "two": fine, "three": spilling}
    (change,) = compare(base, base | {"two": spilling}).changes
    assert (change.status, change.kernel.file) == ("worse", "two")


def test_one_unit_of_a_library_gets_worse(compare):
    fine, spilling = (bundle(gfx942=code_object(kernel("a", spills=n))) for n in (0, 9))
    assert statuses(compare({"k": host(fine, fine)}, {"k": host(fine, spilling)})) == ["worse"]


def test_a_new_program_with_a_kernel_of_the_same_name_is_new(compare):
    base = {"one": library(kernel("a"))}
    assert statuses(compare(base, base | {"two": library(kernel("a", spills=9))})) == ["new"]


def test_triton_variants_are_paired_by_options_and_tiles(compare):
    base = triton_variant("A", 64) | triton_variant("B", 256, spills=30)
    head = triton_variant("C", 256, OTHER, spills=30) | triton_variant("D", 64, OTHER, spills=2)
    changes = [(c.status, c.base.variant == c.head.variant) for c in compare(base, head).changes]
    assert changes == [("worse", True), ("changed", True)]


def test_a_replaced_triton_config_is_not_paired(compare):
    kept = triton_variant("A", 64)
    base = kept | triton_variant("B", 128, OTHER, warps=8)
    head = kept | triton_variant("C", 256, OTHER, warps=8, spills=9)
    diff = compare(base, head)
    assert (statuses(diff), diff.same) == (["new", "gone"], 1)


def test_triton_variants_that_cannot_be_told_apart_are_not_paired(compare):
    base = triton_variant("A", 64) | triton_variant("B", 64, spills=30)
    head = triton_variant("C", 64, OTHER) | triton_variant("D", 64, OTHER, spills=30)
    assert statuses(compare(base, head)) == ["new", "new", "gone", "gone"]


def test_a_retiled_triton_kernel_that_loses_waves_to_its_lds(compare):
    base, head = triton_variant("A", 64, shared=16384), triton_variant("B", 128, shared=32768)
    (change,) = compare(base, head).changes
    assert (change.status, change.base.waves, change.head.waves) == ("worse", 4, 2)
