"""Green needs a result for all that this pull request owes, against its own base branch."""

import json
from copy import deepcopy

import pytest

from tests.support import kernels
from tests.support.github import Fault
from tests.support.kernels import SLOW_GEMM, config, cost, suite
from tests.support.stages import WorkflowRun

pytestmark = pytest.mark.slow

HARMLESS = cost("gemm", 101)
SUITES = {name: suite(name) for name in ("gemm", "scan")}


def overall(hub, pull):
    return hub.states(pull.head).get("benchbot")


@pytest.mark.parametrize("arguments", ["", "--changed"])
def test_a_forks_trailer_does_not_hide_what_it_changes(hub, plan, arguments):
    pull = hub.open_pull(SLOW_GEMM, fork=True, body="ci-extra: scan")
    run = plan(hub.comment(pull, f"/benchmark {pull.head} {arguments}"))
    run.finish()
    assert (run.work, overall(hub, pull)) == (["gemm", "scan"], "failure")


def test_a_command_for_one_suite_leaves_the_other_owed(hub, plan):
    pull = hub.open_pull(HARMLESS)
    plan(hub.comment(pull, "/benchmark scan")).finish()
    assert overall(hub, pull) == "pending"
    assert "/benchmark --changed" in hub.statuses(pull.head)["benchbot"]["description"]
    assert "**`gemm`:** `Not measured yet" in hub.said(pull)[0]
    plan(hub.comment(pull, "/benchmark --changed")).finish()
    assert overall(hub, pull) == "success"


@pytest.mark.parametrize("ends", ["report", "accept"])
def test_a_label_on_a_fork_is_noticed_before_it_turns_green(hub, plan, ends):
    pull = hub.open_pull(SLOW_GEMM if ends == "accept" else HARMLESS, fork=True)
    run = plan(hub.comment(pull, f"/benchmark {pull.head} --changed"))
    if ends == "accept":
        run.finish()
    plan(hub.label(pull, "benchmarks:scan"))
    plan(hub.comment(pull, "/benchmark accept fine")) if ends == "accept" else run.finish()
    assert (overall(hub, pull), hub.states(pull.head)["benchbot/gemm"]) == ("pending", "success")


@pytest.mark.parametrize("trailer", ["ci-skip: gemm", "skip-ci: docs", "ci-exactly: scan"])
@pytest.mark.parametrize("then", ["report", "refresh", "conflict", "accept"])
def test_a_fork_owes_no_less_for_a_trailer_until_it_is_approved(hub, plan, trailer, then):
    pull = hub.open_pull(SLOW_GEMM | cost("scan", 150 if then == "accept" else 100), fork=True)
    run = plan(hub.comment(pull, f"/benchmark {pull.head} scan")).measure()
    if then in ("accept", "conflict"):
        hub.edit(pull, "skip-ci: a\nci-extra: scan" if then == "conflict" else None)
        run.report()
    hub.edit(pull, trailer)
    if then == "refresh":
        WorkflowRun(hub, hub.run_ended(pull)).step("refresh")
    plan(hub.comment(pull, "/benchmark accept fine")) if then == "accept" else run.report()
    assert (overall(hub, pull), hub.states(pull.head)["benchbot/gemm"]) == ("pending", "pending")
    if (run := plan(hub.comment(pull, f"/benchmark {pull.head} --changed"))).started:
        run.finish()
    if then != "accept":
        assert overall(hub, pull) == "success"


def test_a_forks_approved_trailer_holds_and_a_removed_label_lapses(hub, plan):
    pull = hub.open_pull(SLOW_GEMM, fork=True, body="ci-skip: gemm", labels=["benchmarks:gemm"])
    run = plan(hub.comment(pull, f"/benchmark {pull.head} scan"))
    hub.unlabel(pull, "benchmarks:gemm")
    hub.edit(pull, "ci-skip: gemm\nci-extra: scan")
    run.finish()
    assert overall(hub, pull) == "success"


