"""The shipped workflow under act."""

import json

import pytest

from tests.support import kernels
from tests.support.act import act, shipped_workflow
from tests.support.github import serve
from tests.support.github.description import github_description

PROGRAM = """
#include <benchmark/benchmark.h>

static void Chain(benchmark::State& state, int steps) {
  for (auto _ : state) {
    unsigned value = 1;
    for (int i = 0; i < steps; ++i) benchmark::DoNotOptimize(value = value * 31 + i);
  }
}
BENCHMARK_CAPTURE(Chain, steady, 1000);
BENCHMARK_CAPTURE(Chain, tiled, %d);
BENCHMARK_MAIN();
"""


@pytest.fixture
def hub(project, tmp_path):
    with serve(project, tmp_path / "github", description=github_description()) as hub:
        hub.commit_to_main(kernels.FILES | shipped_workflow(), kernels.config())
        yield hub


def measured(run):
    """Each row's verdict, from the report's artifact."""
    assert run.status == 0, run.log
    report = json.loads((run.artifacts / "benchbot-report-1/report.json").read_text())
    return {row["name"]: row["verdict"] for row in report["rows"]}


def test_a_comment_gets_one_report_that_names_the_slowed_case(hub):
    suite = {
        "build": "g++ -O2 chain.cc -lbenchmark -lpthread -o chain",
        "benchmarks": {"chain": {"run": "./chain --benchmark_min_time=0.02"}},
    }
    config = kernels.config(suites={"cpp": suite}, threshold="50%", rounds={})
    hub.commit_to_main({"chain.cc": PROGRAM % 1000}, config)
    pull = hub.open_pull({"chain.cc": PROGRAM % 10_000})

    verdicts = measured(act(hub, hub.comment(pull, "/benchmark")))
    assert [name for name in verdicts if verdicts[name] == "regressed"] == ["Chain/tiled"]
    (comment,) = hub.said(pull)
    assert any("🔴" in line and "Chain/tiled" in line for line in comment.splitlines())
    assert hub.states(pull.head) == {"benchbot/cpp": "failure", "benchbot": "failure"}
    assert {request.stage for request in hub.requests} == {"plan", "report"}
    assert len(hub.requests) <= 25
    assert f"[full report]({hub.server_url}/artifacts/report.html)" in comment


def test_a_label(hub):
    pull = hub.open_pull(kernels.SLOW_GEMM)
    assert measured(act(hub, hub.label(pull, "ci-exactly:scan"))) == {"scan_cost": "unchanged"}
    assert hub.states(pull.head) == {"benchbot/scan": "success", "benchbot": "success"}


def test_closing_cancels_what_is_queued(hub, plan):
    pull = hub.open_pull(kernels.SLOW_GEMM)
    queued = plan(hub.changed(pull))
    run = act(hub, hub.close(pull))
    assert (run.status, hub.cancelled) == (0, [queued.id]), run.log


def test_a_trailer_on_the_merge_commit(hub):
    hub.commit_to_main(config=kernels.config(checkout={"merge": True}))
    pull = hub.open_pull(kernels.SLOW_GEMM, body="ci-extra: scan\n\nThe words come after it.")
    verdicts = measured(act(hub, hub.changed(pull, "opened")))
    assert verdicts == {"gemm_cost": "regressed", "scan_cost": "unchanged"}


def test_a_dispatch_with_a_job_that_fails(hub):
    runners = {"mi300": {"gpus": 0}, "absent": {"gpus": 8}}
    hub.commit_to_main(config=kernels.config(runners=runners))
    pull = hub.open_pull(kernels.SLOW_GEMM)
    run = act(hub, hub.dispatch({"pull-request": "1", "arguments": "gemm"}))
    assert run.status == 1, run.log
    (comment,) = hub.said(pull)
    assert "gemm_cost" in comment, run.log
    assert "the job absent failed" in comment


def test_a_forks_comment(hub):
    hub.commit_to_main({".github/benchbot/comment.md.j2": "Main's template."})
    pull = hub.open_pull(kernels.SLOW_GEMM, fork=True)
    refused = act(hub, hub.comment(pull, "/benchmark gemm"))
    assert (refused.status, list(refused.artifacts.iterdir())) == (0, []), refused.log
    approval = f"/benchmark {pull.head} gemm"
    assert approval in hub.said(pull)[0]

    assert measured(act(hub, hub.comment(pull, approval))) == {"gemm_cost": "regressed"}
    assert "Main's template." in hub.said(pull)[1]
