"""Set-ups in which both sides could run one code: each is measured rightly, or fails the gate."""

import compileall
import os
import shutil

import pytest

from tests.support.standins import config, echo, print_time

pytestmark = pytest.mark.slow

STEADY = echo(("k", 1))
BUILT = print_time("k", "$(cat built)")
PROGRAM = {"source": f"#!/bin/sh\n{STEADY}"}


def warnings_of(project, benchmark, suite=None, *arguments, env=None):
    project.commit(PROGRAM, config({"b": benchmark}, suite))
    project.commit()
    outcome = project.run(*arguments, env=env)
    warnings = " ".join(outcome.report["warnings"])
    verdict = "incomparable" if warnings else "unchanged"
    assert (outcome.status, outcome.verdicts) == (bool(warnings), {"k": verdict})
    return warnings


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


def test_suites_may_share_a_build_on_one_side_only(project):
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


@pytest.mark.parametrize(
    ("linked", "run", "verdict"),
    [
        ("program", "tool", "incomparable"),
        ("source", "tool", "incomparable"),
        ("program", "./program", "regressed"),
    ],
)
def test_a_link_on_the_path_into_the_users_checkout(project, tmp_path, linked, run, verdict):
    settings = config({"b": run}, {"build": "cp source program"})
    for cost in 10, 30:
        source = f"#!/bin/sh\n{print_time('k', str(cost))}"
        project.commit({"source": source, ".gitignore": "program"}, settings)
    shutil.copy(project.path / "source", project.path / "program")
    (tmp_path / "tools").mkdir()
    (tmp_path / "tools/tool").symlink_to(project.path / linked)

    outcome = project.run(env={"PATH": f"{tmp_path}/tools:{os.environ['PATH']}"})

    assert (outcome.status, outcome.verdicts) == (1, {"k": verdict})


def test_the_user_may_import_their_checkout_while_a_build_reads_its_own(project):
    users_tests = f"PYTHONPATH={project.path}/src python3 -c 'import gemm'"
    suite = {"build": f"{users_tests}; cut -d= -f2 src/gemm.py > cost"}
    settings = config({"b": print_time("k", "$(cat cost)")}, suite)
    for cost in 10, 30:
        project.commit({"src/gemm.py": f"COST={cost}"}, settings)

    assert project.run().verdicts == {"k": "regressed"}


@pytest.mark.parametrize(("path", "verdict"), [("", "incomparable"), ("src", "regressed")])
def test_a_build_whose_generator_imports_the_users_checkout(project, path, verdict):
    generate = "python3 -c 'import ops.gemm; print(ops.gemm.COST)' > cost"
    build = f"PYTHONPATH={path}:{project.path}/src {generate}"
    files = {"src/ops/__init__.py": "", "bench.sh": print_time("k", "$(cat cost)")}
    settings = config({"b": "sh bench.sh"}, {"build": build})
    for cost in 10, 30:
        project.commit(files | {"src/ops/gemm.py": f"COST = {cost}"}, settings)

    assert project.run().verdicts == {"k": verdict}


@pytest.mark.parametrize("bytecode", ["old", "new", "none"])
@pytest.mark.parametrize(("path", "verdict"), [("", "incomparable"), ("src", "regressed")])
def test_a_wrapper_whose_python_holds_the_users_checkout(
    project, tmp_path, path, verdict, bytecode
):
    wrapper = tmp_path / "in-environment"
    wrapper.write_text(f'#!/bin/sh\nPYTHONPATH=$PYTHONPATH:{project.path}/src exec "$@"\n')
    wrapper.chmod(0o755)
    cost = "$(python3 -c 'import ops.gemm; print(ops.gemm.COST)')"
    files = {"src/ops/__init__.py": "", "bench.sh": print_time("k", cost), ".gitignore": "*.pyc"}
    env = {"PYTHONPATH": path, "PYTHONDONTWRITEBYTECODE": "1" if bytecode == "none" else ""}
    settings = config({"b": f"{wrapper} sh bench.sh"}, {"env": env})
    for cost in 10, 30:
        project.commit(files | {"src/ops/gemm.py": f"COST = {cost}"}, settings)
    if bytecode == "old":
        compileall.compile_dir(project.path / "src", quiet=1)

    assert project.run().verdicts == {"k": verdict}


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


