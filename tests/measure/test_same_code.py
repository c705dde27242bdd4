"""Set-ups in which both sides could run one code: each is measured rightly, or warned of."""

import pytest

from tests.support.standins import config, echo, print_time

STEADY = echo(("k", 1))
BUILT = print_time("k", "$(cat built)")
PROGRAM = {"source": f"#!/bin/sh\n{STEADY}"}


def warnings_of(project, benchmark, suite=None, *arguments, env=None):
    project.commit(PROGRAM, config({"b": benchmark}, suite))
    project.commit()
    return " ".join(project.run(*arguments, env=env).report["warnings"])


@pytest.mark.parametrize("folder", ["", "$BENCHBOT_CHECKOUT/"])
def test_a_sides_variable_replaces_the_default_that_others_are_made_from(project, folder):
    suite = {"env": {"ADAPTER": "v1", "LIBRARY": "$ADAPTER.so"}}
    settings = config({"b": print_time("k", "$(cat $LIBRARY)")}, suite)
    project.commit({"v1.so": "10", "v2.so": "20"}, settings)

    outcome = project.report("run", "--head-env", f"ADAPTER={folder}v2")

    assert outcome.rows["k"]["values"] == [0.01, 0.02]


def test_base_is_built_with_its_own_commits_flags(project):
    for flags in "10", "20":
        suite = {"build": "printenv CXXFLAGS > built", "env": {"CXXFLAGS": flags}}
        project.commit(config=config({"b": BUILT}, suite))

    assert project.run().verdicts == {"k": "regressed"}


def test_suites_share_no_step_that_depends_on_a_variable_of_theirs(project):
    def suite(cost):
        return {
            "env": {"COST": cost, "FLAGS": "$COST"},
            "setup": "echo $FLAGS > $BENCHBOT_SHARED/$FLAGS",
            "build": "cp $BENCHBOT_SHARED/$FLAGS built",
            "benchmarks": {"b": {"run": BUILT}},
        }

    project.commit(config={"suites": {"one": suite("10"), "two": suite("20")}})
    project.commit()

    assert [row["values"] for row in project.run().report["rows"]] == [[0.01] * 2, [0.02] * 2]


def test_an_overwritten_build_is_made_again(project):
    def suites(*costs):
        built = [{"build": f"echo {c} > built", "benchmarks": {"b": {"run": BUILT}}} for c in costs]
        return {"suites": dict(zip("abc", built, strict=True))}

    project.commit(config=suites(10, 20, 10))
    project.commit(config=suites(20, 20, 20))

    verdicts = [row["verdict"] for row in project.run().report["rows"]]

    assert verdicts == ["regressed", "unchanged", "regressed"]


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("$BENCHBOT_HEAD/program", "names the program that head built"),
        ('cd "$BENCHBOT_HEAD" && ./program', "changes to head's checkout"),
    ],
)
def test_heads_build_on_both_sides(project, command, words):
    assert words in warnings_of(project, command, {"build": "cp source program"})


def test_heads_program_with_each_sides_library_is_fine(project):
    suite = {"build": "cp source program", "env": {"PLUGIN": "$BENCHBOT_CHECKOUT/plugin.so"}}
    assert warnings_of(project, "$BENCHBOT_HEAD/program", suite) == ""


@pytest.mark.parametrize("first", ["", "$BENCHBOT_CHECKOUT/build:"])
def test_the_machines_library_ahead_of_the_built_one(project, tmp_path, first):
    (tmp_path / "librocblas.so.4").touch()
    suite = {
        "build": "mkdir build; touch build/librocblas.so.4",
        "env": {"LD_LIBRARY_PATH": f"{first}$LD_LIBRARY_PATH"},
    }

    warnings = warnings_of(project, STEADY, suite, env={"LD_LIBRARY_PATH": str(tmp_path)})

    assert ("its own librocblas.so.4" in warnings) == (not first)


def test_one_kernel_cache_from_the_config(project):
    suite = {"env": {"TORCH_EXTENSIONS_DIR": "$BENCHBOT_SHARED/extensions"}}
    assert "one TORCH_EXTENSIONS_DIR" in warnings_of(project, STEADY, suite)


def test_a_setup_that_names_a_sides_variable(project):
    suite = {"setup": "echo $VERSION > $BENCHBOT_SHARED/library"}
    assert "neither side's VERSION" in warnings_of(project, STEADY, suite, "--head-env=VERSION=2")


def test_a_changed_script_that_the_matrix_names(project):
    benchmark = {"run": 'sh "$KERNEL".sh', "matrix": {"KERNEL": ["gemm", "scan"]}}
    project.commit({"gemm.sh": STEADY, "scan.sh": STEADY}, config({"b": benchmark}))
    project.commit({"scan.sh": f"{STEADY}\n"})

    (warning,) = project.run().report["warnings"]

    assert warning.startswith("scan.sh differs")
