"""`--benchmark` and `--filter` spare the launches that no wanted row comes from."""

import sys
from collections import Counter

import pytest

from bot.config import parse_config
from bot.errors import InputError
from bot.shards import chosen_targets
from tests.support.standins import RUN, config, costs, launches

CONFIG = parse_config(
    b"""
suites:
  blas:
    benchmarks:
      gemm: {run: x, matrix: {N: [1, 16], T: [f]}}
      gemv: {run: x}
  prim:
    benchmarks:
      all: {run: x, matrix: {P: {files: "b_*"}, T: [f, d]}}
""",
    "config",
)


@pytest.mark.parametrize(
    ("globs", "expected"),
    [
        (["gemv"], "gemv"),
        (["gemm", "gemv"], "gemm [N=1 T=f], gemm [N=16 T=f], gemv"),
        (["gemm [N=1 T=f]"], "gemm [N=1 T=f]"),
        (["gemm [N=1?*"], "gemm [N=1 T=f], gemm [N=16 T=f]"),
        (["N=1"], "gemm [N=1 T=f]"),
        (["all [P=b_scan]"], "all"),
        (["P=b_scan"], "all"),
        (["T=f"], "gemm [N=1 T=f], gemm [N=16 T=f], all"),
        (["T=d"], "all"),
        (["*mv"], "gemv, all"),
    ],
)
def test_what_a_glob_chooses(globs, expected):
    chosen = chosen_targets(CONFIG, CONFIG.suites, globs)
    assert ", ".join(each.title for targets in chosen.values() for each in targets) == expected


@pytest.mark.parametrize("mistyped", ["gemn", "T=x", "al [P=b_scan T=f]"])
def test_a_glob_that_chooses_nothing_is_refused(mistyped):
    with pytest.raises(InputError, match="no benchmark or variant matches"):
        chosen_targets(CONFIG, CONFIG.suites, ["gemv", mistyped])


@pytest.fixture
def sweep(project, tmp_path):
    benchmarks = {"b": {"run": f"{RUN} {tmp_path}/journal", "matrix": {"N": [1, 2, 3]}}}
    budgets = [{"row": "a [N=1]", "max": "1 s"}]
    project.commit(costs(a=1, b=1), config(benchmarks, budgets=budgets))
    project.commit(costs(a=2, b=1))
    return lambda: [each["env"] for each in launches(tmp_path / "journal")]


def test_the_line_that_reproduces_a_row_launches_only_its_case(project, sweep):
    outcome = project.run("--benchmark", "b [N=2]", "--filter", r"^a \[N=2\]$")

    assert outcome.verdicts == {"a [N=2]": "regressed"}
    assert outcome.report["budgets"] == []
    assert {env["N"] for env in sweep()} == {"2"}
    assert {env["BENCHMARK_FILTER"] for env in sweep()} == {"^(a)$"}


def test_a_variant_with_no_wanted_row_is_launched_once_on_each_side(project, sweep):
    outcome = project.run("--filter", r"(?i)A .N=2")

    assert outcome.verdicts == {"a [N=2]": "regressed"}
    counts = Counter(env["N"] for env in sweep())
    assert (counts["1"], counts["3"]) == (2, 2)
    filters = [env.get("BENCHMARK_FILTER") for env in sweep() if env["N"] == "2"]
    assert filters[:4] == [None] * 4
    assert set(filters[4:]) == {"^(a)$"}


def test_a_glob_that_no_found_program_matches_is_a_failure(project):
    found = {"run": RUN, "matrix": {"P": {"files": "*.py"}}}
    project.commit(costs(a=1), config({"all": found}))
    project.commit()

    outcome = project.run("--benchmark", "P=bench.py", "--benchmark", "P=none.py")

    assert [each["reason"] for each in outcome.report["failures"]] == [
        "no row matches --benchmark P=none.py"
    ]


# A stand-in for pytest-benchmark's fixture, which `make test` does not install.
TESTS = """\
import json, os, pytest
@pytest.fixture
def benchmark(request):
    with open(os.environ["JOURNAL"], "a") as journal:
        print(request.node.name, file=journal)
    stats = {"median": 1}
    entry = {"name": request.node.name, "fullname": request.node.nodeid, "stats": stats}
    with open("out.json", "w") as out:
        json.dump({"benchmarks": [entry]}, out)
@pytest.mark.parametrize("n", [1, 10])
def test_scan(benchmark, n): pass
def test_sort(benchmark): pass
"""


def test_pytest_runs_only_the_wanted_test(project, tmp_path):
    run = f"{sys.executable} -m pytest -p no:benchmark -p no:hypothesispytest -p no:xdist"
    rounds = {"min": 1, "max": 1, "warmup": 0}
    settings = config({"b": {"run": run, "results": "out.json", "rounds": rounds}})
    project.commit({"test_prim.py": TESTS}, settings)
    project.commit({"test_prim.py": TESTS.replace('"median": 1', '"median": 3')})

    wanted = r"^test_prim\.py::test_scan\[1\]$"
    outcome = project.run("--filter", wanted, env={"JOURNAL": str(tmp_path / "journal")})

    assert list(outcome.rows) == ["test_prim.py::test_scan[1]"]
    assert (tmp_path / "journal").read_text().split() == ["test_scan[1]"] * 2
