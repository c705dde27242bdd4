"""The IREE example's workflow, unedited, under act: an earlier job's wheels reach their sides."""

import json

import pytest
import yaml

from tests.support.act import act
from tests.support.github import REPOSITORY, serve
from tests.support.project import CONFIG, ROOT
from tests.support.sysfs import FakeMachine

EXAMPLE = ROOT / "examples/iree-prebuilt"
WORKFLOW = ".github/workflows/benchmark.yml"

# The time that its tools report is the sum of three files, as they were when the wheel was built.
BUILD_SCRIPT = '''\
#!/usr/bin/env python3
import os, pathlib, zipfile

parts = "compiler/cost", "runtime/cost", "third_party/llvm/cost"
cost = sum(int(pathlib.Path(part).read_text()) for part in parts)
TOOLS = """
import json, pathlib, sys
def compile():
    pathlib.Path("model.vmfb").write_text("x" * 1000)
    counts = {"stream-aggregate": {"execution": {"dispatch-count": 2}}}
    pathlib.Path("statistics.json").write_text(json.dumps(counts))
def benchmark():
    if not pathlib.Path("flaked").exists():
        pathlib.Path("flaked").touch()
        sys.exit("hipErrorLaunchFailure")
    row = {"name": "BM_main", "iterations": 9, "real_time": %d, "cpu_time": 1, "time_unit": "ms"}
    print(json.dumps({"context": {}, "benchmarks": [row]}))
"""
SCRIPTS = "iree-compile = iree_tools:compile\\niree-benchmark-module = iree_tools:benchmark"
os.makedirs(os.environ["output_dir"])
with zipfile.ZipFile(os.environ["output_dir"] + "/iree_tools-1-py3-none-any.whl", "w") as wheel:
    info = "iree_tools-1.dist-info/"
    wheel.writestr("iree_tools/__init__.py", TOOLS % cost)
    wheel.writestr(info + "METADATA", "Metadata-Version: 2.1\\nName: iree_tools\\nVersion: 1")
    wheel.writestr(info + "WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
    wheel.writestr(info + "entry_points.txt", "[console_scripts]\\n" + SCRIPTS)
    wheel.writestr(info + "RECORD", "")
'''


@pytest.fixture
def hub(project, tmp_path):
    FakeMachine("MI300X")
    with serve(project, tmp_path / "github") as hub:
        # The submodule's one commit is the repository's own first, since the hub serves only that.
        llvm = hub.commit_to_main({"cost": "100"})
        hub.push("main:refs/heads/llvm")
        (project.path / "third_party/llvm").mkdir(parents=True)
        project.git("update-index", "--add", "--cacheinfo", f"160000,{llvm},third_party/llvm")
        url = f"{hub.server_url}/{REPOSITORY}.git"
        files = {
            ".gitmodules": f'[submodule "llvm"]\npath = third_party/llvm\nurl = {url}\n',
            WORKFLOW: (EXAMPLE / WORKFLOW).read_text(),
            "build_tools/pkgci/build_linux_packages.sh": BUILD_SCRIPT,
            "compiler/cost": "10",
            "runtime/cost": "1",
        }
        config = yaml.safe_load((EXAMPLE / CONFIG).read_text())
        del config["runners"]["mi300"]["image"]
        hub.commit_to_main(files, config)
        yield hub


def test_the_merge_commit_and_its_first_parent_are_built_and_measured(hub):
    pull = hub.open_pull({"compiler/cost": "50"})
    hub.commit_to_main({"runtime/cost": "2"})
    hub.remake_merge(pull)

    run = act(hub, hub.comment(pull, "/benchmark"), labels=("self-hosted", "gfx942"))

    assert run.status == 0, run.log
    report = json.loads((run.artifacts / "benchbot-report-1/report.json").read_text())
    assert (report["failures"], report["warnings"]) == ([], []), run.log
    (timed,) = (row for row in report["rows"] if row["suite"] == "models")
    assert (timed["values"], timed["verdict"]) == (pytest.approx([0.112, 0.152]), "regressed")
    assert [check["passed"] for check in report["budgets"]] == [True, True]
    assert "retr" in hub.said(pull)[0]
    assert hub.states(pull.head) == {
        "benchbot/models": "failure",
        "benchbot/compilation": "success",
        "benchbot": "failure",
    }
