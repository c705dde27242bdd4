"""Neither side gains from its place, or sees the other's files."""

import json

from tests.support.standins import RUN, config, costs, echo, launches, print_time, side_of


def test_environments_are_alike_separate_and_hold_no_token(project, tmp_path):
    journal = tmp_path / "journal"
    project.commit(costs(a=1), config({"b": f"{RUN} {journal}"}))
    project.commit()
    secrets = dict.fromkeys(["GITHUB_TOKEN", "INPUT_TOKEN", "ACTIONS_RUNTIME_TOKEN"], "s3cret")

    project.run(
        env={
            **secrets,
            "INPUT_LEN": "512",
            "TRITON_CACHE_DIR": "/one/cache",
            "RUNNER_TRACKING_ID": "t",
        }
    )

    envs = {side_of(each): each["env"] for each in launches(journal)}
    base, head = envs["base"], envs["head"]
    assert {k: len(v) for k, v in base.items()} == {k: len(v) for k, v in head.items()}
    own = {"HOME", "TMPDIR", "XDG_CACHE_HOME", "TRITON_CACHE_DIR", "BENCHBOT_CHECKOUT"}
    assert own <= {name for name in base if base[name] != head[name]}
    assert base["BENCHBOT_HEAD"] == head["BENCHBOT_CHECKOUT"]
    assert base["BENCHBOT_SHARED"] == head["BENCHBOT_SHARED"]
    assert "s3cret" not in json.dumps(envs)
    assert (head["RUNNER_TRACKING_ID"], head["INPUT_LEN"]) == ("t", "512")


def test_a_kernel_behind_a_cache_in_home_is_caught(project):
    jit = "mkdir -p ~/.jit; [ -e ~/.jit/k ] || cp kernel ~/.jit/k; "
    project.commit({"kernel": "10"}, config({"b": jit + print_time("k", "$(cat ~/.jit/k)")}))
    project.commit({"kernel": "15"})

    assert project.run().verdicts == {"k": "regressed"}


def test_each_side_has_its_own_build_and_heads_run(project, tmp_path):
    builds = tmp_path / "builds"

    def settings(cost, name):
        suite = {
            "build": f"echo {cost} | tee built >> {builds}",
            "benchmarks": {"b": {"run": print_time(name, "$(cat built)")}},
        }
        return {"suites": {"one": suite, "two": json.loads(json.dumps(suite))}}

    project.commit(config=settings(10, "old name"))
    project.commit(config=settings(20, "k"))

    rows = project.run().report["rows"]

    assert [(row["name"], row["values"]) for row in rows] == [("k", [0.01, 0.02])] * 2
    assert sorted(builds.read_text().split()) == ["10", "20"]


def test_a_result_file_is_never_read_twice(project):
    once = f"[ -e wrote ] || {echo(('a', 1))} > out.json; touch wrote"
    benchmarks = {
        "once": {"run": once, "results": ["out.json"]},
        "stale": {"run": "true", "results": ["committed.json"]},
        "by-pid": {"run": f"mkdir -p r; {echo(('p', 1))} > r/$$_stats.json", "results": "r/*.json"},
    }
    stale = json.dumps([{"name": "old", "unit": "ms", "value": 1}])
    project.commit({"committed.json": stale}, config(benchmarks))
    project.commit()

    outcome = project.run()

    assert outcome.verdicts == {"p": "unchanged"}
    assert {each["benchmark"]: each["reason"] for each in outcome.report["failures"]} == {
        "once": "no results: no new file matches out.json",
        "stale": "no results: no new file matches committed.json",
    }


def test_one_name_in_two_files_gives_two_rows(project):
    command = f"{echo(('k', 1))} > fp16.json; {echo(('k', 2))} > fp32.json"
    project.commit(config=config({"b": {"run": command, "results": "fp*.json"}}))
    project.commit()

    values = {name: row["values"][1] for name, row in project.run().rows.items()}

    assert values == {"k [fp16.json]": 0.001, "k [fp32.json]": 0.002}


def test_a_checkout_path_in_a_name_is_dropped(project):
    command = """printf '[{"name": "%s/k.vmfb", "unit": "ms", "value": 1}]' "$PWD" """
    project.commit(config=config({"b": command}))
    project.commit()

    assert project.run().verdicts == {"k.vmfb": "unchanged"}


def test_a_name_is_the_same_whichever_folder_it_holds(project):
    command = print_time("sh '$BENCHBOT_HEAD'/b.sh '$BENCHBOT_SHARED'/data", 1)
    project.commit(config=config({"b": command}))
    project.commit()

    assert project.run().verdicts == {"sh b.sh $BENCHBOT_SHARED/data": "unchanged"}


def test_sizes_and_wall_time(project):
    benchmarks = {
        "binary": {"sizes": ["out/*.bin", "absent.bin"]},
        "nap": {"run": "sleep 0.05", "format": "time", "rounds": {"max": 1}},
    }
    suite = {"build": "mkdir out; cp source out/k.bin"}
    project.commit({"source": "x" * 100}, config(benchmarks, suite))
    project.commit({"source": "x" * 150})

    outcome = project.run()

    size = outcome.rows["out/k.bin"]
    assert (size["values"], size["verdict"], size["confirmed"]) == ([100, 150], "regressed", True)
    assert (outcome.rows["nap"]["metric"], outcome.rows["nap"]["unit"]) == ("time", "s")
    assert min(outcome.rows["nap"]["values"]) >= 0.05
    assert {each["name"] for each in outcome.report["failures"]} == {"absent.bin"}


def test_a_changed_script_is_warned_of_unless_both_use_heads(project):
    script = "#!/bin/sh\n" + echo(("a", 1))
    benchmarks = {"own": "./own.sh", "heads": "$BENCHBOT_HEAD/heads.sh"}
    project.commit({"own.sh": script, "heads.sh": script}, config(benchmarks))
    project.commit({"own.sh": script + "\n", "heads.sh": script + "\n"})

    (warning,) = project.run().report["warnings"]

    assert "$BENCHBOT_HEAD/own.sh" in warning


def test_a_command_that_names_the_users_checkout_is_warned_of(project):
    script = "#!/bin/sh\n" + echo(("a", 1))
    project.commit({"b.sh": script}, config({"b": f"{project.path}/b.sh"}))
    project.commit()

    (warning,) = project.run().report["warnings"]

    assert "same code" in warning


def test_prebuilt_files_reach_their_sides(project, tmp_path):
    for name, cost in ("old", "10"), ("new", "20"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "wheel").write_text(cost)
    project.commit(config=config({"b": print_time("k", "$(cat $BENCHBOT_INPUT/wheel)")}))
    project.commit()

    right = project.run("--base-input", tmp_path / "old", "--head-input", tmp_path / "new")
    mixed_up = project.run("--base-input", tmp_path / "new", "--head-input", tmp_path / "new")

    assert (right.rows["k"]["values"], right.report["warnings"]) == ([0.01, 0.02], [])
    assert "prebuilt files are identical" in mixed_up.report["warnings"][0]