def test_a_forks_event_says_that_it_cannot_take_the_green_away(hub, plan):
    pull = hub.open_pull(HARMLESS, fork=True)
    plan(hub.comment(pull, f"/benchmark {pull.head} --changed")).finish()
    assert "::warning::" not in plan(hub.label(pull, "bug")).planned.log
    assert "green for less than is owed" in plan(hub.label(pull, "benchmarks:scan")).planned.log


def with_budget(**limits):
    return config(budgets=[{"suite": "gemm", **limits}] if limits else [])


@pytest.mark.parametrize(
    ("old", "new", "value", "expected"),
    [
        ({"max": "200 B"}, {"max": "110 B"}, 150, "Budget"),
        ({}, {"max": "110 B"}, 150, "Budget"),
        ({"max": "200 B"}, {}, 150, "Regression"),
        ({"max": "110 B"}, {"max": "200 B"}, 150, "No regressions"),
        # The new limit rests on a gain that the branch lacks.
        ({"max": "200 B"}, {"max": "60 B"}, 150, "Regression"),
        ({"max": "200 B"}, {"max": "60 B"}, 101, "No regressions"),
        ({"equals": "100 B"}, {"equals": "60 B"}, 101, "Budget"),
        # Main has withdrawn or mended a budget that base breaks too.
        ({"max": "90 B"}, {}, 101, "No regressions"),
        ({"row": "typo", "max": "110 B"}, {"max": "110 B"}, 101, "No regressions"),
        ({}, {"row": "only_on_main", "max": "110 B"}, 101, "No regressions"),
    ],
)
def test_a_budget_that_main_has_changed_since(hub, plan, old, new, value, expected):
    hub.commit_to_main({"README.md": "More."}, with_budget(**old))
    pull = hub.open_pull(cost("gemm", value))
    plan(hub.changed(pull)).finish()
    hub.commit_to_main(config=with_budget(**new))
    plan(hub.label(pull, "other")).finish()
    assert hub.statuses(pull.head)["benchbot/gemm"]["description"].startswith(expected)


@pytest.mark.parametrize(
    ("budget", "rows", "expected"),
    [
        ({"max": "110 B"}, {"gemm_cost": 100, "added": 500}, "Budget"),
        ({"max": "60 B"}, {"gemm_cost": 100, "added": 100}, "No regressions"),
        ({"row": "gemm_cost", "max": "110 B"}, {"added": 100}, "Budget"),
    ],
)
def test_mains_newer_budget_and_a_row_of_one_side(hub, plan, budget, rows, expected):
    printed = [{"name": k, "unit": "B", "value": v, "exact": True} for k, v in rows.items()]
    pull = hub.open_pull({"src/gemm/cost.json": json.dumps(printed)})
    hub.commit_to_main(config=with_budget(**budget))
    plan(hub.changed(pull)).finish()
    assert hub.statuses(pull.head)["benchbot/gemm"]["description"].startswith(expected)


def test_the_pull_requests_own_budget_wins_over_mains(hub, plan):
    hub.commit_to_main(config=with_budget(equals="100 B"))
    pull = hub.open_pull(SLOW_GEMM, with_budget(equals="150 B"))
    hub.commit_to_main(config=with_budget(max="110 B"))
    plan(hub.changed(pull)).finish()
    assert overall(hub, pull) == "success"


def test_a_suite_that_main_added_since_is_owed_and_compared(hub, plan):
    hub.commit_to_main(config=config(suites={"scan": suite("scan")}))
    pull = hub.open_pull(SLOW_GEMM)
    hub.commit_to_main(config=config(budgets=[{"suite": "gemm", "max": "1 kB"}]))
    run = plan(hub.changed(pull))
    run.finish()
    assert [row["values"] for row in run.report_json["rows"]] == [[100, 150]]
    assert len(run.report_json["budgets"]) == 1
    assert "`main` has since added or extended `gemm`" in hub.said(pull)[0]


def gemm_with(**benchmarks):
    return config(suites={"gemm": suite("gemm", benchmarks=benchmarks)})


def costs(*names, **fields):
    return {"run": "cat src/$OF/cost.json", "matrix": {"OF": list(names)}, **fields}


