"""What the user's shell says of their checkout and HOME does not give both sides one program."""

import os
import venv
from unittest.mock import Mock

import pytest

from bot.git import Repo
from bot.measure.sides.users_checkout import UsersCheckout
from tests.support import kernels

PRINT = """printf '[{"name": "t", "unit": "ms", "value": %s, "exact": true}]' """


def config(run, **suite):
    benchmarks = {"b": {"run": run, "profile": False}}
    return kernels.config(suites={"s": {"benchmarks": benchmarks, **suite}})


def program(cost):
    return f"#!/bin/sh\n{PRINT} {cost}\n"


def first_on_path(monkeypatch, folder):
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")


@pytest.fixture
def slowdown(project):
    def measure(config):
        project.commit({"bin/tool": program(10)}, config)
        project.commit({"bin/tool": program(30)})
        return project.run("--base", "HEAD~")

    return measure


def test_a_search_path_that_reaches_the_checkout_through_a_link(
    project, slowdown, monkeypatch, tmp_path_factory
):
    (link := tmp_path_factory.mktemp("links") / "work").symlink_to(project.path)
    first_on_path(monkeypatch, link / "bin")
    assert "1 regressed" in slowdown(config("tool")).done.stdout


def test_a_variable_that_holds_the_top_of_the_checkout(project, slowdown, monkeypatch):
    monkeypatch.setenv("PROJECT_ROOT", str(project.path))
    assert "1 regressed" in slowdown(config("$PROJECT_ROOT/bin/tool")).done.stdout


@pytest.mark.parametrize(
    ("value", "run", "found"),
    [
        ("{}/bin", "$WHERE/tool", "$WHERE names your own checkout's bin"),
        ("{}/bin/tool", "sh -c '$WHERE'", "1 incomparable"),
        ("/nowhere:{}/bin", "PATH=$WHERE tool", "1 incomparable"),
        ("-O2 -DAT={}/bin/", "${WHERE#*=}tool", "1 incomparable"),
        ("-O2 -I{}/bin", "set -- $WHERE; ${2#-I}/tool", "1 regressed"),
        ("bin", "$WHERE/tool", "1 regressed"),
    ],
)
def test_a_variable_that_names_what_the_commits_change(
    project, slowdown, monkeypatch, value, run, found
):
    monkeypatch.setenv("WHERE", value.format(project.path))
    done = slowdown(config(run)).done
    assert (found in " ".join(done.stdout.split()), done.returncode) == (True, 1)


@pytest.mark.parametrize(
    ("cost", "env", "found"),
    [
        ("30", {}, "1 regressed"),
        ("10", {}, "1 incomparable"),
        ("10", {"SIZE": "$SIZE"}, "1 unchanged"),
    ],
)
def test_both_sides_get_the_same_input(project, monkeypatch, cost, env, found):
    monkeypatch.setenv("SIZE", str(project.path / "size"))
    settings = config(f"{PRINT} $(($(cat cost) * $(cat $SIZE)))")
    settings["suites"]["s"]["benchmarks"]["b"]["env"] = env
    project.commit({"cost": "10", "size": "3"}, settings)
    project.commit({"cost": cost, "size": "1"})
    assert found in project.run("--base", "HEAD~").done.stdout


@pytest.mark.parametrize("tracked", [{}, {"data/get.sh": "", "data/README.md": "old"}])
def test_a_variable_that_names_untracked_data(project, monkeypatch, tracked):
    monkeypatch.setenv("DATA", str(project.path / "data"))
    run = f"{PRINT} $(($(cat cost) * $(cat $DATA/size.so)))"
    project.commit({".gitignore": "*.so", "cost": "10", **tracked}, config(run))
    project.commit({"cost": "30", **({"data/README.md": "new"} if tracked else {})})
    (project.path / "data").mkdir(exist_ok=True)
    (project.path / "data/size.so").write_text("2")
    assert "1 regressed" in project.run("--base", "HEAD~").done.stdout


def test_a_variable_that_names_the_users_own_build(project, slowdown, monkeypatch):
    monkeypatch.setenv("BUILD_DIR", str(project.path / "build"))
    project.commit({".gitignore": "build", "build/tool": program(20)})
    done = slowdown(config("$BUILD_DIR/tool", build="install -D bin/tool build/tool")).done
    assert "1 incomparable" in done.stdout


