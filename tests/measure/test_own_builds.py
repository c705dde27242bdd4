"""A side owns its build and its settings, and head owns the workload."""

from dataclasses import replace

import pytest

from bot.config import load_config
from bot.config.experiment import Settings
from bot.git import Repo
from bot.measure.sides.workload import edited_setups
from tests.support.jobs import job_for
from tests.support.processes import is_running
from tests.support.project import CONFIG
from tests.support.standins import config, echo, print_time

BUILT = print_time("k", "$(cat built)")
MAKEFILE = "built: fp32 fp16\n\tcp $(TYPE) built\n"


@pytest.mark.parametrize("cache", [False, True])
@pytest.mark.parametrize(
    "suite_for",
    [
        lambda kind: {"build": f"make TYPE={kind}"},
        lambda kind: {"build": "make", "env": {"TYPE": kind}},
    ],
)
def test_suites_that_build_differently_do_not_share_a_folder(project, suite_for, cache):
    rest = {"benchmarks": {"b": {"run": BUILT}}, "cache": cache}
    suites = {kind: suite_for(kind) | rest for kind in ("fp32", "fp16")}
    project.commit({"Makefile": MAKEFILE, "fp32": "20", "fp16": "10"}, {"suites": suites})
    project.commit({"fp16": "30"})

    outcome = project.run()

    values = {row["suite"]: row["values"] for row in outcome.report["rows"]}
    assert (outcome.status, values) == (1, {"fp32": [0.02, 0.02], "fp16": [0.01, 0.03]})


def test_suites_that_build_in_their_launches_do_not_share_a_folder(project):
    suites = {
        k: {"benchmarks": {"b": {"run": f"make -s TYPE={k}; {BUILT}"}}} for k in ("fp32", "fp16")
    }
    project.commit({"Makefile": MAKEFILE, "fp32": "20", "fp16": "10"}, {"suites": suites})
    project.commit({"fp16": "30"})

    assert [row["values"] for row in project.run().report["rows"]] == [[0.02, 0.02], [0.01, 0.03]]


@pytest.mark.parametrize("started_by", ["run", "build"])
def test_a_daemon_of_one_side_does_not_answer_the_other(project, tmp_path, started_by):
    state = tmp_path / "daemon"
    start = (
        f"if ! kill -0 $(cat {state}.pid) 2>/dev/null; then cp cost {state}.cost; "
        f"(env -i setsid sleep 900 >/dev/null 2>&1 & echo $! > {state}.pid); fi; "
    )
    suite = {"build": start} if started_by == "build" else {}
    project.commit(
        {"cost": "10"}, config({"b": start + print_time("k", f"$(cat {state}.cost)")}, suite)
    )
    project.commit({"cost": "30"})

    assert project.run().rows["k"]["values"] == [0.01, 0.03]
    assert not is_running(state.with_suffix(".pid").read_text().strip())


@pytest.mark.parametrize("before", [{"COST": "10"}, {}])
def test_a_suites_env_that_acts_at_run_time_is_each_sides_own(project, before):
    for env in before, {"COST": "30"}:
        project.commit(config=config({"b": print_time("k", "${COST:-10}")}, {"env": env}))

    outcome = project.run()

    assert (outcome.status, outcome.rows["k"]["values"]) == (1, [0.01, 0.03])


def test_base_keeps_a_variable_that_head_moves_to_the_suite(project):
    run, env = print_time("k", "$(($(cat cost) / ${THREADS:-1}))"), {"env": {"THREADS": "4"}}
    project.commit({"cost": "40"}, config({"b": {"run": run, **env}}))
    project.commit({"cost": "120"}, config({"b": run}, env))

    outcome = project.run()

    assert (outcome.status, outcome.rows["k"]["values"]) == (1, [0.01, 0.03])
    assert outcome.report["warnings"] == outcome.report["environment"] == []


def test_a_command_with_a_variable_that_only_head_sets_does_not_pass(project):
    project.commit({"cost": "10"}, config({"b": print_time("k", "$(($(cat cost) * 2))")}))
    run = print_time("k", "$(($(cat cost) * ${SIZE:-8}))")
    project.commit({"cost": "30"}, config({"b": run}, {"env": {"SIZE": "2"}}))

    outcome = project.run()

    assert (outcome.status, outcome.verdicts) == (1, {"k": "incomparable"})
    assert "$SIZE, which base does not set" in outcome.rows["k"]["reason"]


