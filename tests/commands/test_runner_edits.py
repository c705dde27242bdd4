"""A local change to the runner, where both sides are measured on head's."""

import pytest

from tests.support.standins import config, print_time

ONE, THREE = {"launcher": "env N=1"}, {"launcher": "env N=3"}


def on(machines, **suite):
    return config({"b": print_time("row", "${N:-1}")}, suite, runners=machines)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (on({"lab": ONE}), on({"lab": THREE})),
        (on({"lab": ONE}), on({"renamed": THREE})),
        (on({"lab": ONE}, runners=["lab"]), on({"lab": ONE, "new": THREE}, runners=["new"])),
        (on({"lab": ONE}, baseline="none"), on({"lab": THREE}, baseline="none")),
    ],
)
def test_an_edited_launcher_does_not_pass(project, before, after):
    project.commit(config=before)
    project.commit(config=after)
    outcome = project.run()
    assert outcome.status == 1
    assert "change to launcher of runner" in outcome.comment


def test_nor_does_one_in_the_working_tree(project):
    project.commit(config=on({"lab": ONE}))
    project.write(config=on({"lab": THREE}))
    assert project.report("run").verdicts == {"row": "incomparable"}
    assert project.report("run", "--in-place").verdicts == {"row": "unchanged"}


def test_a_branch_that_is_behind_changes_nothing(project):
    behind = project.commit(config=on({"lab": ONE}))
    project.commit(config=on({"lab": THREE}))
    project.git("checkout", "--quiet", "-b", "topic", behind)
    project.commit({"code": "new"})
    assert project.report("run", "--base", "main").verdicts == {"row": "unchanged"}


def test_a_variable_is_measured_also_under_a_new_name(project):
    project.commit(config=on({"lab": {"env": {"N": "1"}}}))
    project.commit(config=on({"renamed": {"env": {"N": "3"}}}))
    assert project.run().verdicts == {"row": "regressed"}


def test_bisect_does_not_deny_a_slowdown_that_it_cannot_see(project):
    good = project.commit(config=on({"lab": ONE}))
    bad = project.commit(config=on({"lab": THREE}))
    done = project.benchbot("bisect", "--good", good, "--bad", bad)
    assert "cannot be compared: the change to launcher" in done.stderr


@pytest.mark.parametrize(
    ("before", "after", "verdict"),
    [
        ({"env": {"N": "1"}}, {"env": {"N": "3"}}, "incomparable"),
        (ONE, THREE, "incomparable"),
        (ONE, ONE, "unchanged"),
    ],
)
def test_a_bad_config_in_base_hides_no_edit(project, before, after, verdict):
    project.commit(config=on({"lab": before | {"unknown": 1}}))
    project.commit(config=on({"lab": after}))
    assert project.run().verdicts == {"row": verdict}
