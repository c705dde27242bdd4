"""A new image or variable: in a pull request, as an experiment, and by dispatch."""

import pytest

from tests.support import kernels, spills
from tests.support.fake_engine import FakeEngine, values_of
from tests.support.stages import WorkflowRun

RUN = """printf '[{"name": "cost", "unit": "B", "value": %s, "exact": true}]' "$COST" """


def config(**runner):
    runners = kernels.TWO_RUNNERS | {"mi300": {"gpus": 0, "env": {"COST": 100}} | runner}
    suite = {"paths": "src/**", "runners": "mi300", "benchmarks": {"b": {"run": RUN}}}
    return kernels.config(
        runners=runners, suites={"s": suite, "scan": kernels.suite("scan", runners="mi250")}
    )


@pytest.fixture
def engine(hub, tmp_path, monkeypatch):
    hub.commit_to_main(config=config(image="rocm/dev:6"))
    return FakeEngine(tmp_path / "engine", monkeypatch)


def built_on(engine):
    return {values_of("--build-arg", call)[0] for call in engine.calls("build")}


def test_a_runners_new_variable_selects_its_suites_and_is_measured(hub, plan):
    hub.commit_to_main(config=config())
    pull = hub.open_pull(config=config(env={"COST": 150}))
    run = plan(hub.changed(pull))
    run.finish()
    assert (run.work, hub.states(pull.head)["benchbot"]) == (["s"], "failure")
    assert "**Why.** The sides differ in the variable `COST` (`100` → `150`)." in hub.said(pull)[0]


@pytest.mark.slow
def test_head_gets_its_tag_and_nothing_else_so_it_does_not_pass(hub, plan, engine, tmp_path):
    more = {"mounts": [f"{tmp_path}:/host"], "options": ["--privileged"], "labels": ["other"]}
    pull = hub.open_pull(config=config(image="rocm/dev:7", **more))
    run = plan(hub.changed(pull))
    run.finish()
    assert built_on(engine) == {"BASE=rocm/dev:6", "BASE=rocm/dev:7"}
    assert run.matrix[0]["runs-on"] == ["self-hosted"]
    assert not [
        w for call in engine.calls("run") for w in call if "/host" in w or w == "--privileged"
    ]
    assert [row["verdict"] for row in run.report_json["rows"]] == ["incomparable"]
    assert run.report_json["environment"] == [
        {"kind": "image", "name": "image", "base": "rocm/dev:6", "head": "rocm/dev:7"}
    ]
    assert hub.states(pull.head)["benchbot"] == "failure"
    plan(hub.comment(pull, "/benchmark accept the mount is only for logs"))
    assert hub.states(pull.head)["benchbot"] == "success"


def test_an_experiment_has_its_own_comment_and_leaves_the_gate_alone(hub, plan):
    hub.commit_to_main(config=config())
    pull = hub.open_pull({"src/a": ""})
    gate = plan(hub.changed(pull))
    statuses, (queued,) = list(hub.status_log), hub.said(pull)
    run = plan(hub.comment(pull, "/benchmark s --head-env COST=150"))
    assert run.matrix[0]["job"] != gate.matrix[0]["job"]
    assert run.finish().outputs["regressed"] == "1"
    columns = [(each["label"], each["commit"]) for each in run.report_json["columns"]]
    assert columns == [("COST=100", pull.head), ("COST=150", pull.head)]
    first, report = hub.said(pull)
    assert (first, hub.status_log, hub.cancelled) == (queued, statuses, [])
    assert ("experiment" in report, "/benchmark accept" in report) == (True, False)


@pytest.mark.parametrize(
    ("arguments", "fork", "words"),
    [
        ("--head-image evil/dev:7", False, "a tag or digest of the runner's own, rocm/dev"),
        ("scan --base-image rocm/dev:7", False, "has no `image`"),
        ("--head-image rocm/dev:7", True, "--head-image rocm/dev:7"),
        ("--head-env COST", False, "is not NAME=VALUE"),
    ],
)
def test_an_experiment_that_is_refused(hub, plan, engine, arguments, fork, words):
    pull = hub.open_pull(fork=fork)
    assert not plan(hub.comment(pull, f"/benchmark {arguments}")).started
    assert words in hub.said(pull)[0]


def test_versions_are_bisected_by_dispatch(hub, plan):
    hub.commit_to_main(config=config())
    step = plan(hub.dispatch({"good": "", "over-env": "COST=100, 101, 150", "suite": "s"})).finish()
    assert "**The guilty value is** `COST=150`" in step.summary


def test_a_dispatch_names_no_other_repositorys_image(hub, engine):
    step = WorkflowRun(hub, hub.dispatch({"over-image": "rocm/dev:6,evil/dev:7"})).step("plan")
    assert (step.status, "runner's own, rocm/dev" in step.log) == (2, True)