@pytest.mark.parametrize(
    "later",
    [
        gemm_with(cost=costs("gemm"), more=costs("scan", paths="src/scan/**")),
        gemm_with(cost=costs("gemm", "scan")),
    ],
    ids=["benchmark", "value"],
)
def test_what_main_adds_to_a_suite_is_owed_and_compared(hub, plan, later):
    hub.commit_to_main(config=gemm_with(cost=costs("gemm")))
    pull = hub.open_pull(HARMLESS | cost("scan", 200))
    plan(hub.changed(pull)).finish()
    assert overall(hub, pull) == "success"
    hub.commit_to_main(config=later)
    run = plan(hub.label(pull, "ready"))
    assert overall(hub, pull) == "pending"
    run.finish()
    assert sorted(row["values"] for row in run.report_json["rows"]) == [[100, 101], [100, 200]]
    assert (overall(hub, pull), run.report_json["warnings"]) == ("failure", [])


def test_an_addition_that_cannot_run_says_to_update_the_branch(hub, plan):
    hub.commit_to_main(config=gemm_with(cost=costs("gemm")))
    pull = hub.open_pull(HARMLESS)
    hub.commit_to_main(cost("fft", 1), gemm_with(cost=costs("gemm"), more=costs("fft")))
    plan(hub.changed(pull)).finish()
    assert overall(hub, pull) == "failure"
    assert all(words in hub.said(pull)[0] for words in ("`gemm/more`", "update the branch"))


def test_a_result_lapses_when_the_merge_base_moves_and_not_when_the_base_does(hub, plan):
    below = hub.open_pull(SLOW_GEMM)
    hub.push(below.branch)
    pull = hub.open_pull(cost("gemm", 151), base=below.branch)
    plan(hub.changed(pull)).finish()
    hub.push_to(below, {"words": "more"})
    hub.push(below.branch)
    assert (plan(hub.label(pull, "seen")).started, overall(hub, pull)) == (False, "success")
    hub.git("update-ref", f"refs/heads/{below.branch}", "main")
    plan(hub.label(pull, "ready")).finish()
    assert overall(hub, pull) == "failure"


def test_an_acceptance_does_not_pass_a_result_of_an_old_merge_base(hub, plan):
    hub.branch("release", cost("gemm", 200))
    pull = hub.open_pull(cost("gemm", 210), base="release")
    plan(hub.changed(pull)).finish()
    hub.git("update-ref", "refs/heads/release", "main")
    plan(hub.comment(pull, "/benchmark accept it is only 5%"))
    assert overall(hub, pull) == "pending"


@pytest.mark.parametrize("base", ["main", "release"])
def test_a_runner_that_main_renamed_since_still_runs_its_suite(hub, plan, base):
    def on(runner):
        return config(runners={runner: {"gpus": 0}}, suites={"gemm": suite("gemm", runners=runner)})

    hub.commit_to_main(config=on("old"))
    hub.branch("release")
    pull = hub.open_pull(SLOW_GEMM, base=base)
    hub.commit_to_main(config=on("new"))
    run = plan(hub.changed(pull))
    run.finish()
    assert ([job["name"] for job in run.matrix], overall(hub, pull)) == (["new"], "failure")


def test_the_base_branchs_config_counts_and_not_mains(hub, plan):
    hub.branch("release", config=config(suites=SUITES | {"old": suite("gemm")}))
    pull = hub.open_pull(HARMLESS)
    hub.commit_to_main(config=config(suites=SUITES | {"new": suite("gemm")}))
    assert plan(hub.retarget(pull, "release")).work == ["gemm", "old"]


@pytest.mark.parametrize(
    "dodge", [{"paths": ["elsewhere/**"]}, {"when": "schedule"}, {"runners": "mi300"}]
)
def test_a_pull_request_cannot_configure_its_way_out(hub, plan, dodge):
    hub.commit_to_main(config=config(runners=kernels.TWO_RUNNERS))
    own = config(runners=kernels.TWO_RUNNERS, suites=SUITES | {"gemm": suite("gemm", **dodge)})
    run = plan(hub.changed(hub.open_pull(SLOW_GEMM, own)))
    assert (run.work, len(run.matrix)) == (["gemm"], 2)


