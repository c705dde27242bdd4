"""Bisecting versions and submodules, and finding the row to follow."""

import pytest

from tests.support import kernels
from tests.support.fake_engine import FakeEngine
from tests.support.project import Project

PRINT = (
    """printf '[{"name": "gemm[fp16]", "unit": "B", "value": %s, "exact": true}]' "$(cat cost)" """
)


def config(run=PRINT, top=None, **suite):
    return kernels.config(suites={"s": {"benchmarks": {"b": {"run": run}}, **suite}}, **top or {})


@pytest.mark.slow
def test_nine_versions_take_five_comparisons_and_none_is_built_twice(project, tmp_path):
    log = tmp_path / "built"
    project.commit(config=config(build=f"echo $V >> {log}; echo $((V < 6 ? 100 : 150)) > cost"))
    done = project.benchbot(
        "bisect", "--over-env", "V=1,2,3,4,5,6,7,8,9", "--output", tmp_path / "o"
    )
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "V=6")
    assert "Why: The sides differ in the variable `V` (`5` → `6`)." in done.stdout
    assert sorted(log.read_text().split()) == ["1", "5", "6", "7", "9"]
    assert len(list((tmp_path / "o").iterdir())) == 5


@pytest.mark.parametrize(
    ("values", "status", "words"),
    [("100,115,130,150", 1, "No single value is guilty"), ("100,115,150", 0, "The guilty value")],
)
def test_a_guilty_version_holds_half_of_the_loss(project, values, status, words):
    project.commit(config=config(PRINT.replace("$(cat cost)", "$V")))
    done = project.benchbot("bisect", "--over-env", f"V={values}")
    assert (done.returncode, words in done.stdout) == (status, True), done.stdout


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--over-env", "V=1"], "two values or more"),
        (["--over-env", "1,2"], "is not NAME=A,B,C"),
        (["--over-env", "V=1,2,1"], "listed twice"),
        (["--over-env", "V=1,2", "--good", "HEAD"], "leave out --good"),
        (["--over-image", "a:1,a b"], "is not an image"),
        (["--over-image", "a:1,a:2", "--in-place"], "uses no image"),
        (["--bad", "HEAD"], "give --good and --bad"),
    ],
)
def test_what_is_refused(project, options, words):
    project.commit(config=config())
    done = project.benchbot("bisect", *options)
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr


@pytest.mark.slow
def test_a_benchmark_that_was_written_after_the_slowdown(project):
    old = kernels.config(suites={"other": kernels.suite("other")})
    commits = [project.commit({"cost": str(cost)}, old) for cost in (100, 100, 150, 150, 150)]
    new = config("sh $BENCHBOT_HEAD/made.sh", setup="cp bench.sh made.sh")
    project.commit({"bench.sh": PRINT}, new)
    done = project.benchbot("bisect", "--good", commits[0], "--bad", "HEAD", "--row", "*m[fp16]")
    assert done.stdout.splitlines()[-1].split()[0] == commits[2], done.stderr


@pytest.mark.slow
def test_a_later_benchmark_brings_the_variables_that_it_names(project):
    old = kernels.config(suites={"s": {"benchmarks": {"other": {"run": PRINT}}}})
    commits = [project.commit({"cost": str(cost)}, old) for cost in (100, 150, 150)]
    run = PRINT.replace("$(cat cost)", "$(($(cat cost) * ${SIZE:-1}))")
    project.commit(config=config(run, env={"SIZE": "4"}))
    done = project.benchbot("bisect", "--good", commits[0], "--bad", "HEAD")
    assert done.stdout.splitlines()[-1].split()[0] == commits[1], done.stderr


def test_the_benchmarks_are_those_of_bad_whatever_is_checked_out(project):
    good = project.commit({"cost": "100"}, config(PRINT.replace("$(cat cost)", "1")))
    bad = project.commit({"cost": "150"}, config())
    project.git("checkout", "--quiet", good)
    done = project.benchbot("bisect", "--good", good, "--bad", bad)
    assert done.stdout.splitlines()[-1].split()[0] == bad, done.stderr


def test_a_version_that_only_the_setup_reads_is_not_called_as_fast(project):
    project.commit({"cost": "1", "get.sh": ": $V"}, config(setup="sh get.sh"))
    done = project.benchbot("bisect", "--over-env", "V=1,2")
    assert "the sides differ in `V`, but `setup` runs once" in done.stdout
    assert done.stdout.splitlines()[-1] == "No slowdown was found, but see the warning."


def test_a_row_that_is_not_printed_costs_one_launch_and_one_build(project, tmp_path):
    log = tmp_path / "log"
    noisy = f"echo launch >> {log}; {PRINT.replace('true', 'false')}"
    project.commit({"cost": "1"}, config(noisy, {"rounds": {}}, build=f"echo build >> {log}"))
    project.commit()
    done = project.benchbot("bisect", "--good", "HEAD~", "--bad", "HEAD", "--row", "gemm[fp32]")
    assert (done.returncode, "the nearest are 'gemm[fp16]'" in done.stderr) == (2, True)
    assert log.read_text().split() == ["build", "launch"]


@pytest.mark.slow
@pytest.mark.parametrize("cloned", [True, False])
def test_it_goes_on_inside_a_submodule(project, tmp_path, monkeypatch, cloned):
    for name, value in ("COUNT", "1"), ("KEY_0", "protocol.file.allow"), ("VALUE_0", "always"):
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    library = Project.create(tmp_path / "library")
    costs = 100, 100, 150, 150, 150
    inner = [library.commit({"cost": str(c)}, message=f"Step {n}") for n, c in enumerate(costs)]
    project.git("submodule", "add", "--quiet", library.path.as_uri(), "lib")
    project.git("-C", "lib", "checkout", "--quiet", inner[0])
    good = project.commit(config=config(f"cd lib; {PRINT}", {"checkout": {"submodules": True}}))
    project.git("-C", "lib", "checkout", "--quiet", inner[-1])
    bump = project.commit()
    if not cloned:
        project.git("submodule", "deinit", "--quiet", "lib")
    done = project.benchbot("bisect", "--good", good, "--bad", bump)
    assert (done.returncode, bump in done.stdout) == (0, True), done.stderr
    assert done.stdout.splitlines()[-1] == f"{inner[2]} Step 2 (in lib)"
    assert f"the submodule `lib` (`{inner[1][:10]}` → `{inner[2][:10]}`)" in done.stdout
    assert project.git("status", "--porcelain") == ""


@pytest.mark.slow
def test_an_image_that_cannot_be_had_is_skipped(project, tmp_path, monkeypatch):
    engine = FakeEngine(tmp_path / "engine", monkeypatch)
    engine.instead_of("build", 'case "$2" in *BASE=dev:gone*) echo manifest unknown; exit 1;; esac')
    for tag, cost in ("6", 100), ("gone", 100), ("7", 150):
        runners = {"lab": {"gpus": 0, "image": f"dev:{tag}"}}
        project.commit({"cost": str(cost)}, config(top={"runners": runners}))
    done = project.benchbot("bisect", "--good", "HEAD~2", "--bad", "HEAD")
    assert "Skipped commits hide which of these is guilty" in done.stdout, done.stderr
    assert "manifest unknown" in done.stdout + done.stderr
