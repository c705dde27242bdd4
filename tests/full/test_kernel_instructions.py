"""Events in the instructions that clang 19 and Triton really write, through the real LLVM tools."""

import json

import pytest

from tests.support.edits import HEADER, HIP, SLOWER, build
from tests.support.github import serve
from tests.support.hip import CLANG, PRELUDE
from tests.support.project import benchbot
from tests.support.spills import config, files, suite
from tests.support.stages import WorkflowRun
from tests.support.traces import install_rocprofv3, trace

SCALE = "scale(float*, float const*, int)"


def events(base, head, env=None):
    done = benchbot("kernels", base.parent, head.parent, "--json", "--check", env=env)
    assert (done.returncode, done.stderr) == (0, "")
    (change,) = json.loads(done.stdout)["kernels"]
    return change["instructions"]


def edited(tmp_path, source, old, new, *flags):
    texts = {"base": source, "head": source.replace(old, new)}
    return [build(text, tmp_path / name, *flags) for name, text in texts.items()]


@pytest.mark.parametrize(
    ("edit", "chip", "expected"),
    [
        ("restrict", "gfx942", ("narrower-access", 16, 4)),
        ("restrict", "gfx1100", ("narrower-access", 16, 4)),
        ("double", "gfx942", ("fp64", 0, 4)),
        ("barrier", "gfx942", ("barriers", 1, 5)),
        ("barrier", "gfx1201", ("barriers", 1, 5)),
        ("alignment", "gfx942", ("narrower-access", 16, 2)),
    ],
)
def test_an_edit_gives_its_event_on_its_line(tmp_path, edit, chip, expected):
    replacement, blamed = SLOWER[edit]
    base, head = edited(tmp_path, *replacement, f"--offload-arch={chip}", "-gline-tables-only")
    found = events(base, head)
    assert {(each["kind"], each["base"], each["head"]) for each in found} == {expected}
    for each in found:
        assert blamed in (head.parent / each["file"]).read_text().split("\n")[each["line"] - 1]


WEIGHTS = """
KERNEL(256) k(float* __restrict__ out, const float* w, const float* x, int n) {
  for (int row = 0; row < n; ++row) {
    float weight = w[row];
    out[LANE + row * 256] = weight * x[LANE + row * n];
  }
}"""


@pytest.mark.parametrize("chip", ["gfx942", "gfx1201"])
def test_weights_that_each_lane_now_loads_for_itself(tmp_path, chip):
    flags = f"--offload-arch={chip}", "-gline-tables-only"
    base, head = edited(tmp_path, WEIGHTS, " __restrict__", "", *flags)
    (event,) = events(base, head)
    assert (event["kind"], event["head"]) == ("scalar-loads", 0)
    assert "w[row]" in base.read_text().split("\n")[event["line"] - 1]
    # The kernel still has the scalar loads that fetch its arguments.
    assert "in-loop scalar loads" in benchbot("kernels", base.parent, head.parent).stdout


@pytest.mark.parametrize(("old", "new", "count"), [(" __restrict__", "", 1), ("w[row]", "2", 0)])
def test_without_lines_a_deleted_scalar_load_is_told_from_a_lost_one(tmp_path, old, new, count):
    found = events(*edited(tmp_path, WEIGHTS, old, new, "--offload-arch=gfx942"))
    assert [each["kind"] for each in found] == ["scalar-loads"] * count


@pytest.mark.parametrize(("old", "new"), [("w[row]", "2"), ("row < n", "row < 16")])
def test_scalar_loads_that_are_deleted_or_unrolled_give_no_event(tmp_path, old, new):
    assert "scalar-loads" not in [e["kind"] for e in events(*edited(tmp_path, WEIGHTS, old, new))]


def test_a_function_that_is_no_longer_inlined_keeps_its_atomic(tmp_path):
    source = """
    DEVICE inline void add(int* p) { __atomic_fetch_add(p, 1, __ATOMIC_RELAXED); }
    KERNEL(64) k(int* p) { add(p + LANE); }"""
    found = events(*edited(tmp_path, source, "inline", "__attribute__((noinline))"))
    assert [each["kind"] for each in found] == ["calls"]


@pytest.mark.parametrize("kind", ["int", "long"])
def test_a_division_that_became_a_shift(tmp_path, kind):
    source = f"KERNEL(64) k({kind}* p, {kind} by) {{ p[LANE] /= by; }}"
    (event,) = events(*edited(tmp_path, source, "/=", ">>="))
    assert (event["kind"], event["head"]) == ("division", 0)


def test_without_line_tables_or_a_disassembler(tmp_path):
    sides = edited(tmp_path, *SLOWER["double"][0], "--offload-arch=gfx942", "--offload-compress")
    assert events(*sides) == [{"kind": "fp64", "base": 0, "head": 4, "file": None, "line": None}]
    nothing = {"PATH": str(tmp_path), "ROCM_PATH": str(tmp_path)}
    assert events(*sides, env=nothing) is None
    asked = benchbot("kernels", "base", "head", "--diff", "blend", cwd=tmp_path, env=nothing)
    assert (asked.returncode, "there is no llvm-objdump" in asked.stderr) == (2, True)
    diff = benchbot("kernels", "base", "head", "--diff", "bl*", cwd=tmp_path).stdout
    assert diff.startswith("--- base: blend(float*, float const*, float const*) for gfx942\n+++ ")
    assert "\n+v_cvt_f64_f32" in diff
    assert "//" not in diff


def test_why_links_the_line_of_the_kernel_that_lost_the_time(project, tmp_path, monkeypatch):
    def commit(text, time):
        rows = {"times": f"scale {time}\n", "trace.csv": trace({SCALE: (5, time)})}
        return files() | rows | {"src/k.hip": PRELUDE + text, "src/include/hip/sync.h": HEADER}

    install_rocprofv3(tmp_path / "bin", monkeypatch)
    compiling = f"{CLANG} --offload-arch=gfx942 -gline-tables-only -c src/k.hip"
    with serve(project, tmp_path / "github") as hub:
        hub.commit_to_main(commit(HIP, 10), config(gemm=suite(build=compiling)))
        pull = hub.open_pull(commit(HIP.replace(" __restrict__", ""), 13))
        run = WorkflowRun(hub, hub.comment(pull, "/benchmark")).plan()
        run.finish()
        (comment,) = hub.said(pull)
    why = next(line for line in comment.split("\n") if line.startswith("**Why.**"))
    assert "in `scale`. It now has 4-byte loads and stores in place of 16-byte ones at " in why
    assert "[`k.hip:12`](http://127.0.0.1" in why
    assert f"/blob/{pull.head}/src/k.hip#L12)." in why
    page = next(tmp_path.rglob("report.html")).read_text()
    assert "<del>-global_store_dwordx4" in page
