"""`setup`, `matrix`, `env`, `runners`, `launcher` and `baseline`."""

import json

import pytest

from bot.config import load_config
from bot.execute import open_executor
from bot.git import Repo
from bot.measure.progress import Silent
from tests.support.jobs import job_for
from tests.support.project import CONFIG
from tests.support.standins import RUN, config, costs, echo, launches, print_time, side_of

pytestmark = pytest.mark.slow


def test_setup_runs_once_and_its_folder_is_kept_within_one_scope(project, tmp_path):
    suite = {"setup": 'printf x >> "$BENCHBOT_SHARED/runs"'}
    command = print_time("runs", "$(wc -c < $BENCHBOT_SHARED/runs)")
    commit = project.commit(config=config({"a": command, "b": command}, suite))

    def setups_seen(scope):
        settings = load_config(project.path / CONFIG)
        job = job_for(project, settings, commit, scope=scope)
        with open_executor(Repo(project.path), Silent()) as executor:
            measurement = executor.execute(job, tmp_path / "out")
        runs = measurement.base, measurement.head
        return {round(value * 1000) for run in runs for _, value in run.values().values()}

    scopes = "pr-1", "pr-1", "main", "pr-2", "main"
    assert [setups_seen(scope) for scope in scopes] == [{1}, {2}, {1}, {1}, {2}]


def test_a_failed_setup_fails_its_suite(project):
    project.commit(costs(a=1), config({"b": RUN}, {"setup": "echo no weights; exit 7"}))
    project.commit()

    outcome = project.run()

    assert [each["reason"] for each in outcome.report["failures"]] == [
        "setup failed: exit status 7"
    ]
    assert "no weights" in outcome.comment


def test_matrix_rows_are_distinct(project):
    benchmarks = {
        "tells": {
            "run": """printf '[{"name": "sgemm/%s", "unit": "ms", "value": 1}]' $SIZE""",
            "matrix": {"SIZE": [1024, 4096]},
        },
        "mute": {"run": print_time("k", "$((M * N))"), "matrix": {"M": [2, 3], "N": [5]}},
        "listed": {
            "run": print_time("k", "$COST"),
            "matrix": [{"name": "small", "COST": 1}, {"name": "large", "COST": 9}],
        },
    }
    project.commit(config=config(benchmarks))
    project.commit()

    rows = project.run().report["rows"]

    assert [(row["benchmark"], row["name"], round(row["values"][1] * 1000)) for row in rows] == [
        ("tells", "sgemm/1024", 1),
        ("tells", "sgemm/4096", 1),
        ("mute", "k [M=2 N=5]", 10),
        ("mute", "k [M=3 N=5]", 15),
        ("listed", "k [small]", 1),
        ("listed", "k [large]", 9),
    ]


def test_env_expands_level_by_level_and_is_recorded_unexpanded(project, tmp_path):
    journal = tmp_path / "journal"
    benchmark = {
        "run": f"{RUN} {journal}",
        "matrix": {"N": ["010"]},
        "env": {"C": "${B}c$N$UNSET $$5", "LIB": "$BENCHBOT_CHECKOUT/lib"},
    }
    runners = {"r": {"env": {"A": "$OUTER-a"}}}
    project.commit(costs(a=1), config({"b": benchmark}, {"env": {"B": "$A-b"}}, runners=runners))
    project.commit()

    outcome = project.run(env={"OUTER": "hidden"})

    for launch in launches(journal):
        assert launch["env"]["C"] == "hidden-a-bc010 $5"
        assert launch["env"]["LIB"] == f"{launch['cwd']}/lib"
    assert "hidden" not in outcome.comment


def test_two_settings_of_one_working_tree(project):
    project.commit(config=config({"old": RUN}))
    benchmark = {"run": print_time("k", "$(cat $FILE)"), "env": {"FILE": "$ADAPTER.cost"}}
    project.write({"v1.cost": "10", "v2.cost": "5"}, config({"b": benchmark}))

    outcome = project.report("run", "--base-env", "ADAPTER=v1", "--head-env", "ADAPTER=v2")

    assert outcome.verdicts == {"k": "improved"}
    assert "ADAPTER=v2" in outcome.comment.splitlines()[0]


