"""What counts as an event in a kernel's instructions. tests/full has real compilers' output."""

import pytest

from bot.kernels.events import events_between
from bot.kernels.listing import Listing, Operation, diff_excerpt
from bot.kernels.loops import Jump, loop_depths


def op(kind, line=None, times=1, width=0, depth=None):
    return Operation(kind, width, depth, line and "k.hip", line, times)


def load(width, line=None, times=1):
    return op("load", line, times, width)


def barrier(line, times=1, depth=1):
    return op("barriers", line, times, depth=depth)


@pytest.mark.parametrize(
    ("base", "head", "expected"),
    [
        (
            [load(16, 3), load(2, 4)],
            [load(2, 13, 8), load(2, 14)],
            [("narrower-access", 16, 2, 13)],
        ),
        ([load(4, 3, 4)], [load(16, 3), load(4, 3)], [("wider-access", 4, 16, 3)]),
        (
            [load(4, 2), load(16, 3)],
            [load(4, 2), *(load(4, line) for line in range(3, 7))],
            [("narrower-access", 16, 4, 3)],
        ),
        # One line takes the width that another had, as when a Triton matmul loses an alignment.
        (
            [load(16, 7, 3), load(8, 8, 3)],
            [load(8, 7, 2), load(2, 8, 4)],
            [("narrower-access", 16, 8, 7), ("narrower-access", 8, 2, 8)],
        ),
        ([load(16, times=2)], [load(16), load(2, times=8)], [("narrower-access", 16, 2, None)]),
        ([], [op("fp64", 9, 3), op("fp64", 2)], [("fp64", 0, 4, 9)]),
        ([op("atomics", 5, 16)], [], [("atomics", 16, 0, 5)]),
        ([barrier(3)], [barrier(3), barrier(6, 4)], [("barriers", 1, 5, 6)]),
        ([barrier(3), barrier(8)], [barrier(3), barrier(6, depth=2)], [("barriers", 2, 2, 6)]),
        # It moves into a loop, while another loop as deep had a barrier already.
        ([barrier(3), barrier(8, depth=0)], [barrier(3), barrier(7)], [("barriers", 2, 2, 7)]),
        ([barrier(None), barrier(None, depth=0)], [barrier(None, 2)], [("barriers", 2, 2, None)]),
        # It moves out of a loop, or a peeled copy goes back into its loop.
        ([barrier(3), barrier(7)], [barrier(3), barrier(8, depth=0)], []),
        ([barrier(3), barrier(3, depth=0)], [barrier(3, 2)], []),
        # Unrolling, lines that move or change places, and an access that is only added or deleted.
        ([barrier(3), load(4, 2, 4)], [barrier(3, 4), load(4, 2, 16)], []),
        ([barrier(3, 4, depth=1), load(4, 2, 16)], [barrier(3, depth=2), load(4, 2, 4)], []),
        ([op("fp64", 2, 3), op("matrix", 3, 8)], [op("fp64", 7, 30), op("matrix", 9, 4)], []),
        ([load(16, 3), load(4, 4)], [load(4, 3), load(16, 4)], []),
        ([load(16, 3), load(16, 4), load(8, 5)], [load(16, 3), load(4, 9)], []),
        ([load(16, 3), load(4, 4)], [load(16), load(4)], []),
        ([load(16, 3), load(8, 4)], [load(8, 3), load(4, 9)], []),
    ],
)
def test_events(base, head, expected):
    events = events_between(Listing(base), Listing(head))
    assert [(each.kind, each.base, each.head, each.line) for each in events] == expected


def test_many_narrower_lines_leave_room_for_other_kinds():
    base, head = ([load(width, line) for line in range(1, 40)] for width in (16, 4))
    events = events_between(Listing(base), Listing([*head, op("calls")]))
    assert [each.kind for each in events[:2]] == ["narrower-access", "calls"]


def test_a_jump_back_from_a_rare_block_is_no_loop():
    inner, outer = Jump(40, 20, is_conditional=True), Jump(60, 10, is_conditional=True)
    rare = Jump(4, 100, is_conditional=True), Jump(100, None), Jump(120, 4)
    assert loop_depths(0, [inner, outer, *rare], [8, 12, 24, 44, 64, 104]) == [0, 1, 2, 1, 0, 0]


def test_the_excerpt_of_a_long_diff_shows_no_change_that_its_end_made():
    lines = [f"v_mov_b32 v{number}" for number in range(9000)]
    edited = [*lines[:5000], "s_barrier", *lines[5000:]]
    excerpt = diff_excerpt(*(Listing([], "\n".join(each)) for each in (lines, edited)))
    assert [line for line in excerpt.split("\n") if line[0] not in " @"] == ["+s_barrier", "…"]
