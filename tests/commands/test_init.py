import json
import re

import pytest
import yaml
from jsonschema import validate

from bot.action_source import PLACEHOLDER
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
    assert " pytest tests --benchmark-only" in suite.benchmarks["pytest"].run


def test_a_test_that_gets_the_fixture_through_another_is_found(project):
    files = {
        "conftest.py": "@pytest.fixture\ndef synced(benchmark): ...\n"
        "@fixture(\n  name='timed',\n)\ndef make_timer(synced): ...\n"
        "@pytest.fixture()\ndef data(tmp_path): ...\ndef helper(benchmark): ...",
        "gemm/test_a.py": "def test_a(synced): ...",
        "scan/test_b.py": "def test_b(data, timed): ...",
        "unit/test_c.py": "def test_c(data, helper): ...",
    }
    run = init(project, files)[0].suites["python"].benchmarks["pytest"].run
    assert " pytest gemm scan --benchmark-only" in run


def test_pytest_gets_the_folders_and_is_told_of_files_that_it_would_pass_over(project):
    names = "perf/bench_a.py", "perf/deep/b_perf.py", "tests/unit/test_c.py"
    suite = init(project, dict.fromkeys(names, "def test_a(benchmark): ..."))[0].suites["python"]
    patterns = "python_files=test_*.py *_test.py *perf.py bench*.py"
    assert f" pytest perf tests/unit -o '{patterns}' --" in suite.benchmarks["pytest"].run


@pytest.mark.parametrize(
    ("file", "settings"),
    [
        ("perf/pytest.ini", "[pytest]\npython_functions =\n  test\n  bench_*"),
        ("setup.cfg", "[tool:pytest]\npython_functions = test bench_*"),
        ("pyproject.toml", "[tool.pytest.ini_options]\npython_functions = ['test', 'bench_*']"),
    ],
)
def test_every_function_that_pytest_would_hand_the_fixture_is_found(project, file, settings):
    files = {
        file: settings,
        "perf/test_a.py": "def bench_a(benchmark): ...",
        "tests/test_b.py": "def test_b(\n x: Annotated[int, Size(3)],\n benchmark\n) -> None: ...",
        "other/test_c.py": "def helper(benchmark): ...\ndef test_c(x=f()): benchmark(x)",
    }
    run = init(project, files)[0].suites["python"].benchmarks["pytest"].run
    assert " pytest perf tests -o 'python_functions=test bench_*' --" in run


@pytest.mark.parametrize(
    ("test", "imports"), [("python/tests/test_a.py", ""), ("perf/test_a.py", "import own.gemm")]
)
def test_a_package_in_a_folder_is_installed(project, test, imports):
    files = {
        "pyproject.toml": "[tool.ruff]",
        "python/pyproject.toml": "[project.optional-dependencies]\ntest = []\n"
        "[dependency-groups]\nbench = []",
        "python/src/own/__init__.py": "",
        "examples/plugin/pyproject.toml": "[project]\nname = {{ name }}",
        test: f"{imports}\ndef test_a(benchmark): ...",
    }
    build = init(project, files)[0].suites["python"].build
    assert "--quiet -e './python[test]' --group=python/pyproject.toml:bench pytest " in build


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


def test_an_extra_that_a_benchmark_imports_is_installed(project):
    files = {
        "pyproject.toml": "[project.optional-dependencies]\norjson = []\njax = []\ncuda = []",
        "src/own/orjson.py": "",
        "test_a.py": "import jax.cuda\nfrom own.orjson import dump\ndef test_a(benchmark): 'cuda'",
    }
    assert "-e '.[orjson,jax]'" in init(project, files)[0].suites["python"].build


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


def test_only_benchbots_own_files_are_overwritten_and_only_when_asked(project):
    theirs = "jobs: {a: {steps: [{uses: 'acme/terraform@v1', with: {stage: plan}}]}}"
    adopted = "jobs: {a: {steps: [{uses: 'acme/benchbot@v1', with: {stage: plan}}]}}"
    files = {WORKFLOW: theirs, ".github/workflows/postsubmit.yml": adopted}
    config, said = init(project, {CONFIG: "title: Mine\n", **files})
    assert (config.title, f"Kept {CONFIG}" in said) == ("Mine", True)
    assert (project.path / ".github/benchbot.schema.json").exists()
    ours = project.path / ".github/workflows/benchbot-benchmark.yml"
    original = (shipped("workflows") / "benchmark.yml").read_text()
    assert ours.read_text() == original

    ours.write_text(f"{original}# edited\n")
    init(project)
    assert ours.read_text() != original
    assert init(project, None, "--force")[0].suites
    assert ours.read_text() == original
    assert {name: (project.path / name).read_text() for name in files} == files
    init(project, None, "--action", "acme/bot@v2")
    assert (project.path / WORKFLOW).read_text() == theirs
    assert len(list(ours.parent.iterdir())) == 4