def test_a_suite_stays_on_its_runners(project):
    settings = {
        "runners": {"small": {}, "large": {}},
        "suites": {
            "any": {"benchmarks": {"b": {"run": echo(("a", 1))}}},
            "eight": {"runners": ["large"], "benchmarks": {"b": {"run": echo(("e", 1))}}},
        },
    }
    project.commit(config=settings)
    project.commit()

    assert set(project.run("--runner", "small").verdicts) == {"a"}
    assert set(project.run("--runner", "large").verdicts) == {"a", "e"}
    assert project.run("--runner", "small", "--suite", "eight").status == 2


def test_a_launcher_wraps_launches_and_not_builds(project):
    runners = {"slurm": {"launcher": "env 'COST=7'"}}
    suite = {"build": 'test -z "$COST"'}
    project.commit(config=config({"b": print_time("k", "$COST")}, suite, runners=runners))
    project.commit()

    assert project.run().rows["k"]["values"] == [0.007, 0.007]


def test_baseline_none_checks_budgets_and_builds_no_base(project, tmp_path):
    journal = tmp_path / "journal"
    budgets = [{"row": "a", "max": "5 ms"}]
    project.commit(
        costs(a=1), config({"b": f"{RUN} {journal}"}, {"baseline": "none"}, budgets=budgets)
    )
    project.commit(costs(a=6))

    outcome = project.run()

    assert outcome.status == 1
    assert [check["passed"] for check in outcome.report["budgets"]] == [False]
    assert set(map(side_of, launches(journal))) == {"head"}


def test_baseline_stored_builds_base_only_to_confirm_or_for_want_of_a_run(project, tmp_path):
    builds = tmp_path / "builds"
    suite = {"baseline": "stored", "build": f"basename $(dirname $PWD) >> {builds}"}

    def run(*arguments):
        builds.write_text("")
        outcome = project.run(*arguments)
        row = outcome.rows["a"]
        return row["verdict"], row["confirmed"], builds.read_text().split(), outcome

    project.commit(costs(a=1), config({"b": RUN}, suite))
    stored = project.commit()
    assert run("--save", "main")[:3] == ("unchanged", True, ["head", "base"])

    project.commit()
    assert run()[1:3] == (False, ["head"])

    project.commit()
    *_, outcome = run()
    assert stored[:7] in outcome.report["warnings"][0]

    project.commit(costs(a=2))
    assert run()[:3] == ("regressed", True, ["head", "base"])


@pytest.mark.parametrize(
    "edited", ["by head", "since the stored run", "in head's script", "in the suite's script"]
)
def test_a_stored_run_of_another_workload_is_no_baseline(project, edited):
    def commit(size, cost):
        path = "$BENCHBOT_HEAD/size.sh"
        named, of_suite = ("$SIZE", {"SIZE": path}) if "suite" in edited else (path, {})
        run = print_time("k", f"$(( $(sh {named}) * $(cat cost) ))")
        env, script = ({}, size) if "script" in edited else ({"N": size}, "$N")
        settings = config({"b": {"run": run, "env": env}}, {"baseline": "stored", "env": of_suite})
        project.commit({"cost": cost, "size.sh": f"echo {script}"}, settings)

    commit("30", "1")
    project.commit()
    project.run("--save", "main")
    if "since" in edited:
        commit("10", "1")
    commit("10", "3")

    assert project.run().rows["k"]["values"] == [0.01, 0.03]


def test_a_saved_run_is_a_further_column(project):
    project.commit(costs(a=1), config({"b": RUN}))
    project.commit()
    project.run("--save", "v1")
    project.commit(costs(a=2))
    project.commit()

    outcome = project.run("--compare", "v1")

    assert [(c["label"], c["role"]) for c in outcome.report["columns"]] == [
        ("base", "reference"),
        ("head", "candidate"),
        ("v1", "extra"),
    ]
    assert [round(change, 1) for change in outcome.rows["a"]["changes"][1:]] == [0, -0.5]
    assert json.loads((outcome.folder / "runs/base.json").read_text())["version"] == 1