def test_two_settings_of_one_commit_may_share_its_program(project):
    project.commit(PROGRAM, config({"b": "$BENCHBOT_HEAD/program"}, {"build": "cp source program"}))

    assert project.report("run", "--head-env", "BACKEND=ck").status == 0


def costing(cost):
    return f"#!/bin/sh\n{echo(('k', cost))}"


@pytest.mark.parametrize(
    ("variable", "folder", "run"),
    [("PATH", "bin", "bench"), ("PYTHONPATH", "python/src", "python3 -m deep")],
)
def test_a_search_path_into_the_users_checkout_leads_to_each_sides_own(
    project, variable, folder, run
):
    for cost in 10, 30:
        module = f"import os; os.system({echo(('k', cost))!r})"
        project.commit(
            {"bin/bench": costing(cost), "python/src/deep.py": module}, config({"b": run})
        )

    outcome = project.run(env={variable: f"{project.path / folder}:{os.environ['PATH']}"})

    assert outcome.rows["k"]["values"] == [0.01, 0.03]


@pytest.mark.parametrize("cache", [False, True])
@pytest.mark.parametrize("folder", ["$BENCHBOT_SHARED", "{}"])
def test_builds_that_install_over_one_another(project, tmp_path, folder, cache):
    program = folder.format(tmp_path / "prefix") + "/bin/bench"
    suite = {"build": f"install -D source {program}", "cache": cache}
    project.commit({"source": costing(10)}, config({"b": program}, suite))
    project.commit({"source": costing(30)})

    for outcome in project.run(), project.run():
        assert (outcome.status, outcome.verdicts) == (1, {"k": "incomparable"})


def test_data_may_come_from_the_users_checkout(project):
    project.write({"weights/w.bin": "", ".gitignore": "weights"})
    assert (
        warnings_of(project, f": {project.path}/weights/w.bin {project.path}2/x.sh; {STEADY}") == ""
    )


CLIMBERS = {
    "sh $BENCHBOT_HEAD/scripts/b.sh": 'cd "$(dirname "$0")/.." && ./program',
    "python3 $BENCHBOT_HEAD/scripts/b.py": (
        "import pathlib, sys; sys.path.insert(0, str(pathlib.Path(__file__).parents[1])); "
        "import product"
    ),
}


def commit_product(project, cost, files=None, settings=None):
    module = f"import os; os.system({echo(('k', cost))!r})"
    project.commit({"source": costing(cost), "product.py": module, **(files or {})}, settings)


@pytest.mark.parametrize("server", [False, True])
@pytest.mark.parametrize("command", CLIMBERS)
def test_heads_script_that_finds_the_project_by_its_own_path(project, command, server):
    start = f"{command} > served; touch ready; sleep 60"
    served = {"server": {"start": start, "ready": "rm ready"}, "run": "cat served"}
    settings = config({"b": served if server else command}, {"build": "cp source program"})
    commit_product(project, 10, {command.partition("/")[2]: CLIMBERS[command]}, settings)
    commit_product(project, 30)

    outcome = project.run()

    assert (outcome.status, outcome.verdicts) == (1, {"k": "incomparable"})
    assert "led base to head's pro" in outcome.report["warnings"][0]


@pytest.mark.parametrize("named_by", ["suite", "runner", "script"])
@pytest.mark.parametrize(
    ("harness", "verdict"),
    [('cd "$(dirname "$0")/.." && ./program', "incomparable"), ("./program", "regressed")],
)
def test_heads_script_that_run_does_not_name(project, named_by, harness, verdict):
    env = {"env": {"HARNESS": "$BENCHBOT_HEAD/scripts"}}
    suite = {"build": "cp source program"} | (env if named_by == "suite" else {})
    top = {"runners": {"r": env}} if named_by == "runner" else {}
    folder = "$BENCHBOT_HEAD/scripts" if named_by == "script" else "$(printenv HARNESS)"
    files = {"scripts/b.sh": harness, "start.sh": f"sh {folder}/b.sh"}
    commit_product(project, 10, files, config({"b": "sh start.sh"}, suite, **top))
    commit_product(project, 30)

    outcome = project.run()

    assert (outcome.status, outcome.verdicts) == (1, {"k": verdict})