def test_the_workflows_use_the_action_that_was_named_and_land_at_the_root(project):
    project.write({"src/a.c": ""})
    benchbot("init", "--action", "acme/bot@1a2b3c", cwd=project.path / "src")
    assert (project.path / WORKFLOW).exists()
    for path in project.path.glob(".github/workflows/*"):
        text = path.read_text()
        assert "uses: acme/bot@1a2b3c" in text
        assert PLACEHOLDER not in text


def test_the_main_workflows_are_copied_and_any_other_is_mentioned(project):
    said = init(project)[1]
    for path in shipped("workflows").glob("*.yml"):
        copied = (project.path / ".github/workflows" / path.name).exists()
        assert copied == (path.name in ("benchmark.yml", "postsubmit.yml", "refresh.yml"))
        assert path.name in said


@pytest.mark.parametrize("action", ["acme/bot", "acme@v1", "acme/bot@v1\nrun: x"])
def test_a_bad_action_is_refused_before_anything_is_written(project, action):
    done = project.benchbot("init", "--action", action)
    assert (done.returncode, "OWNER/REPO@REF" in done.stderr) == (2, True)
    assert not (project.path / ".github").exists()


def test_a_later_action_changes_what_the_workflows_use_and_nothing_else(project):
    init(project)
    other = "jobs: {a: {steps: [{uses: 'acme/terraform@v1', with: {stage: plan}}]}}"
    nightly = "jobs:\r\n  a:\r\n    steps:\r\n      - uses: 'benchbot/benchbot@v1' # mine\r\n"
    project.write({CONFIG: "title: Mine\n", ".github/workflows/postsubmit.yml": None})
    project.write({".github/workflows/deploy.yml": other, ".github/workflows/night.yaml": nightly})

    def files():
        return {path: path.read_bytes() for path in project.path.glob(".github/**/*.*")}

    before = files()
    for action in "acme/bot@v2", "acme/tools/bench@1a2b3c":
        said = init(project, None, "--action", action)[1]
        assert files() == {
            path: re.sub(rb"[\w.]+/benchbot@\w+", action.encode(), text)
            for path, text in before.items()
        }
    assert (len(said.splitlines()), "--force" in said) == (3, False)


def test_without_cmakes_answer_only_folders_that_are_added_count_and_are_marked(project):
    files = {
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.99)
            option(X_BENCHMARKS "" OFF)
            option(X_SPEED "Build the microbenchmarks" OFF)
            option(X_CUDA "Build benchmarks with CUDA" OFF)
            option(X_SKIP_BENCHMARKS "" OFF)
            add_subdirectory("${CMAKE_CURRENT_SOURCE_DIR}/libs")
        """,
        "libs/CMakeLists.txt": "foreach(lib a)\n add_subdirectory(${lib}/perf)\nendforeach()",
        "libs/a/perf/CMakeLists.txt": "target_link_libraries(a_bench benchmark)",
        "attic/CMakeLists.txt": "target_link_libraries(old_bench benchmark)",
        ".gitmodules": "",
    }
    config, said = init(project, files)
    suite = config.suites["cpp"]
    assert list(suite.benchmarks) == ["a_bench"]
    assert re.findall(r"-D(X_\w+)", suite.build) == ["X_BENCHMARKS", "X_SPEED"]
    assert "'cmake>=3.99,<4'" in suite.setup
    assert config.checkout.submodules
    for text in said, (project.path / CONFIG).read_text():
        assert "Unsure: CMake could not configure" in text
        assert "Left out old_bench in attic" in text


def test_a_hip_program_is_built_with_its_headers_and_their_sources(project):
    files = {
        "perf/axpy/main.cpp": '#include <lib/axpy.h>\n#include "../timer.h"\nint main() {}',
        "perf/timer.h": "",
        "include/lib/axpy.h": "",
        "src/level1.hip": '#include "lib/axpy.h"',
        "src/unrelated.hip": "",
    }
    assert (
        init(project, files)[0]
        .suites["hip"]
        .build.endswith("hipcc -O3 ./perf/axpy/main.cpp ./src/level1.hip -o build/axpy -Iinclude")
    )
