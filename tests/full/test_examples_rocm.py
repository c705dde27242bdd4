"""The ROCm examples, with the real compilers and a stand-in for the GPU's sysfs entries."""

import shutil
from importlib.metadata import version

import pytest
import yaml

from tests.support.project import CONFIG, ROOT
from tests.support.sysfs import FakeMachine


def adopt(project, example):
    shutil.copytree(ROOT / "examples" / example, project.path, dirs_exist_ok=True)
    config = yaml.safe_load((project.path / CONFIG).read_text())
    for runner in config["runners"].values():
        del runner["image"]
    project.commit(config=config)


def test_the_hip_kernels_build_and_a_launch_without_a_gpu_is_a_failure(project):
    FakeMachine("MI210")
    adopt(project, "hip-kernels")
    project.commit()
    # No device is visible, so that the test means the same on a machine that has one.
    hidden = [f"--{side}-env=ROCR_VISIBLE_DEVICES=-1" for side in ("base", "head")]
    outcome = project.run(*hidden)
    assert outcome.status == 1
    assert outcome.verdicts["build/libkernels.so"] == "unchanged"
    failed = {each["name"] for each in outcome.report["failures"] if "hip" in each["reason"]}
    assert {"saxpy/1048576/manual_time", "transpose/8192/manual_time"} <= failed


@pytest.mark.parametrize(("runner", "model"), [("mi250", "MI250"), ("mi300", "MI300X")])
def test_iree_is_held_to_each_chips_budgets(project, runner, model):
    FakeMachine(model)
    adopt(project, "iree-budgets")
    pins = [f"{name}=={version(name)}\n" for name in ("iree-base-compiler", "iree-base-runtime")]
    project.commit({"requirements.txt": "".join(pins)})
    arguments = "--runner", runner, "--head-env", "DEVICE=local-sync"

    first = project.run(*arguments)
    assert first.report["failures"] == []
    assert sorted(b["metric"] for b in first.report["budgets"]) == ["dispatches", "size", "time"]

    saved = first.folder / "runs/head.json"
    assert project.benchbot("check", saved, "--update", "--headroom", "1%").returncode == 0
    third_layer = (
        "%z = linalg.matmul ins(%y, %w1 : !matrix, !matrix) outs(%zeros : !matrix) -> !matrix\n"
        "%out = math.tanh %z : !matrix\n"
        "return %out"
    )
    source = (project.path / "model.mlir").read_text()
    project.commit({"model.mlir": source.replace("return %y", third_layer)})
    second = project.run(*arguments)
    assert second.status == 1
    broken = {each["metric"] for each in second.report["budgets"] if not each["passed"]}
    assert broken >= {"dispatches", "size"}
