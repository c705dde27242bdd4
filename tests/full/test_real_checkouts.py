"""Checkouts and environments that need more than git: Git LFS, and setuptools from the index."""

import pytest

from tests.support.project import Project
from tests.support.standins import config, print_time

PYPROJECT = """\
[build-system]
requires = ["setuptools"]
build-backend = "setuptools.build_meta"

[project]
name = "kernels"
version = "1"

[tool.setuptools]
packages = ["kernels"]
"""
BENCH = """\
import kernels

def test_reduce(benchmark):
    benchmark.pedantic(kernels.reduce, rounds=5)
"""
KERNEL = "import time\n\ndef reduce():\n    time.sleep({})\n"


def test_lfs_files_arrive_from_the_remote(project, tmp_path):
    project.git("lfs", "install", "--local")
    project.git("lfs", "track", "weights")
    settings = config({"b": print_time("k", "$(cat weights)")}, checkout={"lfs": True})
    project.commit({"weights": "10"}, settings)
    project.commit({"weights": "15"})
    clone = Project(tmp_path / "clone")
    project.git("clone", "--quiet", project.path.as_uri(), clone.path)
    assert (clone.path / "weights").read_text().startswith("version ")

    assert clone.run().rows["k"]["values"] == pytest.approx([0.010, 0.015])


def test_an_editable_setuptools_package_under_the_machines_pytest(project):
    benchmark = {
        "run": "pytest -q benchmarks --benchmark-json=out.json",
        "results": "out.json",
        "rounds": {"warmup": 0, "max": 12},
    }
    suite = {"python": True, "build": "pip install --editable ."}
    files = {"pyproject.toml": PYPROJECT, "benchmarks/test_k.py": BENCH}
    project.commit(
        {**files, "kernels/__init__.py": KERNEL.format(0.01)}, config({"b": benchmark}, suite)
    )
    project.commit({"kernels/__init__.py": KERNEL.format(0.04)})

    outcome = project.run()

    assert list(outcome.verdicts.values()) == ["regressed"]
    assert outcome.report["warnings"] == []
