"""From `benchbot init` to a comment, under act, with nothing edited but the config."""

import json

import yaml

from tests.support import kernels
from tests.support.act import act
from tests.support.github import serve
from tests.support.github.description import github_description
from tests.support.project import CONFIG


def test_a_new_repository_gets_one_comment_from_two_runners_and_two_shards(project, tmp_path):
    with serve(project, tmp_path / "github", description=github_description()) as hub:
        hub.commit_to_main(kernels.FILES)
        assert project.benchbot("init").returncode == 0
        config = yaml.safe_load((project.path / CONFIG).read_text())
        config["runners"] = kernels.TWO_RUNNERS
        config["suites"]["main"] = {
            "shards": 2,
            "benchmarks": {name: {"run": f"cat src/{name}/cost.json"} for name in ("gemm", "scan")},
        }
        hub.commit_to_main(config=config)
        pull = hub.open_pull(kernels.SLOW_GEMM)
        run = act(hub, hub.comment(pull, "/benchmark"))

    assert run.status == 0, run.log
    assert len(list(run.artifacts.glob("benchbot-results-*"))) == 4
    report = json.loads((run.artifacts / "benchbot-report-1/report.json").read_text())
    assert sorted((row["runner"], row["name"], row["verdict"]) for row in report["rows"]) == [
        ("mi250", "gemm_cost", "regressed"),
        ("mi250", "scan_cost", "unchanged"),
        ("mi300", "gemm_cost", "regressed"),
        ("mi300", "scan_cost", "unchanged"),
    ]
    (comment,) = hub.said(pull)
    red = [line for line in comment.splitlines() if "🔴" in line and "gemm_cost" in line]
    assert all(any(runner in line for line in red) for runner in kernels.TWO_RUNNERS), comment
    assert hub.states(pull.head) == {"benchbot/main": "failure", "benchbot": "failure"}
