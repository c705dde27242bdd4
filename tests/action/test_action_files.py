"""action.yml, the shipped workflow and the pinned requirements, as files."""

import json
import os
import re
import subprocess
import sys
from importlib.metadata import packages_distributions, requires

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from bot.cli.action import command
from tests.support import slowdown
from tests.support.act import VERSIONS
from tests.support.kernels import SLOW_GEMM
from tests.support.project import ROOT
from tests.support.stages import WorkflowRun

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
WORKFLOW = yaml.safe_load((ROOT / "workflows/benchmark.yml").read_text())


def pins(name):
    text = (ROOT / "requirements" / name).read_text()
    entries = [entry.split("--hash=sha256:") for entry in text.replace("\\\n", "").splitlines()]
    assert all(len(entry) > 1 for entry in entries), "every pin has a hash"
    assert "://" not in text
    return [Requirement(entry[0]) for entry in entries]


def test_every_input_is_mapped_through_env_and_read():
    """A composite action's steps get no INPUT_ variables from GitHub, though they do from act."""
    (step,) = ACTION["runs"]["steps"]
    assert sorted(value for value in step["env"].values() if "inputs." in value) == sorted(
        f"${{{{ inputs.{n} }}}}" for n in ACTION["inputs"]
    )
    options = {param.envvar: param.opts[0] for param in command.params if param.envvar}
    assert step["env"].keys() == {*options, "GITHUB_TOKEN", "INPUT_STAGE", "BENCHBOT_ACTION"}
    for variable, option in options.items():
        assert step["env"][variable] == f"${{{{ inputs.{option[2:]} }}}}"
    assert "${{" not in step["run"]


def test_every_output_is_declared_and_every_input_and_output_documented(hub):
    step = WorkflowRun(hub, hub.changed(hub.open_pull(SLOW_GEMM))).step("all")
    step.outputs |= WorkflowRun(hub, hub.pushed()).plan().page().outputs
    assert {name: each["value"] for name, each in ACTION["outputs"].items()} == {
        name: f"${{{{ steps.benchbot.outputs.{name} }}}}" for name in step.outputs
    }
    documented = re.findall(r"`([\w-]+)`", (ROOT / "docs/triggers.md").read_text())
    assert {*ACTION["inputs"], *ACTION["outputs"]} <= set(documented)


def test_the_job_that_runs_the_pull_requests_code_can_only_read():
    run = WORKFLOW["jobs"]["run"]
    assert (WORKFLOW["permissions"], run["permissions"]) == ({}, {"contents": "read"})
    assert "secrets." not in json.dumps(run)
    assert run["strategy"]["fail-fast"] is False
    assert "concurrency" not in WORKFLOW, "any comment or label would cancel a measurement"


def test_a_re_run_of_an_old_heads_job_cancels_no_other():
    """It keeps its old plan, and so the group that the present head's job is in."""
    for path in ROOT / "workflows/benchmark.yml", *ROOT.glob("examples/*/.github/*/benchmark.yml"):
        concurrency = yaml.safe_load(path.read_text())["jobs"]["run"]["concurrency"]
        assert concurrency["cancel-in-progress"] == "${{ github.run_attempt == '1' }}", path


def test_every_workflow_uses_the_current_actions():
    folders = "workflows", ".github", "examples"
    texts = [path.read_text() for folder in folders for path in (ROOT / folder).rglob("*.yml")]
    assert set(re.findall(r"uses: actions/([\w-]+)@(\S+)", "".join(texts))) == VERSIONS.items()


def test_artifact_names_survive_a_rerun():
    steps = [step for job in WORKFLOW["jobs"].values() for step in job["steps"]]
    uploads = [step["with"] for step in steps if "upload-artifact" in step["uses"]]
    names = [each["name"] for each in uploads if each.get("archive", True)]
    assert len(names) == 2
    assert all("github.run_attempt" in name for name in names)