@pytest.mark.parametrize(
    "own",
    [
        config(suites=SUITES | {"scan": suite("scan", build="exit 1")}),
        config(budgets=[{"suite": "scan", "max": "1 B"}]),
    ],
    ids=["build", "budget"],
)
def test_a_change_to_a_suites_own_config_selects_that_suite(hub, plan, own):
    pull = hub.open_pull(config=own)
    run = plan(hub.changed(pull))
    run.finish()
    assert (run.work, overall(hub, pull)) == (["scan"], "failure")


@pytest.mark.parametrize(
    ("change", "owed"),
    [
        ({"budgets": [{"row": "scan_cost", "max": "1 B"}]}, ["gemm", "scan"]),
        ({"budgets": [{"benchmark": "other", "max": "1 B"}]}, ["scan"]),
        ({"rows": [{"suite": "gemm", "row": "*", "rename": "one"}]}, ["gemm"]),
        ({"rows": [{"benchmark": "other", "unit": "ms"}]}, ["scan"]),
        ({"rows": [{"row": "flaky/*", "fail-on": []}]}, []),
    ],
)
def test_so_does_a_budget_or_rule_that_could_break_it(hub, plan, change, owed):
    scan = suite("scan", benchmarks={"other": {"run": "cat src/scan/cost.json"}})
    suites = SUITES | {"scan": scan, "asked": suite("scan", paths=[])}
    hub.commit_to_main(config=config(suites=suites))
    assert plan(hub.changed(hub.open_pull(config=config(suites=suites, **change)))).selected == owed


@pytest.mark.parametrize(
    ("own", "expected"),
    [(None, "gemm: Regression"), (config(treshold="4%"), "in this pull request")],
    ids=["left alone", "edited"],
)
def test_a_branch_from_a_typo_that_main_has_mended(hub, plan, own, expected):
    hub.commit_to_main(config=config(treshold="3%"))
    pull = hub.open_pull(SLOW_GEMM, own)
    hub.commit_to_main(config=config())
    if (run := plan(hub.changed(pull))).started:
        run.finish()
    assert hub.statuses(pull.head)["benchbot"]["description"].startswith(expected)


def test_a_suite_without_a_runner_is_missing(hub, plan):
    strict = {"fail-on": ["failure", "missing"]}
    hub.commit_to_main(config=config(**strict))
    suites = SUITES | {"new": suite("gemm", runners="mi250")}
    pull = hub.open_pull(config=config(runners=kernels.TWO_RUNNERS, suites=suites, **strict))
    assert not plan(hub.changed(pull)).started
    assert hub.statuses(pull.head)["benchbot"]["description"].startswith("new: Missing")


@pytest.mark.parametrize("pushes", [1, 2])
@pytest.mark.parametrize("clock", ["tells", "ties"])
def test_the_files_are_those_of_the_pinned_head_though_the_api_lags(hub, plan, pushes, clock):
    pull = hub.open_pull({"words": ""})
    hub.lagging[pull.number] = deepcopy(pull)
    for number in range(pushes):
        before = pull.head
        hub.push_to(pull, cost("gemm", 150 + number))
    event = hub.changed(pull, before=before)
    if clock == "ties":
        hub.lagging[pull.number].updated_at = pull.updated_at
    run = plan(event)
    assert (run.work, run.planned.outputs["head-sha"]) == (["gemm"], pull.head)


def test_a_slow_plan_on_a_lagging_api_does_not_undo_a_later_label(hub, plan):
    pull = hub.open_pull({"words": ""}, labels=["benchmarks:scan"])
    plan(hub.changed(pull))
    removed = hub.unlabel(pull, "benchmarks:scan")
    hub.lagging[pull.number] = deepcopy(pull)
    plan(hub.label(pull, "benchmarks:scan"))
    plan(removed)
    assert overall(hub, pull) == "pending"


def test_the_last_of_3001_files_counts(hub, plan):
    pull = hub.open_pull({f"docs/{number}": "" for number in range(3000)} | SLOW_GEMM)
    assert plan(hub.changed(pull)).work == ["gemm"]
    assert not any(request.path.endswith("/files") for request in hub.requests)


