"""Which kernel is whose counterpart, and what its change is called."""

import itertools
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.kernels.changes import compare_kernels
from bot.kernels.compiled import Compiled, Footprint
from bot.kernels.containers import FileReader
from bot.kernels.inventory import Inventory
from bot.kernels.nvidia.unpacking import Unpacker
from bot.kernels.targets import occupancy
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
OMP = "__omp_offloading_8_1f_step_l"
CODES = (number.to_bytes(4, "little") for number in itertools.count())


@pytest.fixture
def compare(read):
    return lambda base, head: compare_kernels(read(base), read(head)).diff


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
        ({"scratch": 1040}, {"scratch": 16, "dynamic_stack": True}, "worse"),
        ({"scratch": 16, "dynamic_stack": True}, {"scratch": 1040}, "changed"),
        ({"scratch": 64, "dynamic_stack": True}, {"scratch": 16, "dynamic_stack": True}, "changed"),
        ({"lds": 65536}, {"lds": 131072}, "worse"),
        ({"lds": 131072}, {"lds": 65536}, "better"),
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


def test_a_unit_that_becomes_like_one_that_spills_gets_worse(compare):
    fine, spilling = (bundle(gfx942=code_object(kernel("a", spills=n))) for n in (0, 9))
    base, head = {"k": host(fine, spilling)}, {"k": host(spilling, spilling)}
    assert statuses(compare(base, head)) == ["worse"]


def test_a_renamed_kernel_that_spills_in_a_function_that_it_calls(compare):
    base, head = {"k": library(kernel("a"))}, {"k": library(kernel("b", scratch=400))}
    assert statuses(compare(base, head)) == ["worse", "gone"]


def test_a_new_program_with_a_kernel_of_the_same_name_is_new(compare):
    base = {"one": library(kernel("a", spills=20))}
    assert statuses(compare(base, base | {"two": library(kernel("a", spills=9))})) == ["new"]


@pytest.mark.parametrize("to", [b"\xfe\x84\xa9%b\0\0\0\0", b"\xff\x84\xa9%b"])
def test_on_gfx1250_a_kernel_whose_variable_moved_is_the_same(compare, to):
    codes = (b"\0\x47\x84\xbe\4" + to % distance.to_bytes(4, "little") for distance in (400, 800))
    assert compare(*({"k": library(kernel("a", c), target="gfx1250")} for c in codes)).same == 1


def test_a_generic_target_is_compared_with_the_chip_that_it_replaces(compare):
    head = {"k": library(kernel("a", vgprs=324), target="gfx9-4-generic")}
    base = {"k": library(kernel("a")), "old": library(kernel("a"), target="gfx90a")}
    change, _gone = compare(base, head).changes
    assert (change.status, change.inexact, change.head.waves) == ("worse", True, 1)


def named(kernels):
    """An inventory from (name, spills) pairs. Each has code of its own."""
    reader = FileReader("k.co", None, lambda: None, Unpacker(), thorough=True)
    entries = (kernel(name, next(CODES), spills=spills) for name, spills in kernels)
    reader.read(memoryview(code_object(*entries)), only_gpu_code=True)
    return Inventory(reader.kernels)


def outcome(base, head):
    changes = compare_kernels(named(base.items()), named(head.items())).diff.changes
    return {c.kernel.name: (c.status, c.base and c.base.name) for c in changes if c.head}


@pytest.mark.parametrize(
    ("base", "head", "expected"),
    [
        ({"k(int)": 0}, {"k(int, int)": 515}, [("worse", "k(int)")]),
        ({"a::k(int)": 9}, {"b::k(int)": 2}, [("better", "a::k(int)")]),
        (
            {"k(half*)": 0, "k(float*)": 7},
            {"k(int, float*)": 7, "k(int, half*)": 0},
            [("changed", "k(float*)"), ("changed", "k(half*)")],
        ),
        (
            {"void k<16, 128>()": 0, "void k<16, 256>()": 7},
            {"void k<true, 8, 256>()": 7, "void k<true, 4, 128>()": 0},
            [("changed", "void k<16, 256>()"), ("changed", "void k<16, 128>()")],
        ),
        # Where it is not clear which is which, they are held against each other by rank.
        ({"k<1>": 23, "k<2>": 120}, {"k<3>": 120, "k<4>": 23}, [("new", None), ("new", None)]),
        ({"k<1>": 23, "k<2>": 120}, {"k<3>": 120, "k<4>": 98}, [("new", None), ("worse", "k<1>")]),
        (
            {"k<0>": 0, "k<1>": 99},
            {"k<0, 0>": 60, "k<0, 1>": 50, "k<1, 0>": 99, "k<1, 1>": 99},
            [("new", None), ("worse", "k<0>"), ("new", None), ("new", None)],
        ),
        ({"k<1>": 30}, {"k<1>": 30, "k<2>": 30}, [("changed", "k<1>"), ("new", None)]),
        ({"k<1>": 30}, {"k<1>": 30, "k<2>": 31}, [("changed", "k<1>"), ("worse", None)]),
        ({"old": 40}, {"renamed": 40}, [("new", None)]),
        ({"old": 40}, {"renamed": 41}, [("worse", None)]),
        ({"stays": 99}, {"stays": 99, "added": 1}, [("changed", "stays"), ("worse", None)]),
    ],
)
def test_kernels_whose_names_changed(base, head, expected):
    assert outcome(base, head) == dict(zip(head, expected, strict=True))


