"""Suites of many programs on a pull request: shards, `paths`, `include` and `--benchmark`."""

import pytest
import yaml

from bot.action.artifacts import collect
from bot.action.plan import Plan
from bot.github.workflow import Workflow
from tests.support import kernels
from tests.support.kernels import SLOW_GEMM

FOUND = {"run": "cat $FILE", "matrix": {"FILE": {"files": "src/*/cost.json"}}}


def benchmarks_of(run):
    return sorted({row["benchmark"] for row in run.report_json["rows"]})


@pytest.fixture
def sharded(hub):
    benchmarks = {"all": FOUND, "one": {"run": "cat src/gemm/cost.json"}}
    suites = {"prim": {"shards": 2, "benchmarks": benchmarks}}
    hub.commit_to_main(kernels.cost("sort", 100), kernels.config(suites=suites))


@pytest.mark.slow
def test_shards_deal_out_the_programs_and_the_allowance(hub, plan, sharded):
    pull = hub.open_pull(SLOW_GEMM | kernels.cost("new", 1) | {"src/sort/cost.json": None})
    run = plan(hub.comment(pull, "/benchmark"))
    run.finish()

    assert run.report_json["failures"] == []
    rows = [row for row in run.report_json["rows"] if row["benchmark"] == "all"]
    assert sorted((row["name"].split("_")[0], row["verdict"]) for row in rows) == [
        ("gemm", "regressed"),
        ("new", "new"),
        ("scan", "unchanged"),
        ("sort", "missing"),
    ]
    workflow = Workflow.from_environment(run.environment())
    results = collect(workflow, Plan.unpack(run.planned.outputs["plan"])).measurements
    assert [len(each.head.benchmarks) for each in results] == [2, 3]
    shares = [each.share_of(b.target) for each in results for b in each.head.benchmarks]
    assert sum(shares) == pytest.approx(1)


@pytest.mark.slow
def test_shards_that_find_different_programs_fail(hub, plan, tmp_path):
    build = f"[ ! -e {tmp_path}/second ] || rm src/gemm/cost.json"
    suites = {"prim": {"shards": 2, "build": build, "benchmarks": {"all": FOUND}}}
    hub.commit_to_main(config=kernels.config(suites=suites))
    pull = hub.open_pull({"change": ""})
    run = plan(hub.comment(pull, "/benchmark"))
    run.run_job(run.matrix[0])
    (tmp_path / "second").touch()
    run.run_job(run.matrix[1])
    run.report()

    assert "found different files" in run.report_json["failures"][0]["reason"]
    assert hub.states(pull.head)["benchbot"] == "failure"


@pytest.mark.slow
def test_a_command_for_one_program_turns_the_status_red_but_not_green(hub, plan, sharded):
    pull = hub.open_pull(SLOW_GEMM)
    run = plan(hub.comment(pull, "/benchmark --benchmark '*scan*'"))
    run.finish()
    assert [row["name"] for row in run.report_json["rows"]] == [
        "scan_cost [FILE=src/scan/cost.json]"
    ]
    assert "benchbot/prim" not in hub.states(pull.head)

    plan(hub.comment(pull, "/benchmark --benchmark one")).finish()
    assert hub.states(pull.head)["benchbot"] == "failure"


def included(**more):
    benchmarks = {
        name: {"run": f"cat src/{name}/cost.json", "paths": [f"src/{name}/**"], **more}
        for name in ("gemm", "scan")
    }
    settings = {
        "suites": {"prim": {"paths": ["src/**"], "benchmarks": benchmarks}},
        "budgets": [{"benchmark": "scan", "max": "1 kB"}],
    }
    return {"projects/prim/benchbot.yml": yaml.safe_dump(settings)}


@pytest.mark.parametrize(
    ("change", "measured"),
    [
        (kernels.cost("gemm", 101), ["gemm"]),
        (kernels.cost("gemm", 101) | {"src/common.h": ""}, ["gemm", "scan"]),
        (kernels.cost("gemm", 101) | included(retries=1), ["gemm", "scan"]),
    ],
)
def test_only_the_touched_benchmarks_are_owed(hub, plan, change, measured):
    hub.commit_to_main(included(), kernels.config(suites={}, include="projects/*/benchbot.yml"))
    pull = hub.open_pull(change)
    run = plan(hub.changed(pull))
    assert hub.states(pull.head)["benchbot"] == "pending"
    run.finish()

    assert benchmarks_of(run) == measured
    assert hub.states(pull.head)["benchbot"] == "success"


def test_a_push_replaces_the_run_of_the_last_whatever_each_touches(hub, plan):
    hub.commit_to_main(included(), kernels.config(suites={}, include="projects/*/benchbot.yml"))
    pull = hub.open_pull(SLOW_GEMM)
    first = plan(hub.changed(pull)).matrix
    hub.push_to(pull, kernels.cost("gemm", 100) | kernels.cost("scan", 101))

    assert plan(hub.changed(pull)).matrix[0]["job"] == first[0]["job"]
