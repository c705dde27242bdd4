"""A suite is built once, whatever its matrices say."""

import json

import pytest

from bot.config import parse_config
from bot.errors import BotError


def suite_with(build, **env):
    benchmarks = {"b": {"run": "./bench", "matrix": {"T": ["f16", "f32"]}}}
    suites = {"s": {"build": build, "env": env, "benchmarks": benchmarks}}
    return parse_config(json.dumps({"suites": suites}).encode(), "c.yml", None).suites["s"]


@pytest.mark.parametrize("build", ["make TYPE=$T", 'make T="$T"', "make T=${T:-f32}"])
def test_a_build_cannot_use_the_matrix(build):
    with pytest.raises(BotError, match="does not get the matrix's T"):
        suite_with(build)


@pytest.mark.parametrize(
    ("build", "env"),
    [
        ("for T in f16 f32; do make $T; done", {}),
        ("T=all; make $T", {}),
        ("make $TARGET", {}),
        ("make $T", {"T": "all"}),
    ],
)
def test_a_build_can_have_a_variable_of_that_name(build, env):
    assert suite_with(build, **env).build == build
