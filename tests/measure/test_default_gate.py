"""What was not compared does not pass, and the report says the line that mends it."""

import re

import pytest
import yaml

from tests.support.project import CONFIG
from tests.support.standins import RUN, config, costs, echo, print_time

BUILT = print_time("k", "$(cat built)")


def after_the_mend(project, settings, outcome):
    """The same two commits' results, with the rule that the report offers."""
    line = re.search(r"- \{.*\}", " ".join(outcome.done.stdout.partition("Next:")[2].split()))[0]
    assert line in outcome.comment
    project.write(config={**settings, "rows": yaml.safe_load(line)})
    return project.report("run", "--base", "HEAD~1")


@pytest.mark.parametrize(
    ("head", "mended"),
    [
        ({"kept": 10}, {"kept": "unchanged"}),
        ({"kept": 10, 'new: "[1]"': 30}, {"kept": "unchanged", 'new: "[1]"': "regressed"}),
    ],
)
def test_a_row_that_vanished_or_was_renamed(project, head, mended):
    project.commit(costs({"kept": 10, "old<[a]*>": 10}), settings := config({"b": RUN}))
    project.commit(costs(head))

    outcome = project.run()

    assert (outcome.status, outcome.verdicts["old<[a]*>"]) == (1, "missing")
    assert after_the_mend(project, settings, outcome).verdicts == mended


@pytest.mark.slow
@pytest.mark.parametrize(
    ("head", "verdicts"),
    [
        ({"crc/Generic/1": 30, "crc/Generic/2": 10}, ["regressed", "unchanged", "unchanged"]),
        ({"copy": 30}, ["missing", "missing", "regressed"]),
    ],
)
def test_one_line_mends_a_whole_family_and_hides_no_slowdown(project, head, verdicts):
    base = {"crc/Portable/1": 10, "crc/Portable/2": 10, "copy": 10}
    project.commit(costs(base), settings := config({"b": RUN}))
    project.commit(costs({"copy": 10} | dict.fromkeys(head, 10)))
    outcome = project.run()
    assert (outcome.status, after_the_mend(project, settings, outcome).status) == (1, 0)

    project.write(costs({"copy": 10} | head))

    slowed = project.report("run", "--base", "HEAD~1")
    assert (slowed.status, sorted(slowed.verdicts.values())) == (1, verdicts)


def test_the_line_for_a_renamed_benchmark_spares_its_rows(project):
    project.commit(costs(b=10), config({"b": RUN}))
    project.commit(config=(settings := config({"bb": RUN})))

    mended = after_the_mend(project, settings, project.run())

    assert (mended.status, mended.verdicts) == (0, {"b": "new"})


@pytest.mark.parametrize("values", [[1, 2], {"files": "?.n"}])
@pytest.mark.parametrize("base_builds", [True, False])
def test_a_matrix_that_gains_a_variable_loses_nothing(project, values, base_builds):
    for more in {}, {"K": ["x"]}:
        benchmark = {"run": echo(("k", 1)), "matrix": {"N": values, **more}}
        build = "true" if more or base_builds else "false"
        project.commit({"1.n": "", "2.n": ""}, config({"b": benchmark}, {"build": build}))

    outcome = project.run()

    assert list(outcome.verdicts.values()) == ["unchanged" if base_builds else "incomparable"] * 2


def test_a_base_that_does_not_build(project):
    project.commit(config=(settings := config({"b": BUILT}, {"build": "cp cost built"})))
    project.commit({"cost": "30"})

    outcome = project.run()

    assert (outcome.status, outcome.verdicts) == (1, {"k": "incomparable"})
    assert after_the_mend(project, settings, outcome).status == 0


@pytest.mark.parametrize(("beside", "status"), [("", 1), (",max_err", 1), (",time (ms)", 0)])
def test_a_case_that_moved_and_has_no_direction(project, beside, status):
    def table(score):
        return f"name,widgets{beside}\nk,{score}{beside and ',0.5'}\n"

    settings = config({"b": {"run": "cat table", "format": {"csv": {"name": "name"}}}})
    project.commit({"table": table(10)}, settings)
    project.commit({"table": table(30)})

    outcome = project.run()

    assert outcome.status == status
    mended = after_the_mend(project, settings, outcome).report["rows"]
    assert "regressed" in [row["verdict"] for row in mended]


@pytest.mark.parametrize(
    ("spoil", "verdict"),
    [
        (lambda text: f"treshold: 2%\n{text}", "unchanged"),
        (lambda text: f"treshold: 2%\n{text.replace('30', '10')}", "incomparable"),
        (lambda text: text.replace("build:", "biuld:"), "incomparable"),
        (lambda text: f"{text.replace('30', '10')}\n]", "incomparable"),
    ],
)
def test_a_base_whose_config_is_bad(project, spoil, verdict):
    text = yaml.safe_dump(config({"b": BUILT}, {"build": "echo 30 > built"}))
    project.commit({CONFIG: spoil(text)})
    project.commit({CONFIG: text})

    outcome = project.run()

    assert (outcome.status, outcome.verdicts) == (verdict != "unchanged", {"k": verdict})


def test_the_change_that_adds_the_config_passes(project):
    project.commit({"README": ""})
    suite = {"build": "cp cost built"}
    project.commit({"cost": "10"}, config({"b": BUILT}, suite))

    outcome = project.run()

    assert (outcome.status, outcome.verdicts) == (0, {"k": "new"})


def test_a_variant_that_base_cannot_run_is_new(project):
    def sizes(*values):
        return config(
            {"b": {"run": f"test -e $N; {echo(('k', 1))}", "matrix": {"N": list(values)}}}
        )

    project.commit({"1": ""}, sizes(1))
    project.commit({"2": ""}, sizes(1, 2))

    outcome = project.run()

    assert (outcome.status, outcome.verdicts) == (0, {"k [N=1]": "unchanged", "k [N=2]": "new"})


def test_two_files_need_not_hold_the_same_rows_unless_the_config_says_so(project):
    project.write({"a.json": echo(("a", 1), ("b", 1))[6:-1], "b.json": echo(("a", 1))[6:-1]})
    assert project.benchbot("compare", "a.json", "b.json").returncode == 0
    project.write(config={"fail-on": ["missing"]})
    assert project.benchbot("compare", "a.json", "b.json").returncode == 1


@pytest.mark.slow
def test_programs_that_moved_are_let_pass_by_the_offered_rule(project):
    for folder in "build", "out":
        benchmark = {"run": "sh $P", "matrix": {"P": {"files": f"{folder}/*"}}}
        settings = config({"b": benchmark}, {"build": f"mkdir {folder}; cp a b {folder}"})
        project.commit(dict.fromkeys("ab", echo(("k", 1))), settings)

    outcome = project.run()

    assert (outcome.status, after_the_mend(project, settings, outcome).status) == (1, 0)