@pytest.mark.parametrize(
    ("build", "verdict"),
    [
        ("sh $BENCHBOT_HEAD/driver/make.sh", "incomparable"),
        ("cat $BENCHBOT_HEAD/*.c > built", "incomparable"),
        ("sh $BENCHBOT_HEAD/driver/make.sh $BENCHBOT_CHECKOUT", "regressed"),
        ("cat $BENCHBOT_HEAD/driver/main.c k.c > built", "regressed"),
    ],
)
def test_a_build_that_takes_its_harness_from_head(project, build, verdict):
    script = 'here=$(dirname "$0"); cat $here/main.c ${1:-$here/..}/k.c > built'
    files = {"driver/make.sh": script, "driver/main.c": "", "k.c": "10"}
    project.commit(files, config({"b": BUILT}, {"build": build}))
    project.commit({"driver/main.c": " ", "k.c": "30"})

    outcome = project.run()

    assert (outcome.status, outcome.verdicts) == (1, {"k": verdict})


def test_heads_script_may_use_its_helpers_and_heads_data(project):
    script = 'here=$(dirname "$0"); cat $here/helper.py $here/../shapes.json >&2; ./program'
    files = {"scripts/b.sh": script, "scripts/helper.py": "", "shapes.json": ""}
    settings = config({"b": "sh $BENCHBOT_HEAD/scripts/b.sh"}, {"build": "cp source program"})
    commit_product(project, 10, files, settings)
    commit_product(project, 30, {"scripts/helper.py": "#", "shapes.json": "[]"})

    outcome = project.run()

    assert (outcome.verdicts, outcome.report["warnings"]) == ({"k": "regressed"}, [])


@pytest.mark.parametrize(
    ("build", "run"),
    [
        ("cp source {}/model.vmfb", "sh {}/model.vmfb"),
        ("(cat source; echo; echo exit; head -c 1 /dev/zero) > {}/net", "sh {}/net"),
        ("[ -e {0}/bench ] || cp source {0}/bench", "{}/bench"),
    ],
)
def test_whatever_a_build_makes_for_the_launch_outside_its_folder(project, tmp_path, build, run):
    (out := tmp_path / "out").mkdir()
    settings = config({"b": run.format(out)}, {"build": build.format(out), "cache": True})
    commit_product(project, 10, settings=settings)
    commit_product(project, 30)

    assert project.run().verdicts == {"k": "incomparable"}


@pytest.mark.parametrize("run", ["sh load.sh $BENCHBOT_SHARED/engines", "sh load.sh"])
def test_a_model_that_the_launch_gets_in_a_folder_or_through_a_variable(project, run):
    model = "$BENCHBOT_SHARED/engines/rank0.engine"
    build = f"mkdir -p $(dirname {model}); cat source <(printf '\\0') > {model}"
    suite = {"build": build, "env": {} if "engines" in run else {"MODEL": model}}
    load = {"load.sh": "tr -d '\\0' < ${MODEL:-$1/rank0.engine} | sh"}
    commit_product(project, 10, load, config({"b": run}, suite))
    commit_product(project, 30)

    assert project.run().verdicts == {"k": "incomparable"}


@pytest.mark.parametrize("cache", [False, True])
def test_data_that_both_builds_write_and_only_a_script_finds(project, cache):
    suite = {"build": "cp source $BENCHBOT_SHARED/tuned.csv", "cache": cache}
    load = {"load.sh": "sh $BENCHBOT_SHARED/tuned.csv"}
    commit_product(project, 10, load, config({"b": "sh load.sh"}, suite))
    commit_product(project, 30)

    assert [project.run().verdicts for _ in range(2)] == 2 * [{"k": "incomparable"}]


