"""A bisection, asked for by dispatch."""

import pytest

from tests.support.kernels import SLOW_GEMM
from tests.support.stages import WorkflowRun


@pytest.fixture
def commits(hub):
    """The third is guilty."""
    return [hub.commit_to_main(files) for files in (None, None, SLOW_GEMM, None)]


@pytest.fixture
def dispatch(hub, commits):
    inputs = {"good": commits[0][:8], "bad": " main", "row": "gemm_*", "time": "10m", "suite": ""}
    return lambda **changed: hub.dispatch(inputs | changed)


@pytest.mark.slow
def test_the_summary_names_the_commit_and_nothing_is_written(hub, plan, commits, dispatch):
    step = plan(dispatch()).finish()
    assert (step.status, step.outputs["regressed"]) == (0, "1")
    assert f"**The guilty commit is** `{commits[2]}`" in step.summary
    assert {request.method for request in hub.requests} == {"GET"}
    assert hub.git("branch", "--format=%(refname:short)") == "main"


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({"row": "scan_cost"}, "no slowdown"),
        ({"time": "0.001s"}, "The time ran out"),
        ({"row": "nothing"}, "no row matches"),
    ],
)
def test_other_endings(hub, dispatch, inputs, words):
    step = WorkflowRun(hub, dispatch(**inputs)).step("all")
    assert (step.status > 0, words in step.summary) == (True, True), step.summary


def test_bad_inputs_are_refused_before_a_gpu_is_taken(hub, commits, dispatch):
    fork = hub.open_pull(fork=True)
    for inputs, words in [
        ({"good": "v9"}, "'v9' names no commit"),
        ({"good": "main", "bad": commits[0]}, "must come before"),
        ({"bad": fork.head}, "is not on main"),
        ({"row": " "}, "needs the input `row`"),
        ({"time": "soon"}, "not a duration"),
        ({"runner": "mi30"}, "no runner 'mi30'"),
    ]:
        step = WorkflowRun(hub, dispatch(**inputs)).step("plan")
        assert (step.status, words in step.log) == (2, True), step.log
