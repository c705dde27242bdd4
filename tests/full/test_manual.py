"""The tutorial's and the README's commands, as typed, and the output that they show."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.full.test_packaging import copy_of_the_tree
from tests.support import layouts
from tests.support.github import serve
from tests.support.github.hub import Pull
from tests.support.project import ROOT, Project
from tests.support.shown import assert_shown
from tests.support.stages import WorkflowRun

BLOCK = re.compile(r"^```(sh|console|text)\n(.*?)^```$|((?:^>[^\n]*\n)+)", re.MULTILINE | re.DOTALL)
# It does what `gh` would do to the local repository, and leaves the rest to the test.
GH = """#!/bin/sh
case "$1 $2" in
  "repo create") git remote add origin "$BARE" && git push --quiet --set-upstream origin main ;;
  "pr create") git push --quiet origin HEAD:refs/pull/1/head ;;
esac
"""


class Terminal:
    """Keeps the folder and the variables from one block to the next."""

    def __init__(self, folder, **variables):
        self.folder, self._state = folder, folder.parent / "variables"
        self._env = {**os.environ, **variables}

    def type(self, text, *, may_fail=False):
        save = f"trap 'env -0 > {self._state}' EXIT"
        done = subprocess.run(
            ["bash", "-e", "-c", f"{save}\n{text}"],
            cwd=self.folder,
            env=self._env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        assert done.returncode in (0, may_fail), done.stdout
        self._env = dict(each.split("=", 1) for each in self._state.read_text().split("\0") if each)
        self.folder = Path(self._env["PWD"])
        return done.stdout


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """A fresh clone, on a machine that has no benchbot yet."""
    ours = str(Path(sys.executable).parent)
    path = [each for each in os.environ["PATH"].split(":") if each != ours]
    Project(tmp_path / "bin").write({"gh": GH})
    monkeypatch.setenv("PATH", ":".join([str(tmp_path / "bin"), *path]))
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.delenv("BENCHBOT_PROFILE")  # the pages show what the default settings print
    monkeypatch.setenv("PIP_COMPILE", "false")  # which takes half of an install
    return copy_of_the_tree(tmp_path / "benchbot")


def test_the_tutorial(clone, tmp_path):
    with serve(Project(tmp_path / "dot"), tmp_path / "github") as hub:
        terminal, checked = Terminal(clone, BARE=str(hub.bare)), 0
        for kind, text, quote in BLOCK.findall((ROOT / "docs/tutorial.md").read_text()):
            if kind == "sh":
                terminal.type(text)
                do_what_github_would(hub, text)
                continue
            if kind == "console":
                command, shown = text.removeprefix("$ ").split("\n", 1)
                assert_shown(shown, terminal.type(command, may_fail=command == "benchbot run"))
            elif quote:
                assert_shown(quote, hub.said(hub.pulls[1])[0])
            else:
                statuses = sorted(hub.statuses(hub.pulls[1].head).items())
                assert_shown(
                    text, "\n".join(f"{n} {s['state']} {s['description']}" for n, s in statuses)
                )
            checked += 1
    assert checked >= 7
    assert hub.states(hub.pulls[1].head)["benchbot"] == "success"


def do_what_github_would(hub, typed):
    command = shlex.split(typed.splitlines()[-1])
    if command[:3] == ["gh", "pr", "create"]:
        pull = hub.pulls[1] = Pull(1, "exact", head=hub.git("rev-parse", "exact"))
        WorkflowRun(hub, hub.changed(pull, "opened")).plan().finish()
    elif command[:3] == ["gh", "pr", "comment"]:
        WorkflowRun(hub, hub.comment(hub.pulls[1], command[-1])).plan()


def test_the_readme(clone, tmp_path):
    project = Project.create(tmp_path / "your-project")
    project.commit(layouts.CMAKE)
    terminal = Terminal(clone)
    assert "1 regressed" in terminal.type("make demo")
    terminal.type("python3 -m venv ../environment; . ../environment/bin/activate")
    blocks = BLOCK.findall((ROOT / "README.md").read_text())

    printed = "".join(terminal.type(text) for kind, text, _ in blocks if kind == "sh")

    assert "1 unchanged" in printed
    workflow = (project.path / ".github/workflows/benchmark.yml").read_text()
    assert "uses: OWNER/benchbot@v1" in workflow