@pytest.mark.parametrize("setup", ["true", None])
@pytest.mark.parametrize(
    ("runner", "settings", "words"),
    [
        ({"image": "rocm:2"}, Settings(), "the image"),
        ({"env": {"V": "2"}}, Settings(), "`V`"),
        ({}, Settings(image="rocm:2"), "the image"),
        ({}, Settings({"V": "2"}), "`V`"),
    ],
)
def test_one_setup_for_two_settings_is_doubted(project, setup, runner, settings, words):
    old, new = (
        config({"b": "true"}, {"setup": setup}, runners={"r": {"image": "rocm:1", **own}})
        for own in ({}, runner)
    )
    commits = project.commit(config=old), project.commit(config=new)
    job = job_for(project, load_config(project.path / CONFIG), commits[1])
    job = job.between(Repo(project.path), *commits)
    job = replace(job, head=job.head.with_settings(settings))

    told = [f"differ in {words}, but `setup`" in each for each in edited_setups(job, (), {})]

    assert told == [True] * bool(setup)


def test_base_has_a_virtual_environment_only_if_its_own_config_says_so(project):
    for python in False, True:
        command = print_time("k", "$([[ $VIRTUAL_ENV = ${PWD%/*}/venv ]] && echo 2 || echo 1)")
        project.commit(config=config({"b": command}, {"python": python}))

    assert project.run().rows["k"]["values"] == [0.001, 0.002]


@pytest.mark.parametrize(
    ("suite", "files", "words"),
    [
        ({"setup": "./fetch.sh 2"}, {}, "edits `setup`"),
        ({"setup": None}, {}, "edits `setup`"),
        ({}, {"fetch.sh": "#!/bin/sh\n: 2"}, "edits fetch.sh, which `setup` uses"),
        ({}, {"ci/pins.txt": "2"}, "edits ci/pins.txt, which `setup` uses"),
        ({"env": {"VERSION": "2"}}, {}, "edits the suite's `env`, which `setup` uses"),
    ],
)
def test_an_edit_of_the_setup_makes_the_headline_yellow(project, suite, files, words):
    benchmarks, before = {"b": echo(("k", 1))}, {"setup": "./fetch.sh 1"}
    scripts = {"fetch.sh": "#!/bin/sh\nsh ci/get.sh", "ci/get.sh": 'cat "$(dirname $0)/pins.txt"'}
    project.commit({**scripts, "ci/pins.txt": "1"}, config(benchmarks, before))
    project.commit(files, config(benchmarks, before | suite))

    outcome = project.run()

    assert outcome.status == 0
    assert "🟡" in outcome.comment.split("###")[0]
    assert words in outcome.report["warnings"][0]


@pytest.mark.slow
@pytest.mark.parametrize("edited", ["Makefile", "pins.mk", "kernel.c"])
def test_the_files_that_the_setup_opens_count_and_no_others(project, edited):
    files = {"Makefile": "include pins.mk\ndeps:\n\tgit status\n", "pins.mk": "", "kernel.c": ""}
    project.commit(files, config({"b": echo(("k", 1))}, {"setup": "make deps"}))
    project.commit({edited: f"{files[edited]}# edited\n"})

    outcome, is_read = project.run(), edited != "kernel.c"

    assert ("🟡" if is_read else "🟢") in outcome.comment.split("###")[0]
    told = [f"edits {edited}, which `setup` uses" in each for each in outcome.report["warnings"]]
    assert told == [True] * is_read


def test_one_edit_is_told_once_for_all_suites_whose_setup_uses_it(project):
    suite = {"setup": "cat pins.txt", "benchmarks": {"b": {"run": print_time("k", "1")}}}
    project.commit({"pins.txt": "1"}, {"suites": {"one": suite, "two": suite}})
    project.commit({"pins.txt": "2"})

    (warning,) = project.run().report["warnings"]

    assert warning.startswith("In one, two, this change edits pins.txt")


def test_an_edit_of_the_workload_is_told_and_stays_green(project):
    for size in "1", "3":
        project.commit(config=config({"b": {"run": print_time("k", "$N"), "env": {"N": size}}}))

    outcome = project.run()

    assert outcome.rows["k"]["values"] == [0.003, 0.003]
    assert "🟢" in outcome.comment.split("###")[0]
    (warning,) = outcome.report["warnings"]
    assert "`env` of b. Both sides used the new workload" in warning


def test_each_side_has_the_sizes_that_its_own_config_names(project):
    project.commit({"old.bin": "x", "both.bin": "x"}, config({"b": {"sizes": ["old.bin"]}}))
    project.commit({"new.bin": "xxx"}, config({"b": {"sizes": ["new.bin", "both.bin"]}}))

    outcome = project.run()

    assert outcome.verdicts == {"new.bin": "new", "both.bin": "unchanged", "old.bin": "missing"}
    assert outcome.report["failures"] == []


def test_what_setup_writes_into_heads_checkout_is_there_for_every_suite(project):
    def suite(build):
        run = print_time("k", "$(cat $BENCHBOT_HEAD/data)")
        return {"setup": "echo 7 > data", "build": build, "benchmarks": {"b": {"run": run}}}

    project.commit(config={"suites": {"one": suite(": 1"), "two": suite(": 2")}})
    project.commit()

    assert [row["values"] for row in project.run().report["rows"]] == [[0.007, 0.007]] * 2
