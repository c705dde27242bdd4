"""What surrounds each side's code is recorded, and reports say what differs."""

import json
import subprocess

import pytest

from bot.errors import InputError
from bot.measure.places.engine import Engine
from bot.measure.places.image import ensure_image
from bot.measure.sides import installed
from bot.results import Machine
from tests.support import kernels
from tests.support.fake_engine import FakeEngine

PRINT = """printf '[{"name": "t", "unit": "ms", "value": %s, "exact": true}]' """
INSTALL = "mkdir -p deps/Fast_Math-$(cat pin).dist-info deps/same-1.dist-info"
SECRET = "open-sesame-123"


def config(run, **suite):
    return kernels.config(suites={"s": {"benchmarks": {"b": {"run": run}}, **suite}})


@pytest.mark.slow
def test_a_bumped_pin_is_named_in_the_report_and_at_its_step_in_the_history(project):
    suite = config(f"{PRINT} $(cat pin)", build=INSTALL, env={"PYTHONPATH": "deps"})
    project.commit({"pin": "10"}, suite)
    project.run("--base", "HEAD", "--save", "main")
    project.commit({"pin": "13"})
    outcome = project.run("--save", "main")
    bumped = [{"kind": "package", "name": "fast-math", "base": "10", "head": "13"}]
    assert outcome.report["environment"] == bumped
    assert "**Why.** The sides differ in the package `fast-math` (`10` → `13`)." in outcome.comment
    assert (
        "The runs differ in the package `fast-math` (`10` → `13`)."
        in project.benchbot("changes").stdout
    )
    (step,) = json.loads(project.benchbot("changes", "--json").stdout)["changes"]
    assert step["environment"] == bumped


@pytest.mark.parametrize(
    ("install", "env"),
    [
        ("mkdir -p $SITE/fast-$V.dist-info; touch .venv/pyvenv.cfg", {}),
        ("true", {"PYTHONPATH": "deps"}),
    ],
)
def test_a_package_that_only_the_launches_have_is_named(project, install, env):
    env = {"SITE": ".venv/lib/python3.12/site-packages", **env}
    benchmark = {"run": f"{install}; {PRINT} $V", "env": env}
    build = "mkdir -p deps/fast-$V.dist-info"
    project.commit(config=config("", build=build, benchmarks={"b": benchmark}))
    found = project.report("run", "--base-env=V=10", "--head-env=V=13").report["environment"]
    assert found[1:] == [{"kind": "package", "name": "fast", "base": "10", "head": "13"}]


@pytest.mark.parametrize(
    ("machine", "matrix", "base"),
    [({}, {}, "no N"), ({"N": "7"}, {}, "N=(inherited)"), ({}, {"N": [1, 2]}, "N=1, 2")],
)
def test_a_side_is_said_to_lack_a_variable_only_if_it_does(project, machine, matrix, base):
    project.commit(config=config("", benchmarks={"b": {"run": f"{PRINT} 1", "matrix": matrix}}))
    outcome = project.report("run", "--head-env=N=3", env=machine)
    assert [each["label"] for each in outcome.report["columns"]] == [base, "N=3"]
    assert "no change was measured" not in outcome.comment


@pytest.mark.parametrize(("machine", "written"), [({"N": "3"}, {}), ({}, {"N": "3"})])
def test_an_experiment_with_the_setting_that_base_has_is_not_green(project, machine, written):
    project.commit(config=config(f"{PRINT} $N", env=written))
    outcome = project.report("run", "--head-env=N=3", env=machine)
    assert outcome.report["environment"] == []
    assert ("no change was measured" in outcome.comment, "🟢" in outcome.comment) == (True, False)


def test_no_secret_gets_into_it_or_into_a_columns_name(project):
    env = {"URL": "https://me:$MY_TOKEN@example.com", "MODE": "a"}
    project.commit(config=config(f"{PRINT} 1", env=env))
    given = f"MODE={SECRET}", "API_KEY=other-secret", "URL=https://me:hunter22@example.com"
    options = [word for each in given for word in ("--head-env", each)]
    outcome = project.report(
        "run", *options, "--base-env", "B=other-secret", env={"GH_TOKEN": SECRET}
    )
    assert {each["name"]: each["head"] for each in outcome.report["environment"]} == {
        "MODE": "***",
        "API_KEY": "***",
        "B": None,
        "URL": "https://me:***@example.com",
    }
    written = [path.read_text() for path in outcome.folder.rglob("*") if path.is_file()]
    for secret in SECRET, "other-secret", "hunter22":
        assert not [text for text in (*written, outcome.done.stdout) if secret in text], secret


