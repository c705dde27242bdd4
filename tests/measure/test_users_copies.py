"""A build that takes the user's old copy of what it has made itself does not pass."""

import subprocess

import pytest

from tests.support.builds import Built

MAKE = """\
mkdir -p $1/include/my $1/lib $1/gen
echo "#define COST $(cat cost)" > $1/include/my/cost.h
echo "int cost(void) { return $(cat cost); }" > $1/gen/cost.c
cc -c $1/gen/cost.c -o cost.o && ar rcs $1/lib/libmy.a cost.o
cc -shared cost.o -o $1/lib/libshared.so
"""
MAIN = r"""
#include <stdio.h>
#ifndef COST
int cost(void);
#define COST cost()
#endif
int main(void) { printf("[{\"name\": \"cost\", \"unit\": \"B\", \"value\": %d}]", COST); }
"""
HEADER = "-include $MYLIB_ROOT/include/my/cost.h"


class Library(Built):
    """The user made it at a cost of 10, in their HOME and in their checkout."""

    def start(self, flags, prefix="$HOME/.local", **suite):
        build = f"git rev-parse HEAD >> $JOURNAL; sh make.sh {prefix}; cc main.c {flags} -o program"
        files = {".gitignore": "out\n*.o", "make.sh": MAKE, "main.c": MAIN}
        first = self.commit(10, files, self.config(build=build, **suite))
        subprocess.run(f"sh make.sh {prefix}", shell=True, cwd=self.project.path, check=True)
        return first

    def obstacles(self, *args, **changes):
        assert not self.measure(*args, **changes).failures
        return " ".join(reason for _, reason in self.measurement.obstacles)


@pytest.fixture
def users(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("HOME", str(home := tmp_path_factory.mktemp("user")))
    monkeypatch.setenv("MYLIB_ROOT", str(home / ".local"))
    return home / ".local"


@pytest.fixture
def library(project, users, tmp_path_factory):
    return Library(project, tmp_path_factory.mktemp("library"))


@pytest.mark.parametrize("in_checkout", [False, True])
@pytest.mark.parametrize("file", ["include/my/cost.h", "lib/libmy.a", "gen/cost.c"])
def test_a_build_that_takes_the_users_copy(library, monkeypatch, file, in_checkout):
    if in_checkout:
        monkeypatch.setenv("MYLIB_ROOT", str(library.project.path / "out"))
    flags = HEADER if file.endswith(".h") else f"$MYLIB_ROOT/{file}"
    base = library.start(flags, "out" if in_checkout else "$HOME/.local", cache=False)
    where = "checkout" if in_checkout else "HOME"
    assert f"{file} of your own {where}" in library.obstacles(base, library.commit(30))


def test_a_variable_that_names_the_file_itself(library, users, monkeypatch):
    monkeypatch.setenv("MYLIB_ROOT", str(users / "lib/libmy.a"))
    base = library.start("$MYLIB_ROOT", cache=False)
    assert "libmy.a of your own HOME" in library.obstacles(base, library.commit(30))


@pytest.mark.slow
@pytest.mark.parametrize("scope", ["local", "pr-1"])
def test_kept_builds_give_the_same_verdict(library, scope):
    base, head = library.start(HEADER), library.commit(30)
    for commit in base, head:  # as on main, with no other side to learn from
        library.measure(None, commit, "main")
    first = library.obstacles(base, head, scope)
    assert "cost.h of your own HOME" in first
    assert library.obstacles(base, head, scope) == first


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "env"),
    [
        ("-include $MYLIB_ROOT/include/other.h ~/.local/lib/libmy.a", {}),
        (HEADER, {"MYLIB_ROOT": "$HOME/.local"}),
        ("-L$MYLIB_ROOT/lib -lshared -Wl,-rpath,$HOME/.local/lib", {}),
    ],
)
def test_a_build_that_holds_its_own_code_is_compared_and_kept(library, users, flags, env):
    base, head = library.start(flags, env=env), library.commit(30)
    (users / "include/other.h").touch()
    for built in [base, head], []:
        assert not library.obstacles(base, head)
        assert list(library.comparison.rows[0].values) == [10, 30]
        assert sorted(library.builds()) == sorted(built)


def test_a_copy_that_equals_each_sides_own_hides_nothing(library):
    base = library.start(HEADER, cache=False)
    assert not library.obstacles(base, library.commit(10, {"other": ""}))
