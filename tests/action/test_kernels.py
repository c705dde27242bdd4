"""Kernels and traces on GitHub: the check with no GPU, what the report believes, and postsubmit."""

import json

import pytest

from tests.support.spills import BUILD, WHY, check, config, files, library_text, suite
from tests.support.traces import install_rocprofv3

MI300 = {"labels": ["self-hosted", "gfx942"], "gpus": 8}


@pytest.fixture(autouse=True)
def _rocprofv3(tmp_path, monkeypatch):
    install_rocprofv3(tmp_path / "bin", monkeypatch)


@pytest.mark.parametrize(
    ("runners", "named", "labels"),
    [
        (None, [], ["ubuntu-latest"]),
        ({"mi300": MI300, "mi250": MI300}, [], ["ubuntu-latest"]),
        ({"mi300": MI300, "cpu": {"labels": "builder", "gpus": 0}}, [], ["builder"]),
        ({"mi300": MI300}, ["mi300"], MI300["labels"]),
    ],
)
def test_a_suite_without_benchmarks_needs_no_gpu(hub, plan, runners, named, labels):
    hub.commit_to_main(files(), config({"runners": runners}, spills=check(runners=named)))
    pull = hub.open_pull(files(40))
    run = plan(hub.comment(pull, "/benchmark"))
    assert [each["runs-on"] for each in run.matrix] == [labels]
    run.finish()
    assert hub.states(pull.head) == {"benchbot/spills": "failure", "benchbot": "failure"}
    assert "**Why.** `tile<float>` now spills 40 registers." in hub.said(pull)[0]


def test_a_worse_kernel_can_be_accepted(hub, plan):
    hub.commit_to_main(files(), config(spills=check()))
    pull = hub.open_pull(files(40))
    plan(hub.comment(pull, "/benchmark")).finish()
    plan(hub.comment(pull, "/benchmark accept it is quicker all the same"))
    assert hub.states(pull.head)["benchbot"] == "success"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "old", "new"),
    [
        (check, ["build/a.so"], ["build/a.so", "build/k.so"]),
        (check, ["build/a.so"], True),
        (suite, False, ["build/k.so"]),
    ],
)
def test_an_older_branch_owes_the_kernels_that_main_has_since_added(hub, plan, kind, old, new):
    def watching(kernels):
        fields = {"build": f"{BUILD} && base64 -d a.txt > build/a.so", "fail-on": ["kernel"]}
        return config(spills=kind(kernels=kernels, paths=["*.txt"], **fields))

    hub.commit_to_main(files() | {"a.txt": library_text(symbol="_Z1aPf")}, watching(old))
    pull = hub.open_pull({"library.txt": library_text(40)})
    plan(hub.changed(pull)).finish()
    assert hub.states(pull.head)["benchbot"] == "success"
    hub.commit_to_main(None, watching(new))
    plan(hub.label(pull, "any")).finish()
    assert hub.states(pull.head)["benchbot"] == "failure"
    assert "now spills 40 registers" in hub.said(pull)[0]


def test_the_check_has_a_job_of_its_own_and_none_on_main(hub, plan):
    hub.commit_to_main(files(), config(gemm=suite(), spills=check()))
    run = plan(hub.comment(hub.open_pull(files(40)), "/benchmark"))
    assert [each["runs-on"] for each in run.matrix] == [["self-hosted"], ["ubuntu-latest"]]
    assert plan(hub.pushed()).selected == ["gemm"]


@pytest.mark.slow
def test_traces_are_in_the_jobs_artifact(hub, plan):
    hub.commit_to_main(files(), config(gemm=suite()))
    pull = hub.open_pull(files(40))
    run = plan(hub.comment(pull, "/benchmark"))
    run.finish()
    assert f"**Why.** {WHY}" in hub.said(pull)[0]
    traces = run.results[0].parent.glob("artifacts/*/gemm.b/rocprofv3/*.json.gz")
    assert sorted(each.parents[2].name for each in traces) == ["base", "head"]


FORGERIES = [
    lambda result: result["kernels"][0].update(suite="other"),
    lambda result: result["kernels"][0].update(runner="other"),
    lambda result: result["kernels"].append(result["kernels"][0]),
    lambda result: result["kernels"][0]["diff"]["changes"][0]["head"].update(vgpr_spills=-1),
    lambda result: result["kernels"][0]["diff"]["changes"][0].update(base=None, head=None),
    lambda result: result["kernels"][0]["diff"]["changes"][0]["head"].update(name="x" * 10**5),
    lambda result: result["profiles"][0].update(benchmark="other"),
    lambda result: result["profiles"][0]["kernels"][0]["head"].update(time=1e300),
]


@pytest.mark.slow
def test_the_report_checks_the_kernels_that_it_is_handed(hub, plan):
    hub.commit_to_main(files(), config(gemm=suite()))
    run = plan(hub.comment(hub.open_pull(files(40)), "/benchmark")).measure()
    (path,) = run.results
    honest = path.read_text()
    for forge in FORGERIES:
        forge(result := json.loads(honest))
        path.write_text(json.dumps(result))
        run.report()
        assert "gave a result" in run.report_json["failures"][0]["reason"]
        assert run.report_json["kernels"] == []


def test_a_check_that_hands_over_no_kernels_does_not_pass(hub, plan):
    hub.commit_to_main(files(), config(spills=check()))
    pull = hub.open_pull(files(40))
    run = plan(hub.comment(pull, "/benchmark")).measure()
    (path,) = run.results
    path.write_text(json.dumps(json.loads(path.read_text()) | {"kernels": []}))
    run.report()
    assert hub.states(pull.head)["benchbot"] == "failure"
