"""Which commits are measured, and that the user's checkout is left alone."""

import json

import pytest

from bot.config import Checkout
from bot.git import Repo
from bot.measure.sides.checkout import check_out
from tests.support.project import Project
from tests.support.standins import RUN, config, costs, print_time

pytestmark = pytest.mark.slow


def commits(outcome):
    return [column["commit"] for column in outcome.report["columns"]]


def test_the_working_tree_against_the_merge_base(project):
    command = print_time("k", "$(cat cost extra* gone* 2>/dev/null | wc -c)")
    files = {"cost": "x" * 10, "gone": "x" * 100, ".gitignore": "extra.o\n"}
    fork_point = project.commit(files, config({"b": command + "|| true"}))
    project.commit({"cost": "x" * 999})
    project.git("switch", "--quiet", "--create", "topic", fork_point)
    project.commit()
    project.write({"cost": "x" * 20, "gone": None, "extra new": "x" * 3, "extra.o": "x" * 50})
    project.git("add", "cost")
    before = project.git("status", "--porcelain"), project.git("count-objects")

    outcome = project.report("run")

    assert commits(outcome)[0] == fork_point
    assert outcome.rows["k"]["values"] == pytest.approx([0.110, 0.023])
    assert (project.git("status", "--porcelain"), project.git("count-objects")) == before
    assert project.git("worktree", "list").count("\n") == 0


@pytest.mark.parametrize("names", [["GIT_INDEX_FILE"], ["GIT_DIR", "GIT_INDEX_FILE"]])
def test_a_run_from_a_git_hook_leaves_the_users_index_and_branch_alone(project, names):
    project.commit({"cost": "10"}, config({"b": print_time("k", "$(cat cost)")}))
    project.commit({"cost": "30"})
    paths = {"GIT_DIR": project.path / ".git", "GIT_INDEX_FILE": project.path / ".git/index"}

    outcome = project.run(env={name: str(paths[name]) for name in names})

    assert outcome.rows["k"]["values"] == [0.01, 0.03]
    assert project.git("status", "--short", "--branch") == "## main"


def test_an_output_folder_in_the_checkout_holds_one_run_and_is_no_change(project):
    project.commit(costs(a=1), config({"b": RUN}, rounds={"max": 1, "warmup": 0}))

    for _ in range(2):
        project.benchbot("run", "--output", "out")

    assert not json.loads((project.path / "out/runs/head.json").read_text())["dirty"]
    assert (project.path / "out/logs/s.b.head.log").read_text().count("[done") == 1


def test_a_run_removes_only_what_an_earlier_one_wrote(project):
    mine = {
        "logs/train.head.log": "mine",
        "artifacts/head/train/model": "mine",
        "runs/a.json": "{}",
    }
    benchmark = {"run": f"touch $$.out; {RUN}", "artifacts": "*.out"}
    project.commit(costs(a=1), config({"old": benchmark}, rounds={"max": 1, "warmup": 0}))
    project.write(mine)
    project.benchbot("run", "--output", ".")
    project.write(config=config({"new": benchmark}, rounds={"max": 1, "warmup": 0}))

    project.benchbot("run", "--output", ".")

    assert {name: (project.path / name).read_text() for name in mine} == mine
    assert not list(project.path.rglob("s.old*"))


@pytest.mark.parametrize("name", ["runs/cost", "logs/cost", "artifacts/head/cost"])
def test_an_edit_under_the_output_folder_is_measured(project, name):
    project.commit({name: "10"}, config({"b": print_time("k", f"$(cat {name})")}))
    project.write({name: "30"})

    assert project.benchbot("run", "--output", ".").returncode == 1


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_was_told_to_overlook_is_measured(project, flag):
    project.commit({"cost": "10"}, config({"b": print_time("k", "$(cat cost)")}))
    project.git("update-index", flag, "cost")
    project.write({"cost": "30"})

    assert project.report("run").verdicts == {"k": "regressed"}


