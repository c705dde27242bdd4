"""A kept build is used only while all that went into it is the same."""

import os
from pathlib import Path

import pytest

from bot.execute import open_executor
from bot.git import Repo
from bot.measure.progress import Silent
from tests.support.project import Project

pytestmark = pytest.mark.slow

ADD = "echo $(( $(cat cost) + $({}) )) > built-cost"


@pytest.fixture
def system(tmp_path):
    """Files of the machine, outside the repository."""
    folder = Project(tmp_path / "system")
    folder.write({"bin/mycc": "#!/bin/sh\necho 10", "lib/libm.a": "10", "include/a/b.h": "10"})
    folder.write({"include/k.c": "10", "my sdk/c.h": "10"})
    folder.write({"bin/driver": '#!/bin/sh\ncat "$(dirname "$(realpath "$0")")/../$1"'})
    folder.write({"nvvm/bin/cicc": "#!/bin/sh\necho 10", "lib/gcc/x/12/libgcc.a": "10"})
    (folder.path / "links").mkdir()
    (folder.path / "links/linkcc").symlink_to(folder.path / "bin/driver")
    return folder


@pytest.mark.parametrize(
    ("reads", "inherited", "env", "upgraded"),
    [
        ("$CXX", {"CXX": "{}/bin/mycc"}, {}, "bin/mycc"),
        ("$CXX", {}, {"CXX": "env {}/bin/mycc -O2"}, "bin/mycc"),
        ("$CXX", {"CXX": "mycc", "PATH": "{}/bin:$PATH"}, {}, "bin/mycc"),
        ("$(dirname $CXX)/mycc", {"CXX": "{}/bin/driver"}, {}, "bin/mycc"),
        ("$CXX nvvm/bin/cicc | sh", {}, {"CXX": "{}/bin/driver"}, "nvvm/bin/cicc"),
        ("linkcc lib/gcc/x/12/libgcc.a", {"PATH": "{}/links:$PATH"}, {}, "lib/gcc/x/12/libgcc.a"),
        ("mycc", {}, {"PATH": "{}/bin:$PATH"}, "bin/mycc"),
        ("cat $(dirname $(which mycc))/../lib/libm.a", {"PATH": "{}/bin:$PATH"}, {}, "lib/libm.a"),
        ("cat $LIBRARY_PATH/libm.a", {"LIBRARY_PATH": "{}/lib"}, {}, "lib/libm.a"),
        ("cat ${FLAGS#-I}/a/b.h", {}, {"FLAGS": "-I{}/include"}, "include/a/b.h"),
        ("cat {}/lib/libm.a", {}, {}, "lib/libm.a"),
        ("cat ${DEP:-{}/lib}/libm.a", {}, {}, "lib/libm.a"),
        ("make -s source", {}, {}, "include/k.c"),
        ("cat linked/libm.a", {}, {}, "lib/libm.a"),
        ('cat "$SDK/c.h"', {}, {"SDK": "{}/my sdk"}, "my sdk/c.h"),
        ('cat "{}/my sdk/c.h"', {}, {}, "my sdk/c.h"),
        ("make -s", {}, {}, "lib/libm.a"),
        ("script/link", {}, {}, "lib/libm.a"),
        ("cat $(cut -d= -f2 $PC/m.pc)/libm.a", {"PC": "{}/pkgconfig"}, {}, "lib/libm.a"),
    ],
)
def test_an_upgrade_of_the_machine_makes_a_new_build(
    built, system, monkeypatch, reads, inherited, env, upgraded
):
    def filled(text):
        return text.replace("{}", str(system.path))

    for name, value in inherited.items():
        monkeypatch.setenv(name, filled(value).replace("$PATH", os.environ["PATH"]))
    build = f"./build.sh; {ADD.format(filled(reads))}"
    settings = built.config(build=build, env={k: filled(v) for k, v in env.items()})
    makefile = filled("LIBS = -L{}/lib\nall:\n\tcat $(LIBS:-L%=%)/libm.a\n")
    makefile += filled("DEP = {}/include\nsource:\n\tcat $(DEP)/k.c\n")
    system.write({"pkgconfig/m.pc": filled("libdir={}/lib")})
    if "script" in reads:
        built.project.write({"script/link": filled("#!/bin/sh\ncat {}/lib/libm.a")})
    if "linked" in reads:
        (built.project.path / "linked").symlink_to(system.path / "lib")
    commit = built.commit(1, {"Makefile": makefile} if "make" in reads else {}, settings)
    assert [built.values(None, commit)[1] for _ in range(2)] == [11, 11]
    assert built.builds() == [commit]

    system.write({upgraded: (system.path / upgraded).read_text().replace("10", "30")})

    assert built.values(None, commit)[1] == 31


@pytest.mark.parametrize("edited", ["the command", "its script"])
def test_base_is_not_kept_under_a_setup_that_it_was_not_built_after(built, edited):
    def commit(version):
        setup = f"./setup.sh {version if edited == 'the command' else ''}"
        script = f"#!/bin/sh\necho ${{1:-{version}}} > $BENCHBOT_SHARED/dependency"
        build = f"./build.sh; {ADD.format('cat $BENCHBOT_SHARED/dependency')}"
        return built.commit(1, {"setup.sh": script}, built.config(build=build, setup=setup))

    base, other, head = commit(10), commit(30), commit(10)
    assert built.values(base, other) == [31, 31]
    assert built.values(base, head) == [11, 11]
    built.builds()
    assert built.values(base, head) == [11, 11]
    assert built.builds() == []