def test_a_package_from_a_repository_has_its_commit_and_the_projects_own_is_left_out(tmp_path):
    origins = {
        "own-1+g12": {"url": tmp_path.as_uri(), "dir_info": {}},
        "dep-2": {"url": f"https://{SECRET}@example.com", "vcs_info": {"commit_id": "ab" * 20}},
    }
    (site := tmp_path / ".venv/lib/python3.12/site-packages").mkdir(parents=True)
    (tmp_path / ".venv/pyvenv.cfg").touch()
    (tmp_path / ".info").mkdir()
    (tmp_path / ".info/version").write_text("7.0.1-42\n")
    for name, origin in origins.items():
        (site / f"{name}.dist-info").mkdir()
        (site / f"{name}.dist-info/direct_url.json").write_text(json.dumps(origin))
    found = installed.packages(tmp_path, {"PATH": "/none", "ROCM_PATH": str(tmp_path)})
    assert found == {"ROCm": "7.0.1-42", "dep": "2 (ababababab)"}


@pytest.mark.slow
def test_a_regression_names_the_library_that_differs(project, tmp_path):
    def compile_c(source, *options):
        subprocess.run(["cc", "-xc", "-", *options], input=source, text=True, check=True)

    for name, cost in ("old", 10), ("new", 15):
        (tmp_path / name).mkdir()
        library = tmp_path / name / "libcost.so"
        compile_c(f"int cost() {{ return {cost}; }}", "-shared", "-fPIC", "-o", library)
    main = 'int cost(), printf(const char*, ...); int main() { printf("%d", cost()); }'
    compile_c(main, f"-L{tmp_path}/old", "-lcost", "-o", tmp_path / "bench")
    project.commit(config=config(f"{PRINT} $({tmp_path}/bench)"))
    sides = (
        f"--{s}-env=LD_LIBRARY_PATH={tmp_path}/{n}" for s, n in (("base", "old"), ("head", "new"))
    )
    outcome = project.report("run", *sides, "--save", "try", env={"BENCHBOT_PROFILE": "1"})
    names = [(each["kind"], each["name"]) for each in outcome.report["environment"]]
    assert names == [("variable", "LD_LIBRARY_PATH"), ("library", "libcost.so")]
    assert "the library `libcost.so`" in outcome.comment
    assert "libcost" not in project.git("log", "-p", "benchbot-data")


@pytest.mark.parametrize(
    ("digests", "refresh", "pulls", "recorded"),
    [
        ("docker.io/rocm/dev@sha256:77", False, 0, "sha256:77"),
        ("docker.io/rocm/dev@sha256:77", True, 1, "sha256:77"),
        ("", True, 0, "sha256:11"),
    ],
)
def test_a_tag_gets_its_digest(tmp_path, monkeypatch, digests, refresh, pulls, recorded):
    engine = FakeEngine(tmp_path / "engine", monkeypatch)
    engine.instead_of("image", f'case "$2" in *RepoDigests*) echo {digests};; *) echo 11;; esac')
    paths = tmp_path / "log", tmp_path / "stamps"
    image = ensure_image(Engine("docker"), "rocm/dev:latest", *paths, print, refresh=refresh)
    assert (image.base, len(engine.calls("pull"))) == (f"rocm/dev:latest@{recorded}", pulls)


def test_an_old_copy_does_not_stand_in_for_a_tag_that_cannot_be_pulled(tmp_path, monkeypatch):
    engine = FakeEngine(tmp_path / "engine", monkeypatch)
    engine.instead_of("image", "echo docker.io/rocm/dev@sha256:77")
    engine.instead_of("pull", "echo toomanyrequests; exit 1")
    paths = tmp_path / "log", tmp_path / "stamps"
    with pytest.raises(InputError, match=r"toomanyrequests\n.* rocm/dev:latest@sha256:77"):
        ensure_image(Engine("docker"), "rocm/dev:latest", *paths, print, refresh=True)
    assert ensure_image(Engine("docker"), "rocm/dev:latest@sha256:77", *paths, print, refresh=True)


def test_a_rocm_that_came_with_a_new_image_is_no_change_of_the_machine():
    old = Machine(rocm="6.4", image="rocm/dev:6")
    assert old.differences(Machine(rocm="7.0", image="rocm/dev:7")) == []
    assert old.differences(Machine(rocm="7.0", image="rocm/dev:6")) == ["rocm 6.4 → 7.0"]