NAMES = st.builds(
    "void {}{}<{}>({})".format,
    st.sampled_from(["", "v2::"]),
    st.sampled_from(["gemm", "scan", "tile"]),
    *2 * [st.lists(st.sampled_from(["64", "128", "half", "float"]), max_size=2).map(", ".join)],
)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.data(), st.lists(st.sampled_from([0, 0, 30, 600]), max_size=4), st.integers(1, 515))
def test_a_kernel_that_starts_to_spill_is_caught_whatever_all_are_now_called(data, others, spills):
    names = st.lists(NAMES, min_size=len(others) + 1, max_size=len(others) + 1, unique=True)
    base, head = (
        named(data.draw(st.permutations([*zip(data.draw(names), [own, *others], strict=True)])))
        for own in (0, spills)
    )
    assert compare_kernels(base, head).diff.counts["worse"]


def test_triton_variants_are_paired_by_options_and_tiles(compare):
    base = triton_variant("A", 64) | triton_variant("B", 256, spills=30)
    head = triton_variant("C", 256, OTHER, spills=30) | triton_variant("D", 64, OTHER, spills=2)
    changes = [(c.status, c.base.variant == c.head.variant) for c in compare(base, head).changes]
    assert changes == [("worse", True), ("changed", True)]


def test_an_added_kernel_does_not_take_the_place_of_a_renamed_one():
    assert outcome({"attn": 60}, {"fwd": 41, "fill": 0})["fwd"] == ("new", None)
    assert outcome({"attn": 60}, {"fwd": 61, "fill": 0})["fwd"] == ("worse", None)
    both = outcome({"attn": 60}, {"fwd": 41, "bwd": 41, "fill": 0})
    assert sorted(status for status, _ in both.values()) == ["new", "new", "worse"]


def test_an_added_lambda_is_not_paired_with_the_one_that_had_its_number():
    light, heavy = named([("a", 0), ("b", 0)]).compiled
    heavy.kernel.occupancy = 2

    def numbered(*kernels):
        names = (f"void each<step()::'lambda{n}'(int)>(int)" for n in ("", 0))
        pairs = zip(kernels, names, strict=False)
        return Inventory([replace(c, kernel=replace(c.kernel, name=name)) for c, name in pairs])

    def diff(base, head):
        found = compare_kernels(numbered(*base), numbered(*head)).diff
        return statuses(found), found.same

    assert diff([light], [heavy, light]) == (["new"], 1)
    assert diff([light, heavy], [heavy]) == (["gone"], 1)
    assert diff([light, heavy], [heavy, heavy]) == (["worse"], 1)