def test_a_new_tag_makes_a_new_build(built):
    settings = built.config(build=f"./build.sh; {ADD.format('git describe --tags --abbrev=0')}")
    settings["checkout"] = {"history": True}
    repo = Repo(built.project.path)
    repo.run("tag", "10", built.commit(2, config=settings))
    commit = built.commit(1, config=settings)
    assert [built.values(None, commit)[1] for _ in range(2)] == [11, 11]
    assert built.builds() == [commit]

    repo.run("tag", "30", commit)

    assert built.values(None, commit)[1] == 31


def test_a_log_that_launches_write_is_no_input(built, tmp_path):
    settings = built.config(
        "date >> $LOGS/run.log; ./program", env={"LOGS": str(tmp_path / "logs")}
    )
    (tmp_path / "logs").mkdir()
    commit = built.commit(1, config=settings)
    for _ in range(3):
        built.measure(None, commit)
    assert built.builds() == [commit]


def test_a_build_whose_compiler_changed_under_it_is_not_kept(built, system):
    build = f"./build.sh; {ADD.format('$CXX')}; sleep 0.02; sed -i s/10/30/ $CXX"
    commit = built.commit(
        1, config=built.config(build=build, env={"CXX": f"{system.path}/bin/mycc"})
    )
    assert built.values(None, commit)[1] == 11
    assert "mycc changed while it was made" in built.comparison.warnings[0]
    assert built.values(None, commit)[1] == 31


@pytest.mark.parametrize("touch", ["chmod +x", "touch"])
def test_what_a_build_does_to_the_setups_files_leaves_them_inputs(built, system, touch):
    file = "$BENCHBOT_SHARED/data"
    setup, build = f"cp $(cat where)/lib/libm.a {file}", f"./build.sh; {touch} {file}"
    settings = built.config(setup=setup, build=f"{build}; {ADD.format(f'cat {file}')}")
    commit = built.commit(1, {"where": str(system.path)}, settings)
    assert built.values(None, commit)[1] == 11

    system.write({"lib/libm.a": "30"})

    assert built.values(None, commit)[1] == 31


def test_what_setup_writes_into_heads_checkout_is_an_input(built, system):
    setup, run = "cp $(cat where)/lib/libm.a data", "cp data built-cost; ./program"
    commit = built.commit(1, {"where": str(system.path)}, built.config(run, setup=setup))
    assert [built.values(None, commit)[1] for _ in range(2)] == [10, 10]
    assert built.builds() == [commit]

    system.write({"lib/libm.a": "30"})

    assert built.values(None, commit)[1] == 30


@pytest.mark.parametrize("setup", ["ln -s build.sh made", "mkdir made"])
def test_a_build_that_was_kept_as_base_lacks_what_setup_made_in_head(built, setup):
    run = "test -e $BENCHBOT_HEAD/made; ./program"
    first, second = built.commit(1, {}, built.config(run, setup=setup)), built.commit(2)
    built.values(first, second)

    assert built.values(None, first)[1] == 1


@pytest.mark.parametrize("edited", ["env", "script"])
def test_what_one_workload_compiled_is_not_given_to_another(built, edited):
    def commit(size):
        jit = "[ -e ~/kernel ] || sh $BENCHBOT_HEAD/bench/size > ~/kernel; cp ~/kernel built-cost"
        settings = built.config(f"{jit}; ./program")
        settings["suites"]["s"]["benchmarks"]["b"]["env"] = {"N": size} if edited == "env" else {}
        script = "echo $N" if edited == "env" else f"echo {size}"
        return built.commit(1, {"bench/size": script}, settings)

    base, other, head = commit(10), commit(30), commit(10)
    assert (built.values(base, other), built.values(base, head)) == ([30, 30], [10, 10])


def test_a_checkout_that_the_user_has_worked_in_is_not_replaced(built, project):
    built.commit(1)
    built.commit(2)

    def base_checkout():
        said = project.run("--keep").done.stderr
        return Path(said.partition("The checkout of base is in ")[2].split()[0])

    first = base_checkout()
    assert base_checkout() == first
    (first / "notes.txt").write_text("mine")
    assert base_checkout() != first
    assert (first / "notes.txt").read_text() == "mine"


def test_a_header_that_is_upgraded_during_the_launches_stays_an_input(built, system):
    header = system.path / "include/a/b.h"
    build = f"./build.sh; {ADD.format(f'cat {header.parent}/*')}"
    commit = built.commit(1, config=built.config(f"echo 30 > {header}; ./program", build=build))
    assert [built.values(None, commit)[1] for _ in range(2)] == [11, 31]


def test_suites_that_install_to_one_prefix_each_run_their_own(built, tmp_path):
    program = tmp_path / "prefix/program"
    settings = built.config(str(program), build=f"./build.sh; install -D program {program}")
    other = f"./build.sh; echo 99 > built-cost; install -D program {program}"
    settings["suites"]["other"] = settings["suites"]["s"] | {"build": other}
    commit = built.commit(1, config=settings)
    job = built.job(None, commit)

    with open_executor(Repo(built.project.path), Silent(), many_jobs=True) as executor:
        runs = [executor.execute(job, tmp_path / "out").head for _ in range(2)]

    assert [[value for _, value in run.values().values()] for run in runs] == [[1, 99]] * 2
