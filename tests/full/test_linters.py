"""The action and every workflow, through GitHub's schemas and two linters."""

import subprocess

import pytest

from bot.action_source import PLACEHOLDER
from tests.support.project import ROOT

ACTION = ROOT / "action.yml"
WORKFLOWS = sorted(
    path
    for folder in ("workflows", ".github/workflows", "examples")
    for path in (ROOT / folder).rglob("*.yml")
    if "\njobs:" in path.read_text()
)


def lint(*command, cwd=ROOT):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    return done.returncode, done.stdout + done.stderr


@pytest.fixture
def installed(project):
    """A repository with every workflow, in which actionlint checks them against the action."""
    files = {
        f".github/workflows/{'-'.join(path.relative_to(ROOT).parts)}": path.read_text().replace(
            f"uses: {PLACEHOLDER}", "uses: ./"
        )
        for path in WORKFLOWS
    }
    project.write(
        files
        | {name: (ROOT / name).read_text() for name in ("action.yml", ".github/actionlint.yaml")}
    )
    return project


def test_the_shipped_workflow_is_among_them():
    assert ROOT / "workflows/benchmark.yml" in WORKFLOWS


def test_actionlint(installed):
    # A project's own runner labels are unknown to actionlint.
    command = "actionlint", "-oneline", "-ignore", r'^label ".+" is unknown'
    assert lint(*command, cwd=installed.path) == (0, "")

    misspelt = (ROOT / "workflows/benchmark.yml").read_text().replace("stage: run", "stag: run")
    installed.write({".github/workflows/x.yml": misspelt.replace(PLACEHOLDER, "./")})
    assert 'input "stag" is not defined' in lint(*command, cwd=installed.path)[1]


@pytest.mark.parametrize(("schema", "files"), [("actions", [ACTION]), ("workflows", WORKFLOWS)])
def test_schemas(schema, files):
    status, output = lint("check-jsonschema", f"--builtin-schema=vendor.github-{schema}", *files)
    assert status == 0, output


def test_zizmor():
    status, output = lint("zizmor", "--offline", "--strict-collection", ACTION, *WORKFLOWS)
    assert status == 0, output


@pytest.mark.parametrize("path", [ACTION, *WORKFLOWS], ids=lambda path: str(path.relative_to(ROOT)))
def test_each_exception_to_zizmor_gives_its_reason(path):
    exceptions = [line for line in path.read_text().splitlines() if "zizmor: ignore[" in line]
    assert [line for line in exceptions if line.rstrip().endswith("]")] == []