def test_builds_and_launches_may_write_one_log_and_read_one_download(project):
    write = "echo $PWD >> $BENCHBOT_SHARED/log"
    suite = {"build": f"{write}; echo 1 > $BENCHBOT_SHARED/data"}
    assert warnings_of(project, f"{write}; read < $BENCHBOT_SHARED/data; {STEADY}", suite) == ""


def test_builds_may_share_a_binary_cache_that_a_variable_names(project):
    build = "mkdir -p $STORE; printf '%s\\0' $PWD > $STORE/index"
    suite = {"build": build, "cache": True, "env": {"STORE": "$BENCHBOT_SHARED/store"}}
    assert warnings_of(project, f": $BENCHBOT_SHARED; {STEADY}", suite) == ""


@pytest.mark.parametrize("name", ["deps/Makefile.cmake", "deps/d.o", "uv/archive-v0/x/m.py", "log"])
def test_builds_may_share_what_no_launch_loads(project, name):
    path = f"$BENCHBOT_SHARED/{name}"
    suite = {"build": f"mkdir -p $(dirname {path}); pwd > {path}", "cache": True}
    assert warnings_of(project, f": $BENCHBOT_SHARED/log; {STEADY}", suite) == ""


@pytest.mark.parametrize("name", ["gemm.hip", "gemm.py", "../gemm.hsaco"])
def test_heads_script_that_loads_the_kernel_beside_it(project, name):
    files = {"kernels/b.sh": f'sh "$(dirname "$0")/{name}"'}
    settings = config({"b": "sh $BENCHBOT_HEAD/kernels/b.sh"}, {"build": "cat source > gemm.hsaco"})
    for cost in 10, 30:
        kernels = dict.fromkeys(("source", "kernels/gemm.hip", "kernels/gemm.py"), costing(cost))
        project.commit(files | kernels, settings)

    assert project.run().verdicts == {"k": "incomparable"}


@pytest.mark.parametrize("helper", ["tools/common.py", "bench_utils.py"])
def test_an_edited_helper_of_heads_script_is_not_taken_for_the_product(project, helper):
    files = {"tools/ops/b.sh": f'cat "$(dirname "$0")/../../{helper}"; ./program', helper: ""}
    settings = config({"b": "sh $BENCHBOT_HEAD/tools/ops/b.sh"}, {"build": "cp source program"})
    commit_product(project, 10, files, settings)
    project.commit({helper: "# edited\n"})

    assert project.run().verdicts == {"k": "unchanged"}


def test_data_that_the_first_build_fetches_for_both(project):
    data = "$BENCHBOT_SHARED/input.bin"
    suite = {"build": f"[ -e {data} ] || head -c 9 /dev/zero > {data}"}
    assert warnings_of(project, f": {data}; {STEADY}", suite) == ""


def test_heads_package_that_differs_only_in_its_data(project):
    script = CLIMBERS["python3 $BENCHBOT_HEAD/scripts/b.py"].replace("product", "mylib")
    package = "import os; os.system(f'./program >&2; sh {os.path.dirname(__file__)}/tuned')"
    files = {"scripts/b.py": script, "mylib/__init__.py": package, "source": costing(1)}
    settings = config({"b": "python3 $BENCHBOT_HEAD/scripts/b.py"}, {"build": "cp source program"})
    for cost in 10, 30:
        project.commit(files | {"mylib/tuned": costing(cost)}, settings)

    assert project.run().verdicts == {"k": "incomparable"}


def test_heads_script_may_ask_git_about_head(project):
    script = f'git -C "$(dirname "$0")" describe --always --dirty >&2; {STEADY}'
    settings = config({"b": "sh $BENCHBOT_HEAD/scripts/b.sh"})
    for text in "// old", "// new":
        project.commit({"scripts/b.sh": script, "k.c": text}, settings)

    assert project.run().verdicts == {"k": "unchanged"}
