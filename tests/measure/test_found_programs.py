"""A matrix with `files`, whose variants are known only after the build."""

import json

import pytest

from tests.support.standins import config, echo

BUILD = "mkdir -p build/bench_dir; cp src/bench_* build/"
FOUND = {"run": '"$PROGRAM"', "matrix": {"PROGRAM": {"files": "build/bench_*"}}}


def program(name, cost):
    script = f'#!/bin/sh\necho "$0" >> "${{JOURNAL:-/dev/null}}"\n{echo(("k", cost))}\n'
    return {f"src/bench_{name}": script}


def row(name):
    return f"k [PROGRAM=build/bench_{name}]"


@pytest.fixture
def programs(project):
    files = program("same", 1) | program("slow", 1) | program("old", 1) | program("$a b", 1)
    project.commit(files, config({"all": FOUND}, {"build": BUILD}))
    return project


def test_each_program_is_a_variant_and_one_side_may_lack_it(programs, tmp_path):
    programs.commit(program("slow", 2) | program("new", 1) | {"src/bench_old": None})

    outcome = programs.run(env={"JOURNAL": str(tmp_path / "journal")})

    assert outcome.verdicts == {
        row("$$a b"): "unchanged",
        row("new"): "new",
        row("same"): "unchanged",
        row("slow"): "regressed",
        row("old"): "missing",
    }
    assert (outcome.report["failures"], outcome.report["warnings"]) == ([], [])
    assert (tmp_path / "journal").read_text().count("bench_old") == 1
    assert "--benchmark 'all [PROGRAM=build/bench_slow]'" in outcome.comment


@pytest.mark.parametrize(
    ("build", "glob", "lost"),
    [
        (f"{BUILD}; mv build out", "out/bench_*", ["$$a b", "old", "same", "slow"]),
        (BUILD, "build/bench_s*", ["$$a b", "old"]),
    ],
)
def test_base_has_the_programs_that_its_own_glob_finds(programs, build, glob, lost):
    moved = {**FOUND, "matrix": {"PROGRAM": {"files": glob}}}
    programs.commit(config=config({"all": moved}, {"build": build, "fail-on": "missing"}))

    outcome = programs.run()

    assert outcome.status == 1
    assert [name for name, v in outcome.verdicts.items() if v == "missing"] == list(map(row, lost))


@pytest.mark.parametrize("lost", [[], ["old"]])
def test_a_glob_that_becomes_a_list_loses_only_what_the_list_lacks(programs, lost):
    names = [f"build/bench_{name}" for name in ("$$a b", "old", "same", "slow") if name not in lost]
    programs.commit(
        config=config({"all": {**FOUND, "matrix": {"PROGRAM": names}}}, {"build": BUILD})
    )

    missing = [name for name, verdict in programs.run().verdicts.items() if verdict == "missing"]

    assert missing == [f"all [PROGRAM=build/bench_{name}]" for name in lost]


def test_a_lost_program_is_missing_even_if_it_failed_on_base(programs):
    programs.commit({"src/bench_old": "#!/bin/false\n"})
    programs.commit({"src/bench_old": None})

    assert programs.run().verdicts["all [PROGRAM=build/bench_old]"] == "missing"


@pytest.mark.parametrize(
    ("matrix", "reason"),
    [
        (
            {"PROGRAM": {"files": ["build/bench_*", "out/*"]}},
            "no file matches out/* after the build",
        ),
        ({**FOUND["matrix"], "N": list(range(300))}, "1200 combinations; the limit is 1000"),
    ],
)
def test_no_program_or_too_many_is_a_failure(programs, matrix, reason):
    programs.commit(config=config({"all": {**FOUND, "matrix": matrix}}, {"build": BUILD}))

    outcome = programs.run()

    assert outcome.status == 1
    (failure,) = outcome.report["failures"]
    assert reason in failure["reason"]


def test_prebuilt_programs_have_one_name_on_both_sides(project, tmp_path):
    matrix = {"PROGRAM": {"files": "$BENCHBOT_INPUT/src/bench_*"}}
    project.commit(config=config({"all": {**FOUND, "matrix": matrix}}))
    project.commit()
    for side, cost in ("base", 1), ("head", 2):
        type(project)(tmp_path / side).write(program("a", cost))

    outcome = project.run("--base-input", tmp_path / "base", "--head-input", tmp_path / "head")

    assert outcome.verdicts == {"k [PROGRAM=$BENCHBOT_INPUT/src/bench_a]": "regressed"}


@pytest.mark.slow
def test_a_stored_baseline_knows_the_programs(programs):
    programs.commit(config=config({"all": FOUND}, {"build": BUILD, "baseline": "stored"}))
    programs.run("--save", "main")
    programs.commit(program("slow", 2) | program("new", 1) | {"src/bench_old": None})

    outcome = programs.run()

    verdicts = [outcome.verdicts[row(name)] for name in ("same", "slow", "new", "old")]
    assert verdicts == ["unchanged", "regressed", "new", "missing"]
    measured = json.loads((outcome.folder / "runs/base.json").read_text())["benchmarks"]
    assert [each["variant"] for each in measured] == ["PROGRAM=build/bench_slow"]


@pytest.mark.slow
def test_bisect_follows_one_program(programs):
    good = programs.git("rev-parse", "HEAD")
    commits = [programs.commit(program("slow", cost)) for cost in (1, 2, 2)]

    done = programs.benchbot("bisect", "--good", good, "--bad", commits[-1], "--row", row("slow"))

    assert done.returncode == 0, done.stderr
    assert commits[1][:7] in done.stdout.splitlines()[1]


def found_by(glob, **env):
    benchmark = {"run": '"$PROGRAM"', "env": env, "matrix": {"PROGRAM": {"files": glob}}}
    return config({"all": benchmark})


@pytest.mark.parametrize(
    ("glob", "old", "new", "lost"),
    [
        ("$WHERE/bench_*", "src", "other", "src/bench_slow"),
        ("$WHERE/bench_*", "$BENCHBOT_CHECKOUT/src", "other", "src/bench_slow"),
        ("*/bench_$WHERE", "*", "same", "src/bench_slow"),
    ],
)
def test_heads_env_cannot_move_or_narrow_bases_glob(project, glob, old, new, lost):
    files = program("slow", 1) | {"other/bench_same": program("same", 1)["src/bench_same"]}
    project.commit(files, found_by(glob, WHERE=old))
    project.commit(program("slow", 3), found_by(glob, WHERE=new))

    assert project.run().verdicts[f"k [PROGRAM={lost}]"] == "missing"


def test_a_glob_that_is_only_spelled_anew_loses_no_program(project):
    project.commit(program("same", 1), found_by("src/bench_*"))
    project.commit({}, found_by("$WHERE/bench_*", WHERE="src"))

    assert project.run().verdicts == {"k [PROGRAM=$WHERE/bench_same]": "unchanged"}


def test_heads_env_cannot_narrow_bases_sizes(project):
    def sized(glob):
        return config({"all": {"sizes": "$LIBS", "env": {"LIBS": glob}}})

    project.commit({"lib/a": "1", "lib/b": "1"}, sized("lib/*"))
    project.commit({"lib/a": "111"}, sized("lib/b"))

    assert project.run().verdicts == {"lib/a": "missing", "lib/b": "unchanged"}


def test_a_renamed_variable_is_not_told_as_a_lost_file(project):
    project.commit(program("same", 1), found_by("src/bench_*"))
    project.commit({}, config({"all": {"run": "$P", "matrix": {"P": {"files": "src/bench_*"}}}}))

    assert "head does not have this variant" in project.run().comment