@pytest.mark.parametrize(
    "needed",
    [r for r in map(Requirement, requires("benchbot")) if "extra" not in str(r.marker)],
    ids=str,
)
def test_the_pins_cover_the_dependencies(needed):
    """scripts/pin-requirements.sh mends this."""
    found = [pin for pin in pins("full.txt") if pin.name == canonicalize_name(needed.name)]
    for minor in range(10, 15):
        python = {"python_version": f"3.{minor}", "python_full_version": f"3.{minor}.0"}
        if not needed.marker or needed.marker.evaluate(python):
            (pin,) = (each for each in found if not each.marker or each.marker.evaluate(python))
            assert all(spec.version in needed.specifier for spec in pin.specifier)


def with_only(name, run, stage, **inputs):
    """Run a stage as if only these pins were installed. Returns the packages that it imported."""
    assert set(pins(name)) < set(pins("full.txt"))
    absent = {pin.name for pin in pins("full.txt")} - {pin.name for pin in pins(name)}
    owners = {m: set(map(canonicalize_name, n)) for m, n in packages_distributions().items()}
    hidden = [module for module, names in owners.items() if absent & names]
    script = (
        f"import atexit, sys; sys.modules.update(dict.fromkeys({hidden}))\n"
        "atexit.register(lambda: print(*filter(sys.modules.get, sys.modules)))\n"
        "import bot.__main__"
    )
    command = [sys.executable, "-c", script, "action", stage, "--exit-zero"]
    printed = subprocess.check_output(command, env=os.environ | run.environment(**inputs))
    return {name for m in printed.decode().splitlines()[-1].split() for name in owners.get(m, ())}


@pytest.mark.slow
def test_the_report_job_installs_what_it_imports_and_no_more(hub):
    slowdown.set_up(hub, "pull request")
    imported = set()
    for mode in "pull request", "postsubmit":
        event, sha = slowdown.slow_down(hub, mode)
        run = WorkflowRun(hub, event).plan().measure()
        imported |= with_only("report.txt", run, "report", plan=run.planned.outputs["plan"])
        assert hub.states(sha)["benchbot"] == "failure"
    listed = re.findall(r"^\w.*", (ROOT / "requirements/report.in").read_text(), re.MULTILINE)
    assert set(map(canonicalize_name, listed)) <= imported


@pytest.mark.slow
def test_the_plan_stage_needs_only_its_own_pins(hub):
    assert not {pin.name for pin in pins("plan.txt")} & {"numpy", "scipy", "jinja2", "rich"}
    pull = hub.open_pull(SLOW_GEMM)
    for event in hub.changed(pull), hub.comment(pull, "/benchmark --compare v1"):
        with_only("plan.txt", WorkflowRun(hub, event), "plan")
    queued, refusal = hub.said(pull)
    assert "queued" in queued
    assert "no run is stored as 'v1'" in refusal


def test_postsubmit_writes_only_from_the_report_job_and_keeps_one_push_waiting():
    workflow = yaml.safe_load((ROOT / "workflows/postsubmit.yml").read_text())
    jobs = workflow["jobs"]
    assert workflow["permissions"] == {}
    assert jobs["plan"]["permissions"] == jobs["run"]["permissions"] == {"contents": "read"}
    assert not any("concurrency" in each for each in jobs.values())
    group = (
        "github.event_name == 'push' && github.run_attempt == '1' && github.ref || github.run_id"
    )
    assert workflow["concurrency"] == {
        "group": f"benchbot-${{{{ {group} }}}}",
        "cancel-in-progress": False,
    }


def test_the_workflow_hears_of_drafts_and_closings_and_cannot_write_the_cache():
    assert {"ready_for_review", "closed"} <= set(WORKFLOW[True]["pull_request"]["types"])
    assert WORKFLOW["jobs"]["plan"]["permissions"]["actions"] == "write"
    assert WORKFLOW["cache-mode"] == "read"


def test_no_workflow_names_an_action_that_a_stranger_could_own():
    paths = [*ROOT.glob("workflows/*"), *ROOT.glob("examples/*/.github/workflows/*")]
    used = {name for path in paths for name in re.findall(r"\buses: (\S+)", path.read_text())}
    (own,) = (name for name in used if not name.startswith("actions/"))
    assert "." in own.partition("/")[0], "no account's name has a dot"