@pytest.mark.parametrize(
    ("script", "found"), [("$BUILD_DIR/tool", "1 incomparable"), ("build/tool", "1 regressed")]
)
def test_a_script_that_may_run_the_users_own_build(project, slowdown, monkeypatch, script, found):
    monkeypatch.setenv("BUILD_DIR", str(project.path / "build"))
    project.commit({".gitignore": "build", "build/tool": program(20), "bench.sh": script})
    done = slowdown(config("sh bench.sh", build="install -D bin/tool build/tool")).done
    assert found in done.stdout


@pytest.mark.parametrize("in_checkout", [False, True])
def test_scripts_that_build_and_run_in_an_inherited_folder(
    project, slowdown, monkeypatch, tmp_path_factory, in_checkout
):
    top = project.path if in_checkout else tmp_path_factory.mktemp("scratch")
    monkeypatch.setenv("BUILD_DIR", str(top / "build"))
    scripts = {"make.sh": "install -D bin/tool $BUILD_DIR/tool", "bench.sh": "$BUILD_DIR/tool"}
    project.commit({".gitignore": "build", **scripts})
    assert "1 incomparable" in slowdown(config("sh bench.sh", build="sh make.sh")).done.stdout


@pytest.mark.parametrize(
    ("launch", "found"), [("bin/tool", "1 regressed"), ("sh $WORK/lib.sh", "1 incomparable")]
)
def test_a_source_that_changes_during_both_builds_counts_if_it_is_loaded(
    project, slowdown, monkeypatch, tmp_path_factory, launch, found
):
    monkeypatch.setenv("WORK", str(tmp_path_factory.mktemp("work")))
    project.commit({"make.sh": "cat bin/tool > $WORK/lib.sh", "bench.sh": launch})
    assert found in slowdown(config("sh bench.sh", build="sh make.sh")).done.stdout


def test_a_variable_that_names_a_workflows_workspace(project, tmp_path_factory):
    workspace, own = tmp_path_factory.mktemp("workspace"), tmp_path_factory.mktemp("side")
    users = UsersCheckout(Mock(), Repo(project.path, nearby=workspace))
    found = users.redirected({"TOP": str(workspace), "PATH": f"{workspace}/bin"}, own, None)
    assert found == {"TOP": str(own), "PATH": f"{own}/bin:{workspace}/bin"}


def test_what_a_build_installs_in_home_comes_before_the_users_copy(
    slowdown, monkeypatch, tmp_path_factory
):
    home = tmp_path_factory.mktemp("user")
    (folder := home / ".local/bin").mkdir(parents=True)
    (folder / "tool").write_text(program(20))
    (folder / "tool").chmod(0o755)
    monkeypatch.setenv("HOME", str(home))
    first_on_path(monkeypatch, folder)
    build = "install -D bin/tool ~/.local/bin/tool"
    assert "1 regressed" in slowdown(config("tool", build=build)).done.stdout


@pytest.mark.parametrize(
    ("run", "env", "found"),
    [
        ("$LIB_ROOT/bin/tool", {}, "the .local/bin/tool of your own HOME"),
        ("sh $LIB_ROOT/share/tool.py", {}, "1 incomparable"),
        ("$LIB_ROOT/bin/tool", {"LIB_ROOT": "$HOME/.local"}, "1 regressed"),
        ("$LIB_ROOT/bin/other >&2; ~/.local/bin/tool", {}, "1 regressed"),
    ],
)
def test_a_variable_that_names_the_users_own_install(
    slowdown, monkeypatch, tmp_path_factory, run, env, found
):
    home = tmp_path_factory.mktemp("user")
    for file in (home / ".local" / each for each in ("bin/tool", "bin/other", "share/tool.py")):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(program(20))
        file.chmod(0o755)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("LIB_ROOT", str(home / ".local"))
    build = "install -D bin/tool ~/.local/bin/tool; install -Dm644 bin/tool ~/.local/share/tool.py"
    assert found in " ".join(slowdown(config(run, build=build, env=env)).done.stdout.split())


def test_an_editable_install_in_the_interpreter_that_run_names(project, tmp_path_factory):
    venv.create(own := tmp_path_factory.mktemp("venv"), symlinks=True)
    (next(own.glob("lib/*/site-packages")) / "lib.pth").write_text(str(project.path / "src"))
    files = {"bench/b.py": "import lib; print(lib.COST)", "src/lib/__init__.py": "COST = 10"}
    project.commit(files, config(f"{PRINT} $({own}/bin/python bench/b.py)"))
    project.commit({"src/lib/__init__.py": "COST = 30"})
    assert "1 incomparable" in project.run("--base", "HEAD~").done.stdout