@pytest.fixture
def slow_but_released(hub):
    """A pull request that slows gemm against main, and changes only scan against `release`."""
    pull = hub.open_pull(SLOW_GEMM)
    hub.branch("release", start=pull.head)
    hub.push_to(pull, cost("scan", 101))
    return pull


def test_a_second_pull_request_does_not_turn_the_first_green(hub, plan, slow_but_released):
    first = slow_but_released
    plan(hub.changed(first)).finish()
    second = hub.open_twin(first, base="release")
    plan(hub.changed(second, "opened"))
    plan(hub.comment(second, "/benchmark gemm")).finish()
    plan(hub.comment(second, "/benchmark accept not mine"))
    assert hub.statuses(first.head)["benchbot"]["description"].startswith("#1: gemm: Regression")
    plan(hub.comment(second, "/benchmark scan")).finish()
    assert overall(hub, second) == "failure"
    plan(hub.close(first))
    assert set(hub.states(second.head).values()) == {"success"}
    assert not plan(hub.reopen(first)).started
    assert overall(hub, first) == "failure"


@pytest.mark.parametrize("fork", [False, True])
def test_nor_one_that_has_had_no_run(hub, plan, slow_but_released, fork):
    slow_but_released.fork = fork
    second = hub.open_twin(slow_but_released, base="release")
    plan(hub.comment(second, f"/benchmark {second.head} --changed")).finish()
    assert overall(hub, second) == "pending"
    slow_but_released.state = "closed"
    plan(hub.comment(second, f"/benchmark {second.head} --changed")).finish()
    assert overall(hub, second) == "success"


@pytest.mark.parametrize("then", ["a cancel", "a re-run of the report", "a re-run of all"])
def test_the_old_bases_green_does_not_come_back(hub, plan, slow_but_released, then):
    pull = slow_but_released
    pull.base = "release"
    old = plan(hub.changed(pull))
    old.finish()
    assert overall(hub, pull) == "success"
    new = plan(hub.retarget(pull, "main"))
    assert new.work == ["gemm", "scan"]
    assert "no longer the base branch" in hub.said(pull)[0]
    old.attempt = 2
    if then == "a cancel":
        new.report()
    elif then == "a re-run of the report":
        old.finish()
    else:
        assert not old.plan().started
    assert overall(hub, pull) == ("failure" if then == "a cancel" else "pending")


def test_the_merge_into_the_old_base_is_not_measured(hub, plan, pauses):
    hub.commit_to_main(config=config(checkout={"merge": True}))
    hub.branch("release", {"release": ""})
    pull = hub.open_pull(SLOW_GEMM, base="release")
    assert not plan(hub.retarget(pull, "main")).started
    assert overall(hub, pull) == "error"


def test_mains_run_does_not_replace_a_pull_requests(hub, plan):
    pull = hub.open_pull(SLOW_GEMM)
    plan(hub.changed(pull)).finish()
    hub.git("update-ref", "refs/heads/main", pull.head)
    assert plan(hub.pushed()).finish().outputs["passed"] == "true"
    assert overall(hub, pull) == "failure"


def test_a_plan_that_could_not_post_leaves_the_rest_owed_all_the_same(hub, plan):
    pull = hub.open_pull(HARMLESS)
    hub.faults.append(Fault("POST .*/statuses/", 403))
    plan(hub.comment(pull, "/benchmark scan")).finish()
    assert overall(hub, pull) == "pending"


def test_an_event_that_cannot_be_planned_takes_the_green_away(hub, plan, pauses):
    pull = hub.open_pull(HARMLESS)
    plan(hub.changed(pull)).finish()
    hub.faults.append(Fault("/compare/", times=4))
    run = WorkflowRun(hub, hub.label(pull, "benchmarks:scan"))
    assert (run.step("plan").status, overall(hub, pull)) == (2, "error")
    run.plan().finish()
    assert overall(hub, pull) == "success"


