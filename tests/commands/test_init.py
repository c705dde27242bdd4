import json
import re

import pytest
import yaml
from jsonschema import validate

from bot.assets import shipped
from bot.config import load_config
from tests.support.project import CONFIG, benchbot

WORKFLOW = ".github/workflows/benchmark.yml"
CMAKE = {
    "CMakeLists.txt": 'option(DEMO_BUILD_BENCHMARKS "" OFF)\nadd_subdirectory(perf)\n',
    "perf/CMakeLists.txt": """
        add_library(helpers helpers.cpp)
        target_link_libraries(helpers PUBLIC benchmark::benchmark)
        target_link_libraries(gemm_bench
            PRIVATE gemm benchmark::benchmark_main)
        target_link_libraries(gemm_test PRIVATE gtest benchmark_helpers)
        # target_link_libraries(old_bench benchmark)
    """,
    "third_party/benchmark/CMakeLists.txt": "target_link_libraries(theirs benchmark)",
}
PYTEST = {"pyproject.toml": "[project]\n", "tests/test_speed.py": "def test_a(x,\n benchmark): ..."}
HIP = {"src/kernel.hip": "__global__ void k() {}", "src/bench axpy.hip": "int main() {}"}


def init(project, files=None, *args):
    project.write(files)
    done = project.benchbot("init", *args)
    assert done.returncode == 0, done.stderr
    return load_config(project.path / CONFIG), done.stdout


def test_cmake_targets_that_link_google_benchmark_become_benchmarks(project):
    config, said = init(project, CMAKE | HIP)
    (suite,) = config.suites.values()
    assert {name: each.run for name, each in suite.benchmarks.items()} == {
        "gemm_bench": "build/perf/gemm_bench --benchmark_format=json"
    }
    assert "-DDEMO_BUILD_BENCHMARKS=ON" in suite.build
    assert "CMAKE_HIP_ARCHITECTURES=$BENCHBOT_GPU_ARCH" in suite.build
    assert "gemm_bench" in said


def test_pytest_benchmarks_get_an_environment_with_the_project_in_it(project):
    suite = init(project, PYTEST)[0].suites["python"]
    assert suite.python
    assert "-e ." in suite.build
    assert "tests/test_speed.py" in suite.benchmarks["pytest"].run


def test_the_extras_and_groups_for_tests_are_installed(project):
    declared = """
        [project.optional-dependencies]
        docs = ["sphinx"]
        bench = ["numpy"]
        [dependency-groups]
        lint = ["ruff"]
        test = ["attrs"]
    """
    assert init(project, PYTEST | {"pyproject.toml": declared})[0].suites["python"].build == (
        "python -m pip install --quiet 'pip>=25.1' && "
        "python -m pip install --quiet -e '.[bench]' --group=test pytest pytest-benchmark"
    )


def test_hip_programs_are_built_and_need_a_gpu_in_a_rocm_container(project):
    config, said = init(project, HIP)
    assert "hipcc -O3 './src/bench axpy.hip' -o build/bench_axpy" in config.suites["hip"].build
    assert list(config.suites["hip"].benchmarks) == ["bench_axpy"]
    assert config.runners["default"].image.startswith("docker.io/rocm/")
    assert config.runners["default"].gpus == 1
    assert "benchbot run --in-place" in said


def test_the_config_links_to_a_schema_that_accepts_it_and_its_commented_examples(project):
    init(project, CMAKE | PYTEST)
    path = project.path / CONFIG
    text = path.read_text()
    schema = json.loads((path.parent / re.search(r"\$schema=(.*)", text)[1]).read_text())
    path.write_text(re.sub(r"# (?=(rows|budgets|paths|gpus):|  - )", "", text))
    validate(yaml.safe_load(path.read_text()), schema)
    assert load_config(path).budgets


def test_the_advice_leads_to_a_first_report_with_no_container_or_gpu(project):
    project.commit({"README.md": "A project"})
    init(project)
    project.write({CONFIG: (project.path / CONFIG).read_text() + "rounds: {max: 3}\n"})
    (row,) = project.report("run", "--in-place").report["rows"]
    assert min(row["values"]) >= 0.1


def test_nothing_is_overwritten_unasked(project):
    mine = {CONFIG: "title: Mine\n", WORKFLOW: "mine"}
    config, said = init(project, mine)
    assert (config.title, (project.path / WORKFLOW).read_text()) == ("Mine", "mine")
    assert f"Kept {CONFIG}" in said
    assert (project.path / ".github/benchbot.schema.json").exists()
    assert init(project, None, "--force")[0].suites
    original = (shipped("workflows") / "benchmark.yml").read_text()
    assert (project.path / WORKFLOW).read_text() == original


def test_the_workflows_use_the_action_that_was_named_and_land_at_the_root(project):
    project.write({"src/a.c": ""})
    benchbot("init", "--action", "acme/bot@1a2b3c", cwd=project.path / "src")
    assert (project.path / WORKFLOW).exists()
    for path in project.path.glob(".github/workflows/*"):
        text = path.read_text()
        assert "uses: acme/bot@1a2b3c" in text
        assert "benchbot/benchbot" not in text


def test_the_two_main_workflows_are_copied_and_any_other_is_mentioned(project):
    said = init(project)[1]
    for path in shipped("workflows").glob("*.yml"):
        copied = (project.path / ".github/workflows" / path.name).exists()
        assert copied == (path.name in ("benchmark.yml", "postsubmit.yml"))
        assert path.name in said


@pytest.mark.parametrize("action", ["acme/bot", "acme@v1", "acme/bot@v1\nrun: x"])
def test_a_bad_action_is_refused_before_anything_is_written(project, action):
    done = project.benchbot("init", "--action", action)
    assert (done.returncode, "OWNER/REPO@REF" in done.stderr) == (2, True)
    assert not (project.path / ".github").exists()