@pytest.mark.parametrize(
    ("base", "head", "worse"),
    [
        ({"k()": 8}, {"void k<true>()": 2, "void k<false>()": 4}, [(8, 4)]),
        ({"k()": 8}, {"void k<true>()": 2, "void k<false>()": 8}, []),
        ({"void k<true>()": 4, "void k<false>()": 8}, {"k()": 4}, []),
        ({"void k<1>()": 8, "void k<2>()": 2}, {"void k<3>()": 2, "void k<4>()": 4}, [(8, 4)]),
        ({"void k<true>()": 6, "void k<false>()": 8}, {"k(bool)": 4}, [(6, 4)]),
        ({"k<1,0>": 8, "k<1,9>": 8, "k<2,0>": 4, "k<2,9>": 4}, {"k<1>": 4, "k<2>": 4}, [(8, 4)]),
        ({"k<1>": 8, "k<2>": 8, "k<3>": 4}, {"k<4>": 4, "k<5>": 4}, [(8, 4)]),
        ({"k<1>": 8, "k<2>": 8, "k<3>": 4}, {"k<4>": 4, "k<5>": 8}, []),
        ({"soft_max": 8}, {"softmax": 4}, [(8, 4)]),
        ({"k<1>": 8, "k<2>": 5}, {"k<3>": 3, "k<4>": 8}, [(5, 3)]),
        ({"k<1>": 8, "k<2>": 5}, {"k<3>": 5, "k<4>": 8}, []),
        ({"k<true>": 8}, {"k<true, false>": 8, "k<true, true>": 4}, []),
        ({"k<true>": 8}, {"k<true, false>": 4, "k<true, true>": 2}, [(8, 4)]),
        (
            {f"k<{n}>": 8 for n in range(400)},
            {f"k<{n}, false>": 3 if n == 7 else 8 for n in range(400)},
            [(8, 3)],
        ),
        ({"attn": 8}, {"flashAttnKernel": 4, "fill": 2}, [(8, 4)]),
        ({"attn_v1": 8}, {"attn_v2": 4}, [(8, 4)]),
        ({"a(half*, half*, int, int)": 8}, {"b(half*, half*, int, int)": 4}, [(8, 4)]),
        ({"relu_kernel(half*, int)": 8}, {"softmax_kernel(half*, int)": 4}, []),
        ({"add": 8, "relu": 8}, {"add_relu": 4}, []),
        ({f"{OMP}9": 8, f"{OMP}12": 4}, {f"{OMP}12": 8, f"{OMP}15": 3}, [(4, 3)]),
        ({f"{OMP}9": 4, f"{OMP}12": 8}, {f"{OMP}12": 4, f"{OMP}15": 8}, []),
        ({f"{OMP}9": 8}, {f"{OMP}5": 2, f"{OMP}15": 8}, []),
    ],
)
def test_a_kernel_that_loses_occupancy_under_another_name(base, head, worse):
    sides = [named((name, 0) for name in each) for each in (base, head)]
    for side, waves in zip(sides, (base, head), strict=True):
        for each in side.compiled:
            each.kernel.occupancy = waves[each.kernel.name]
    changes = compare_kernels(*sides).diff.changes
    assert [(c.base.waves, c.head.waves) for c in changes if c.status == "worse"] == worse


@pytest.mark.parametrize("spelt", ["k<{}>", "k<Settings<half, {}>>"])
@pytest.mark.parametrize("place", ["{new}, {old}", "{old}, {new}"])
@pytest.mark.parametrize(
    ("without", "with_flag", "worse"),
    [
        ((28, 56), (28, 56), []),
        ((28, 56), (90, 112), []),
        ((28, 112), (28, 112), [("true", 112)]),
        ((28, 112), None, [("true", 112)]),
        ((90, 56), (90, 56), [("false", 90)]),
    ],
)
def test_a_template_gains_a_flag_in_any_place(compare, spelt, place, without, with_flag, worse):
    def side(registers):
        kernels = (kernel(spelt.format(k), next(CODES), vgprs=n) for k, n in registers.items())
        return {"k": library(*kernels)}

    head = {
        place.format(new=new, old=old): count
        for new, counts in (("false", without), ("true", with_flag or ()))
        for old, count in zip(("false", "true"), counts, strict=False)
    }
    changes = compare(side({"false": 26, "true": 55}), side(head)).changes
    found = [(c.base.name, c.head.vgprs) for c in changes if c.status == "worse"]
    assert found == [(spelt.format(old), count) for old, count in worse]


def test_an_added_argument_may_have_a_value_that_an_old_one_has():
    assert outcome({"k<1>": 0, "k<2>": 9}, {"k<2, 1>": 0, "k<2, 2>": 9}) == {
        "k<2, 1>": ("changed", "k<1>"),
        "k<2, 2>": ("changed", "k<2>"),
    }
    assert outcome({"k<2, 1>": 0, "k<2, 2>": 9}, {"k<1>": 0, "k<2>": 9}) == {
        "k<1>": ("changed", "k<2, 1>"),
        "k<2>": ("changed", "k<2, 2>"),
    }


def sized(chip, size, registers=32, lds=32768):
    (found,) = named([("k", 0)]).compiled
    footprint = Footprint(chip, registers, lds, 64 if chip == "gfx942" else 32, size)
    figures = {"registers": registers, "vgprs": registers if chip == "gfx942" else None}
    own = replace(found.kernel, target=chip, lds=lds, occupancy=occupancy(footprint)[0], **figures)
    return Inventory([Compiled(own, b"", footprint)])