def test_when_keeps_paths_from_selecting_but_not_a_label_or_a_command(hub, plan):
    hub.commit_to_main(config=config(suites=SUITES | {"gemm": suite("gemm", when="schedule")}))
    pull = hub.open_pull(SLOW_GEMM)
    run = plan(hub.changed(pull))
    assert (run.started, "because of its `when`" in run.planned.summary) == (False, True)
    assert plan(hub.comment(pull, "/benchmark")).work == ["gemm", "scan"]
    labeled = hub.open_pull(SLOW_GEMM, labels=["benchmarks:gemm"])
    assert plan(hub.changed(labeled)).work == ["gemm"]


def test_a_suite_without_a_runner_lapses_while_it_is_not_owed(hub, plan):
    suites = SUITES | {"new": suite("gemm", runners="mi250")}
    pull = hub.open_pull(config=config(runners=kernels.TWO_RUNNERS, suites=suites))
    states = []
    for body in "", "ci-skip: new", "":
        plan(hub.edit(pull, body))
        states.append(overall(hub, pull))
    plan(hub.comment(pull, "/benchmark accept the machine comes next week"))
    assert [*states, overall(hub, pull)] == ["failure", "success", "failure", "success"]


@pytest.mark.parametrize(
    ("paths", "owed"),
    [
        (["ext/lib"], True),
        (["ext/lib/"], True),
        (["ext/lib/**"], True),
        (["ext/*/include/*.h"], True),
        (["*.hip"], True),
        (["**/gemm/**"], True),
        (["*.hip", "!ext/**"], False),
        (["ext/library/**", "ext/*.h", "/*.hip", "src/**"], False),
    ],
)
def test_a_submodule_that_moves_may_change_any_file_in_it(hub, plan, project, paths, owed):
    hub.commit_to_main(config=config(suites={"gemm": suite("gemm", paths=paths)}))
    (project.path / "ext/lib").mkdir(parents=True)
    project.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},ext/lib")
    hub.commit_to_main()
    project.git("update-index", "--cacheinfo", f"160000,{'2' * 40},ext/lib")
    assert plan(hub.changed(hub.open_pull())).started == owed


@pytest.mark.parametrize("loose", [{"threshold": "60%"}, {"fail-on": []}])
def test_a_gate_that_main_tightens_takes_the_green_away(hub, plan, loose):
    hub.commit_to_main(config=config(**loose))
    pull = hub.open_pull(SLOW_GEMM)
    plan(hub.changed(pull)).finish()
    assert overall(hub, pull) == "success"
    hub.commit_to_main(config=config())
    WorkflowRun(hub, hub.pushed()).step("refresh")
    assert overall(hub, pull) == "pending"
    plan(hub.comment(pull, "/benchmark --changed")).finish()
    assert overall(hub, pull) == "failure"


@pytest.mark.parametrize(
    ("old", "new", "finding"),
    [
        (config(suites={"gemm": suite("gemm", baseline="none")}), config(), "Regression"),
        (
            gemm_with(cost=costs("gemm")) | {"threshold": "60%"},
            gemm_with(cost=costs("gemm", **{"fail-if": "150"})) | {"threshold": "60%"},
            "Fail",
        ),
    ],
    ids=["baseline", "fail-if"],
)
def test_so_does_a_check_that_main_turns_on(hub, plan, old, new, finding):
    hub.commit_to_main(config=old)
    pull = hub.open_pull(SLOW_GEMM)
    plan(hub.changed(pull)).finish()
    assert overall(hub, pull) == "success"
    hub.commit_to_main(config=new)
    plan(hub.label(pull, "ready")).finish()
    assert hub.statuses(pull.head)["benchbot/gemm"]["description"].startswith(finding)


def test_a_run_that_closing_cancels_is_not_reported_as_a_fault_to_fix(hub, plan):
    pull = hub.open_pull(HARMLESS)
    run = plan(hub.changed(pull))
    plan(hub.close(pull))
    run.report()
    (said,) = hub.said(pull)
    assert ("was closed before" in said, "Fix what failed" in said) == (True, False)
    assert overall(hub, pull) != "success"
    plan(hub.reopen(pull)).finish()
    assert ("was closed before" in hub.said(pull)[0], overall(hub, pull)) == (False, "success")
