"""The examples for real projects, unedited, on stand-ins for what needs a GPU or the network."""

import os
import re
import shutil
from collections import Counter

import pytest
import yaml

from tests.support.project import ROOT
from tests.support.python_image import FILES, make_image

EXAMPLES = ROOT / "examples"
GROUPS = {
    *("api", "memory", "miscellaneous", "multithread", "graph", "Velocity-Bench", "Runtime"),
    *("MicroBench", "Pattern", "ScalarProduct", "USM", "VectorAddition", "Polybench", "Kmeans"),
    *("LinearRegressionCoeff", "MolecularDynamics", "llama.cpp", "alloc", "multiple"),
}


def adopt(project, example, files):
    shutil.copytree(EXAMPLES / example, project.path, dirs_exist_ok=True)
    project.commit(files)


def adapters(**costs):
    return {f"adapters/libur_adapter_{name}.so": f"{cost}\n" for name, cost in costs.items()}


def ratios(comment):
    return dict(re.findall(r"Relative perf in group (?:<code>)?([\w.-]+).*?: ([\d.]+%)", comment))


@pytest.fixture
def runner(project, tmp_path):
    """unified-runtime, and the variables of a machine that has the stand-ins."""
    adopt(project, "compute-benchmarks", adapters(level_zero=30, level_zero_v2=20))
    tools = tmp_path / "tools"
    tools.mkdir()
    for name in "git", "cmake":
        (tools / name).symlink_to(ROOT / "tests/support/compute_benchmarks.sh")
    path = f"{tools}:{os.environ['PATH']}"
    return {"PATH": path, "REAL_GIT": shutil.which("git"), "JOURNAL": str(tmp_path / "builds")}


@pytest.mark.slow
def test_compute_benchmarks_has_the_originals_groups_and_a_ratio_in_each(project, runner):
    project.commit(adapters(level_zero_v2=25))

    outcome = project.run(env=runner)

    assert outcome.report["failures"] == []
    (of_rule,) = outcome.report["warnings"]
    assert "*memory_*" in of_rule  # the stand-in for UMF prints no counter
    assert ratios(outcome.comment) == dict.fromkeys(GROUPS, "80.0%")
    assert set(outcome.verdicts.values()) == {"regressed"}
    cases = Counter(suite for suite, _ in {(r["suite"], r["name"]) for r in outcome.report["rows"]})
    assert cases == {"compute": 23, "velocity": 9, "sycl-bench": 16, "llama": 6, "umf": 4}


@pytest.mark.slow
def test_compute_benchmarks_compares_two_adapters_and_keeps_its_programs(project, runner, tmp_path):
    sides = "--base-env=ADAPTER=level_zero", "--head-env=ADAPTER=level_zero_v2"

    for _ in range(2):
        outcome = project.report("run", "--suite=llama", "--suite=umf", *sides, env=runner)

    assert ratios(outcome.comment) == dict.fromkeys(["llama.cpp", "alloc", "multiple"], "150.0%")
    builds = Counter(re.findall(r"(\w+)(?:/src)?/build$", (tmp_path / "builds").read_text(), re.M))
    assert builds == {"compute": 1, "bench": 1, "llama": 1, "umf": 1, "base": 2, "head": 2}


# Like Triton's, its compiled form is kept on disk; unlike Triton's, under the kernel's name alone.
JIT_KERNEL = """\
import os, pathlib
def softmax(shape):
    compiled = pathlib.Path(os.environ["TRITON_CACHE_DIR"], "softmax")
    if not compiled.exists():
        compiled.write_text("%d")
    return float(compiled.read_text()) if shape[1] > 1024 else 1.0
"""
GPU_LIBRARIES = {
    "torch.py": "def randn(*shape, device): return shape",
    "triton/testing.py": "def do_bench(function, return_mode): return function()",
}


@pytest.mark.slow
def test_a_slowed_triton_kernel_is_caught(project, tmp_path):
    image = make_image(tmp_path / "opt", GPU_LIBRARIES)
    adopt(project, "python-triton", FILES | {"src/kernels/__init__.py": JIT_KERNEL % 10})
    project.commit({"src/kernels/__init__.py": JIT_KERNEL % 15})

    outcome = project.run("--in-place", env=image | {"TRITON_CACHE_DIR": str(tmp_path)})

    assert (outcome.report["failures"], outcome.report["warnings"]) == ([], [])
    assert outcome.verdicts == {
        "softmax/256": "unchanged",
        "softmax/1024": "unchanged",
        "softmax/8192": "regressed",
    }


@pytest.mark.parametrize("example", ["python-triton", "compute-benchmarks", "iree-prebuilt"])
def test_an_examples_workflow_keeps_up_with_the_shipped_one(example):
    shipped = yaml.safe_load((ROOT / "workflows/benchmark.yml").read_text())
    copy = yaml.safe_load((EXAMPLES / example / ".github/workflows/benchmark.yml").read_text())
    if example == "iree-prebuilt":
        for workflow in shipped, copy:
            workflow["jobs"] = workflow["jobs"]["report"], workflow["jobs"]["plan"]["steps"]
    assert copy == shipped


def test_the_table_lists_every_example():
    listed = re.findall(r"^\| \[([\w-]+)\]", (EXAMPLES / "README.md").read_text(), re.M)
    assert sorted(listed) == sorted(path.name for path in EXAMPLES.iterdir() if path.is_dir())