@pytest.mark.parametrize(
    ("chip", "base", "head", "expected"),
    [
        ("gfx942", [1024], [256], []),
        ("gfx942", [512], [256], [("worse", 4, 2)]),
        ("gfx942", [1024], [256, 32, 16384], [("worse", 8, 4)]),
        ("gfx942", [256, 32, 8192], [1024], [("changed", 8, 8)]),
        ("sm_80", [0], [128], []),
        ("sm_80", [0], [128, 32, 49152], [("worse", 16, 12)]),
        ("sm_80", [128], [0, 32, 49152], [("worse", 16, 12)]),
        ("sm_80", [1024], [128], [("worse", 64, 16)]),
    ],
)
def test_launch_bounds_on_one_side_hold_for_both(chip, base, head, expected):
    changes = compare_kernels(sized(chip, *base), sized(chip, *head)).diff.changes
    assert [(c.status, c.base.waves, c.head.waves) for c in changes] == expected


@pytest.mark.parametrize(
    ("base", "head", "expected"),
    [
        (["sm_80", 0, 32], ["sm_86", 0, 40], ("changed", 48, 48)),
        (["sm_80", 0, 32], ["sm_86", 0, 64], ("worse", 48, 32)),
        (["sm_86", 0, 40], ["sm_80", 0, 32], ("changed", 48, 48)),
    ],
)
def test_two_targets_are_compared_on_the_chip_that_runs_both(base, head, expected):
    (change,) = compare_kernels(sized(*base, lds=0), sized(*head, lds=0)).diff.changes
    assert (change.status, change.base.waves, change.head.waves) == expected


def test_a_helper_with_a_like_name_is_not_taken_for_a_kernel_that_was_only_renamed(compare):
    head = library(kernel("fwd", spills=60), kernel("attn_fill", OTHER))
    diff = compare({"k": library(kernel("attn", spills=60))}, {"k": head})
    assert statuses(diff) == ["new", "new", "gone"]


def test_a_template_that_gains_a_flag_is_the_same_where_its_code_is(compare):
    head = library(kernel("k<false, true>"), kernel("k<true, true>", OTHER, vgprs=128))
    diff = compare({"k": library(kernel("k<true>"))}, {"k": head})
    assert (statuses(diff), diff.same) == (["new"], 1)


def test_an_added_instance_with_the_old_code_does_not_hide_a_loss(compare):
    head = library(kernel("k<long, 0>"), kernel("k<int, 0>", OTHER, vgprs=128))
    assert statuses(compare({"k": library(kernel("k<int>"))}, {"k": head})) == ["worse", "new"]


def test_an_openmp_region_that_moved_is_the_same(compare):
    base = {"k": library(kernel(f"{OMP}3"), kernel(f"{OMP}8", OTHER))}
    head = {
        "k": library(kernel(f"{OMP}3", S_NOP * 3), kernel(f"{OMP}8"), kernel(f"{OMP}13", OTHER))
    }
    diff = compare(base, head)
    assert (statuses(diff), diff.same) == (["new"], 2)


def test_a_replaced_triton_config_is_an_inexact_pair(compare):
    kept = triton_variant("A", 64, spills=120)
    base = kept | triton_variant("B", 128, OTHER, warps=8, spills=23)
    head = kept | triton_variant("C", 256, OTHER, warps=8, spills=98)
    diff = compare(base, head)
    assert (statuses(diff), diff.changes[0].inexact, diff.same) == (["worse"], True, 1)


def test_variants_pair_though_a_newer_triton_has_other_defaults(compare):
    base = triton_variant("A", 64) | triton_variant("B", 256, spills=30)
    head = triton_variant("C", 256, OTHER, spills=30) | triton_variant("D", 64, OTHER)
    head = {
        name: each.replace(b'"shared"', b'"num_stages": 2, "shared"') for name, each in head.items()
    }
    assert statuses(compare(base, head)) == ["changed", "changed"]


def test_triton_variants_that_cannot_be_told_apart_are_not_paired(compare):
    base = triton_variant("A", 64) | triton_variant("B", 64, spills=30)
    head = triton_variant("C", 64, OTHER) | triton_variant("D", 64, OTHER, spills=30)
    assert statuses(compare(base, head)) == ["new", "new", "gone", "gone"]


def test_a_retiled_triton_kernel_that_loses_waves_to_its_lds(compare):
    base, head = triton_variant("A", 64, shared=16384), triton_variant("B", 128, shared=32768)
    (change,) = compare(base, head).changes
    assert (change.status, change.base.waves, change.head.waves) == ("worse", 4, 2)
