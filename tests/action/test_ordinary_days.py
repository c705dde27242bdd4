"""What was fine on its pull request is fine on main, alone or in a batch."""

import json

import pytest

from tests.support.kernels import config, cost, suite

pytestmark = pytest.mark.slow


def rows(*names, path="src/gemm/cost.json", unit="B"):
    return {path: json.dumps([{"name": n, "unit": unit, "value": 9, "exact": True} for n in names])}


def with_gemm(**benchmarks):
    runs = {name: {"run": run} for name, run in benchmarks.items()}
    return config(suites={"gemm": suite("gemm", benchmarks=runs), "scan": suite("scan")})


@pytest.fixture
def push(hub, plan):
    """Main has a stored run. Runs the workflow for its tip, and returns the status."""
    plan(hub.pushed()).finish()

    def push(event=hub.pushed):
        run = plan(event())
        run.finish()
        status = hub.statuses(run.event.sha)["benchbot"]
        return "green" if status["state"] == "success" else status["description"]

    return push


@pytest.fixture
def land(hub, plan):
    def land(files=None, settings=None, *, accepted=False):
        pull = hub.open_pull(files, settings)
        if (run := plan(hub.changed(pull))).started:
            run.finish()
        if accepted:
            assert hub.states(pull.head)["benchbot"] == "failure"
            plan(hub.comment(pull, "/benchmark accept it is meant"))
        assert hub.states(pull.head)["benchbot"] == "success"
        hub.merge(pull)
        return pull

    return land


@pytest.mark.parametrize(
    "change",
    [
        (rows("renamed"), None),
        (rows("gemm_cost", unit="ms"), None),
        (None, with_gemm(renamed="cat src/gemm/cost.json")),
        (None, config(suites={"scan": suite("scan")})),
    ],
    ids=["row", "unit", "benchmark", "suite"],
)
def test_an_accepted_loss_in_a_batch(hub, push, land, change):
    land(*change, accepted=True)
    hub.commit_to_main({"README.md": "More."})
    assert (push(), hub.issues) == ("green", [])


def test_a_new_workload_whose_rows_have_other_names(hub, push, land):
    land(None, with_gemm(cost="sed s/gemm_cost/gemm_4096/ src/gemm/cost.json"))
    assert (push(), push(hub.scheduled)) == ("green", "green")


def test_a_slowdown_beside_a_new_workload_is_told(hub, push, land):
    land(None, with_gemm(cost="sed s/gemm_cost/gemm_4096/ src/gemm/cost.json"))
    hub.commit_to_main(cost("gemm", 150))
    assert (push().startswith("gemm: Regression"), len(hub.issues)) == (True, 1)


def test_a_new_benchmark(push, land):
    new = rows("more", path="src/gemm/more.json")
    land(new, with_gemm(cost="cat src/gemm/cost.json", more="cat src/gemm/more.json"))
    assert push() == "green"


@pytest.mark.parametrize("last", [False, True])
def test_an_accepted_regression_does_not_cover_a_row_that_another_commit_lost(
    hub, plan, land, last
):
    benchmarks = {"cost": "cat src/gemm/cost.json", "more": "cat src/gemm/more.json"}
    hub.commit_to_main(rows("a", "b", path="src/gemm/more.json"), with_gemm(**benchmarks))
    plan(hub.pushed()).finish()
    steps = [
        lambda: land(cost("gemm", 150), accepted=True),
        lambda: hub.commit_to_main(rows("a", path="src/gemm/more.json")),
    ]
    for step in reversed(steps) if last else steps:
        step()
    assert plan(hub.pushed()).finish().outputs["passed"] == "false"


@pytest.mark.parametrize("accepted", [True, False])
def test_each_lost_row_needs_an_acceptance_of_its_own(hub, plan, land, accepted):
    hub.commit_to_main(rows("a", "b", "c"))
    plan(hub.pushed()).finish()
    land(rows("a", "b"), accepted=True)
    if accepted:
        land(rows("a"), accepted=True)
    else:
        hub.commit_to_main(rows("a"))
    assert plan(hub.pushed()).finish().outputs["passed"] == str(accepted).lower()


def test_an_accepted_loss_of_many_rows_takes_few_statuses(hub, plan, land):
    hub.commit_to_main(rows(*(f"size-{n}" for n in range(2000))))
    plan(hub.pushed()).finish()
    pull = land(rows("size-0"), accepted=True)
    assert sum(status["sha"] == pull.head for status in hub.status_log) < 10
    assert plan(hub.pushed()).finish().outputs["passed"] == "true"