@pytest.mark.slow
def test_accepting_what_was_not_compared_does_not_accept_its_step_on_main(hub, plan, engine):
    engine.set_env_of("rocm/dev:6", {"COST": "100"})
    engine.set_env_of("rocm/next:7", {"COST": "150"})
    hub.commit_to_main(config=config(image="rocm/dev:6", env={}))
    plan(hub.pushed()).finish()
    pull = hub.open_pull(config=config(image="rocm/next:7", env={}))
    plan(hub.changed(pull)).finish()
    plan(hub.comment(pull, "/benchmark accept it cannot be measured here"))
    assert hub.states(pull.head)["benchbot"] == "success"
    hub.merge(pull)
    assert plan(hub.pushed()).finish().outputs["passed"] == "false"
    assert "This pull request made these rows worse" in hub.said(pull)[-1]


def test_moving_a_suite_to_a_new_runner_does_not_pass_on_the_old_one(hub, plan):
    hub.commit_to_main(config=config())
    moved = config()
    moved["runners"]["next"] = {"gpus": 0, "env": {"COST": 150}}
    moved["suites"]["s"]["runners"] = "next"
    pull = hub.open_pull(config=moved)
    run = plan(hub.changed(pull))
    run.finish()
    assert hub.states(pull.head)["benchbot"] == "failure"
    assert [row["verdict"] for row in run.report_json["rows"]] == ["incomparable"]


@pytest.mark.slow
def test_replacing_an_image_that_is_gone_can_be_accepted(hub, plan, engine):
    engine.instead_of("build", 'case "$2" in *=rocm/dev:6*) echo manifest unknown; exit 1;; esac')
    pull = hub.open_pull(config=config(image="rocm/dev:7"))
    run = plan(hub.changed(pull))
    run.finish()
    assert [row["verdict"] for row in run.report_json["rows"]] == ["incomparable"]
    assert "manifest unknown" in hub.said(pull)[0]
    assert hub.states(pull.head)["benchbot"] == "failure"
    plan(hub.comment(pull, "/benchmark accept the old tag was deleted"))
    assert hub.states(pull.head)["benchbot"] == "success"


@pytest.mark.slow
def test_nor_does_moving_it_to_another_runner_of_the_same_machines(hub, plan):
    both = config()
    both["runners"]["next"] = {"gpus": 0, "env": {"COST": 150}}
    hub.commit_to_main(config=both)
    both["suites"]["s"]["runners"] = "next"
    pull = hub.open_pull(config=both)
    plan(hub.changed(pull)).finish()
    assert hub.states(pull.head)["benchbot"] == "failure"


@pytest.mark.parametrize(
    "suite",
    [{"build": spills.BUILD, "kernels": "build/*.so"}, spills.suite(baseline="none")],
    ids=["kernels", "budgets"],
)
def test_a_suite_with_no_compared_row_does_not_pass_without_the_new_image(hub, plan, suite):
    hub.commit_to_main(spills.files(), spills.config({"runners": {"r": {"gpus": 0}}}, s=suite))
    runners = {"r": {"gpus": 0, "image": "rocm/dev:7"}}
    pull = hub.open_pull(config=spills.config({"runners": runners}, s=suite))
    plan(hub.changed(pull)).finish()
    assert hub.states(pull.head)["benchbot"] == "failure"
    plan(hub.comment(pull, "/benchmark accept it cannot be measured here"))
    assert hub.states(pull.head)["benchbot"] == "success"


@pytest.mark.slow
@pytest.mark.parametrize("added", [True, False])
def test_a_runners_first_image_or_its_removal_is_told_on_main(
    hub, plan, engine, monkeypatch, added
):
    engine.set_env_of("rocm/dev:7", {"COST": "150" if added else "50"})
    monkeypatch.setenv("COST", "100")
    configs = config(env={}), config(env={}, image="rocm/dev:7")
    before, after = configs if added else configs[::-1]
    hub.commit_to_main(config=before)
    plan(hub.pushed()).finish()
    hub.merge(pull := hub.open_pull(config=after))
    assert plan(hub.pushed()).finish().outputs["passed"] == "false"
    assert "This pull request made these rows worse" in hub.said(pull)[-1]


@pytest.mark.slow
def test_nor_does_it_pass_once_the_earlier_commit_cannot_run_in_place(
    hub, plan, engine, monkeypatch
):
    engine.set_env_of("rocm/dev:7", {"COST": "150"})
    monkeypatch.setenv("COST", "100")
    hub.commit_to_main(config=config(env={}))
    plan(hub.pushed()).finish()
    monkeypatch.setenv("COST", "no compiler")
    hub.commit_to_main(config=config(env={}, image="rocm/dev:7"))
    assert plan(hub.pushed()).finish().outputs["passed"] == "false"


@pytest.mark.slow
def test_renaming_a_runner_hides_no_step_on_main(hub, plan):
    hub.commit_to_main(config=config())
    plan(hub.pushed()).finish()
    renamed = config(env={"COST": 150})
    renamed["runners"]["lab"] = renamed["runners"].pop("mi300")
    renamed["suites"]["s"]["runners"] = "lab"
    pull = hub.open_pull(config=renamed)
    hub.merge(pull)
    assert plan(hub.pushed()).finish().outputs["passed"] == "false"
    assert "This pull request made these rows worse" in hub.said(pull)[-1]
