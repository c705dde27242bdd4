import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.kernels.names import short_names, spelling_key, within

LONG = "void lib::detail::scan<lib::config<256u, {}, lib::load_method::transpose>, {}, lib::plus<void>, lib::lookback_state<double, true>>(int*)"  # noqa: E501


@pytest.mark.parametrize(
    "expected",
    [
        {"void ns::sgemm_tile<128, 64>(float const*, int)": "sgemm_tile<128, 64>", "mm": "mm"},
        {"void (anonymous namespace)::k<std::pair<int, int>>(void (*)(int))": "k<pair<int, int>>"},
        {LONG.format(8, "float"): "scan<config<…>, float, plus<…>, lookback_state<…>>"},
        {
            LONG.format(8, "float"): "scan<config<…, 8, …>, float, …>",
            LONG.format(16, "float"): "scan<config<…, 16, …>, float, …>",
            LONG.format(16, "int"): "scan<config<…, 16, …>, int, …>",
        },
        {"a::k(int)": "a::k", "b::k(int)": "b::k"},
        {"k(int, lib::half*)": "k(…, half*)", "k(int, float*)": "k(…, float*)"},
    ],
)
def test_short_names(expected):
    assert short_names(expected) == expected


@given(st.sets(st.lists(st.sampled_from([*"<>(), k:", "x" * 30]), max_size=30).map("".join)))
def test_different_names_stay_different(names):
    assert len(set(short_names(names).values())) == len(names)


@pytest.mark.parametrize("limit", range(20, 140, 7))
def test_a_long_name_loses_whole_arguments(limit):
    short = within(name := LONG.format(8, "float").removeprefix("void "), limit)
    assert len(short) <= limit
    assert [short.count(each) for each in "<("] == [short.count(each) for each in ">)"]
    assert set(re.findall(r"[\w:]+", short)) <= set(re.findall(r"[\w:]+", name))


def test_the_profilers_spelling_of_a_name():
    ours = "void k<A<B<int>>, main::'lambda0'(int)>(rocprim::ROCPRIM_400_NS::t)"
    theirs = "void k<A<B<int> >, main::{lambda(int)#2}>(rocprim::ROCPRIM_400_NS::t) [clone .kd]"
    assert spelling_key(ours) == spelling_key(theirs)
    assert spelling_key(ours) != spelling_key(theirs.replace("#2", "#1"))