def test_an_edit_that_a_submodule_was_told_to_overlook(project, tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    Project.create(tmp_path / "library").commit({"cost": "10"})
    project.git("submodule", "--quiet", "add", "../library", "lib")
    benchmarks = {"b": print_time("k", "$(cat lib/cost)")}
    project.commit({}, {**config(benchmarks), "checkout": {"submodules": True}})
    project.git("-C", "lib", "update-index", "--assume-unchanged", "cost")
    project.write({"lib/cost": "30"})

    assert project.report("run").verdicts == {"k": "regressed"}


@pytest.mark.parametrize("ignore", ["dirty", "all"])
@pytest.mark.parametrize("edit", [{"lib/cost": "30"}, {"lib/cost-override": "30"}])
def test_an_edit_in_a_submodule_that_git_ignores(project, tmp_path, monkeypatch, ignore, edit):
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    Project.create(tmp_path / "library").commit({"cost": "10"})
    project.git("submodule", "--quiet", "add", "../library", "lib")
    project.git("config", "--file=.gitmodules", "submodule.lib.ignore", ignore)
    command = print_time("k", "$(cat $(ls lib/cost* | tail -1))")
    project.commit(config=config({"b": command}, checkout={"submodules": True}))
    project.write(edit)

    assert project.report("run").verdicts == {"k": "regressed"}


@pytest.mark.parametrize("submodules", [False, True])
@pytest.mark.parametrize("change", ["moved", "edited", "added", "renamed"])
def test_a_builds_submodule_update_keeps_uncommitted_work(
    project, tmp_path, monkeypatch, submodules, change
):
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    Project.create(tmp_path / "library").commit({"cost": "10"})
    commit = project.commit({"README": ""})
    project.git("submodule", "--quiet", "add", "--name", "my.lib", tmp_path / "library", "a/lib")
    commit = commit if change == "added" else project.commit()
    path = "b" if change == "renamed" else "a/lib"
    if change == "renamed":
        project.git("mv", "a/lib", path)
    library = Project(project.path / path)
    (library.commit if change == "moved" else library.write)({"cost": "30"})
    before = project.git("status", "--porcelain=2"), library.git("status", "--porcelain=2")
    copy = Project(tmp_path / "copy")

    options = Checkout(submodules=submodules)
    check_out(Repo(project.path), commit, copy.path, options, working_tree=True)

    assert (copy.path / path / "cost").exists() == submodules
    copy.git("submodule", "--quiet", "update", "--init", "--recursive", "--force")
    assert (copy.path / path / "cost").read_text() == "30"
    assert before == tuple(each.git("status", "--porcelain=2") for each in (project, library))


def test_a_folder_that_a_link_has_replaced(project):
    project.commit({"inc/cost": "10"}, config({"b": print_time("k", "$(cat inc/cost)")}))
    project.git("mv", "inc", "moved")
    (project.path / "inc").symlink_to("moved")
    project.write({"moved/cost": "30"})
    project.git("add", "--all")

    assert project.report("run").rows["k"]["values"] == [0.01, 0.03]


def test_a_mistyped_format_is_refused_before_any_build(project):
    project.commit(config=config({"b": {"run": RUN, "format": "hyperfin"}}, {"build": "exit 1"}))

    done = project.benchbot("run")

    assert done.returncode == 2
    assert "suites.s.benchmarks.b.format" in done.stderr
    assert "did you mean 'hyperfine'?" in done.stderr


def test_the_merge_base_from_a_shallow_clone(project, tmp_path):
    fork_point = project.commit(costs(a=1), config({"b": RUN}))
    project.git("switch", "--quiet", "--create", "topic")
    project.commit()
    project.commit(costs(a=2))
    project.git("switch", "--quiet", "main")
    project.commit(costs(a=9))
    clone = Project(tmp_path / "clone")
    project.git("clone", "-q", "--depth=1", "--branch=topic", project.path.as_uri(), clone.path)

    outcome = clone.report("run")

    assert commits(outcome)[0] == fork_point
    assert outcome.verdicts == {"a": "regressed"}


@pytest.mark.parametrize("initialised", [True, False])
def test_a_slowdown_inside_a_submodule(project, tmp_path, monkeypatch, initialised):
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    library = Project.create(tmp_path / "library")
    library.commit({"cost": "10"})
    project.git("submodule", "--quiet", "add", "../library", "lib")
    command = print_time("k", "$(cat lib/cost)")
    project.commit(config=config({"b": command}, checkout={"submodules": True}))
    library.commit({"cost": "15"})
    project.git("submodule", "--quiet", "update", "--remote")
    project.commit()
    if not initialised:
        project.git("submodule", "--quiet", "deinit", "--all")

    assert project.run().verdicts == {"k": "regressed"}


def test_base_without_a_config_is_built_as_head_is(project):
    project.commit({"cost": "10"})
    settings = config({"b": print_time("k", "$(cat built)")}, {"build": "cp cost built"})
    project.commit({"cost": "20"}, settings)

    assert project.run().verdicts == {"k": "regressed"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--base", "nowhere"], "'nowhere' names no commit"),
        (["--suite", "gem"], "did you mean 'gemm'?"),
        (["--runner", "mi300"], "there is no runner 'mi300'"),
        (["--filter", "("], "not a regular expression"),
        (["--head-env", "X"], "not NAME=VALUE"),
        (["--push"], "needs --save"),
        (["--compare", "v2"], "no run is stored as 'v2'"),
        (["--config", "absent.yml"], "absent.yml: no such file"),
    ],
)
def test_bad_arguments_are_refused_before_any_build(project, tmp_path, arguments, message):
    suite = {"build": f"touch {tmp_path}/built", "benchmarks": {"b": {"run": RUN}}}
    project.commit(costs(a=1), {"suites": {"gemm": suite}})

    done = project.benchbot("run", *arguments)

    assert done.returncode == 2
    assert message in done.stderr
    assert not (tmp_path / "built").exists()
