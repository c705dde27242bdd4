"""What the user's shell exports does not lead both sides to one copy of the code."""

import pytest

from tests.support import kernels

PRINT = """printf '[{"name": "t", "unit": "B", "value": %s, "exact": true}]' """
INSTALL = 'mkdir -p "$HOME/opt"; cp cost "$HOME/opt"'


def slowed(project, run, env, **suite):
    suites = {"s": {"benchmarks": {"b": {"run": run}}, **suite}}
    project.commit({"cost": "100"}, kernels.config(suites=suites))
    project.commit({"cost": "300"})
    return project.run(env=env).comment


@pytest.mark.parametrize(
    ("name", "flag"),
    [
        ("CMAKE_PREFIX_PATH", ""),
        ("PKG_CONFIG_PATH", ""),
        ("LDFLAGS", "-Wl,-rpath,"),
        ("CXXFLAGS", "-isystem "),
    ],
)
def test_what_a_side_installs_is_found_before_the_users_copy(project, tmp_path, name, flag):
    (users := tmp_path / "user/opt").mkdir(parents=True)
    (users / "cost").write_text("100")
    first = f'$(grep -o "/[^: ]*" <<<"${name}" | sed -n 1p)'
    env = {"HOME": str(users.parent), name: f"{flag}{users}"}
    assert "1 regressed" in slowed(project, f"{PRINT} $(cat {first}/cost)", env, build=INSTALL)


@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        ("AITER_JIT_DIR", "1 regressed"),
        ("ACME_JIT_CACHE_DIR", "1 regressed"),
        ("MODEL_CACHE_DIR", "1 unchanged"),
    ],
)
def test_compiled_code_is_kept_apart_and_downloads_are_not(project, tmp_path, name, verdict):
    run = f"test -f ${name}/m || cp cost ${name}/m; {PRINT} $(cat ${name}/m)"
    assert verdict in slowed(project, run, {name: str(tmp_path)})
