"""The package as users install it, away from the checkout, on the oldest and the newest Python."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.support import kernels, layouts
from tests.support.project import ROOT, Project

PYTHONS = {name: ROOT / f".tools/python-{name}/bin/python" for name in ("oldest", "newest")}


def run(*command, cwd, status=0):
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("packaging")


@pytest.fixture(scope="module")
def uv(scratch):
    """With one cache for the module, each dependency is fetched once."""
    return lambda *args: run("uv", "--cache-dir", scratch / "uv", *args, cwd=scratch)


@pytest.fixture
def source(tmp_path):
    return copy_of_the_tree(tmp_path / "source")


def copy_of_the_tree(path):
    """A repository of the working tree, without what git ignores."""
    copy = Project.create(path)
    names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in names.split("\0"):
        if (ROOT / name).is_file():
            (copy.path / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy.path / name)
    copy.commit()
    return copy.path


@pytest.fixture(params=PYTHONS)
def python(request, uv, tmp_path):
    """That of an environment with nothing but pip."""
    uv("venv", "--seed", "--python", PYTHONS[request.param], tmp_path / "environment")
    return tmp_path / "environment/bin/python"


def test_a_wheel_built_from_the_source_archive(uv, python, source, project):
    uv("build", "--python", python, "--out-dir", source.parent, source)
    shutil.rmtree(source)
    (wheel,) = source.parent.glob("*.whl")
    uv("pip", "install", "--python", python, wheel)
    use(python.with_name("benchbot"), project)


def test_pip_and_a_git_url_on_the_pinned_requirements(uv, python, source, project):
    # As the action installs them: every hash checked, and nothing compiled.
    pinned = "--require-hashes", "--only-binary=:all:", "--python", python
    uv("pip", "install", *pinned, "-r", ROOT / "requirements/plan.txt")
    uv("pip", "install", *pinned, "-r", ROOT / "requirements/full.txt")
    url = f"git+{source.as_uri()}"
    log = run(python, "-m", "pip", "install", url, cwd=project.path)
    assert "Installing collected packages: benchbot\n" in log, "run scripts/pin-requirements.sh"
    shutil.rmtree(source)
    use(python.with_name("benchbot"), project)


@pytest.fixture(scope="module")
def installed(uv, scratch):
    """The command, from a wheel and from a git URL."""
    source = copy_of_the_tree(scratch / "source")
    uv("build", "--wheel", "--out-dir", scratch, source)
    origins = {"wheel": next(scratch.glob("*.whl")), "git": f"git+{source.as_uri()}"}
    for name, origin in origins.items():
        uv("venv", "--python", sys.executable, scratch / name)
        uv("pip", "install", "--python", scratch / name / "bin/python", origin)
    shutil.rmtree(source)
    return {name: scratch / name / "bin/benchbot" for name in origins}


@pytest.mark.parametrize(
    ("origin", "layout"),
    [("git", "CMAKE"), ("wheel", "PYTEST"), ("git", "HIP"), ("wheel", "NEW_CMAKE")],
)
def test_init_and_run_need_no_edit(installed, project, origin, layout):
    project.commit(getattr(layouts, layout))
    run(installed[origin], "init", cwd=project.path)
    project.write(getattr(layouts, f"{layout.removeprefix('NEW_')}_SLOWER"))
    out = project.path.with_name("out")

    run(installed[origin], "run", "--in-place", "--output", out, cwd=project.path, status=1)

    report = json.loads((out / "report.json").read_text())
    assert report["failures"] == []
    assert report["rows"][0]["verdict"] == "regressed"


def use(command, project):
    """What needs the shipped files, and between them every dependency."""

    def benchbot(*args, status=0):
        return run(command, *args, cwd=project.path, status=status)

    project.commit(kernels.FILES)
    benchbot("init")
    installed = project.path / ".github/workflows/benchmark.yml"
    assert installed.read_text() == (ROOT / "workflows/benchmark.yml").read_text()
    assert "Usage" in benchbot("action", "--help")

    suites = {
        "gemm": kernels.suite("gemm"),
        "timed": {"benchmarks": {"nothing": {"run": "true", "format": "time"}}},
    }
    project.commit(config=kernels.config(suites=suites, rounds={"max": 4}))
    project.commit(kernels.SLOW_GEMM)
    out = project.path.with_name("out")
    benchbot("run", "--in-place", "--base=HEAD~1", "--save=main", "--output", out, status=1)
    rows = {row["name"]: row for row in json.loads((out / "report.json").read_text())["rows"]}
    assert (rows["gemm_cost"]["verdict"], len(rows["nothing"]["interval"])) == ("regressed", 2)

    benchbot("compare", "src/scan/cost.json", "src/scan/cost.json", "--output", out)
    for name in "report.md", "report.html":
        assert "scan_cost" in (out / name).read_text()

    benchbot("dashboard", "--output", out / "site")
    assert {"index.html", "plotly.min.js"} <= {path.name for path in (out / "site").rglob("*")}
    (package,) = command.parents[1].glob("lib/python*/site-packages/bot")
    assert (package / "shipped/Dockerfile").read_text() == (ROOT / "Dockerfile").read_text()


def test_the_action_installs_on_a_python_without_pip(tmp_path, monkeypatch):
    """Where there is a pip the action borrows it, which test_action_start.py covers."""
    run(PYTHONS["newest"], "-m", "venv", "--without-pip", "bare", cwd=tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bare/bin'}:{os.environ['PATH']}")
    monkeypatch.setenv("RUNNER_TOOL_CACHE", str(tmp_path))
    log = run("bash", ROOT / "scripts/start-action.sh", "plan", "--help", cwd=tmp_path)
    assert "Usage: benchbot action" in log
    assert list(tmp_path.glob("benchbot/environments/*/bin/pip"))
