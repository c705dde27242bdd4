"""The examples of a server and of many programs, as their READMEs say to try them.

Each change is severalfold, so that a busy machine cannot hide it.
"""

from tests.test_examples import adopt

QUADRATIC = """
for (std::size_t i = 0; i < in.size(); ++i)
  out[i] = std::accumulate(in.begin(), in.begin() + i + 1, 0L);
"""


def edit(project, path, old, new):
    text = (project.path / path).read_text()
    assert old in text
    project.write({path: text.replace(old, new)})


def test_a_smaller_batch_slows_only_the_heaviest_load(project):
    adopt(project, "serving", {})
    edit(project, "server.py", "BATCH_SIZE = 16", "BATCH_SIZE = 4")

    outcome = project.report("run")

    assert (outcome.report["failures"], outcome.report["warnings"]) == ([], [])
    assert len(outcome.rows) == 3
    slower = [name for name, verdict in outcome.verdicts.items() if verdict == "regressed"]
    assert slower == ["latency [USERS=16]"]


def test_programs_are_found_and_chosen(project):
    adopt(project, "many-programs", {})
    scan = "projects/prim/include/scan.h"
    assert "prim (scan) on" in project.benchbot("plan", scan).stdout
    assert "prim on" in project.benchbot("plan", "projects/prim/include/harness.h").stdout
    edit(project, scan, "std::partial_sum(in.begin(), in.end(), out.begin());", QUADRATIC)
    folder = "projects/prim/benchmark"
    project.git("mv", f"{folder}/scan_exclusive.cc", f"{folder}/scan_shifted.cc")

    outcome = project.report("run", "--benchmark", "scan")

    assert (outcome.report["failures"], outcome.report["warnings"]) == ([], [])
    assert outcome.verdicts == {
        "inclusive/4096 [PROGRAM=build/benchmark_scan_inclusive]": "regressed",
        "exclusive/4096 [PROGRAM=build/benchmark_scan_shifted]": "new",
        "exclusive/4096 [PROGRAM=build/benchmark_scan_exclusive]": "missing",
    }


TESTS = """\
import os, time
import pytest

@pytest.mark.parametrize("n", range(3))
def test_wait(benchmark, n):
    with open(os.environ["JOURNAL"], "a") as journal:
        print(n, file=journal)
    benchmark.pedantic(time.sleep, args=(0.01,), rounds=2)
"""


def test_real_pytest_benchmark_is_narrowed_though_the_command_sets_its_own_path(project, tmp_path):
    run = "PYTHONPATH=src pytest --benchmark-only --benchmark-json=out.json"
    benchmark = {"run": run, "results": "out.json", "rounds": {"min": 2, "max": 2}}
    suite = {"python": True, "threshold": "50%", "benchmarks": {"b": benchmark}}
    project.commit({"test_prim.py": TESTS}, {"suites": {"s": suite}})
    project.commit({"test_prim.py": TESTS.replace("0.01", "0.2")})

    wanted = r"^test_prim\.py::test_wait\[1\]$"
    outcome = project.run("--filter", wanted, env={"JOURNAL": str(tmp_path / "journal")})

    assert list(outcome.rows) == ["test_prim.py::test_wait[1]"]
    assert (tmp_path / "journal").read_text().split() == ["1"] * 6
