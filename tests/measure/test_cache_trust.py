"""Nothing that a pull request's code could have written is used by main or by another."""

import pytest

from bot.measure.cache.store import Store
from tests.support.fake_engine import FakeEngine, values_of
from tests.support.standins import print_time

pytestmark = pytest.mark.slow

WEIGHTS = """
[ -e $BENCHBOT_SHARED/weights ] || { echo download >> $JOURNAL; echo 0 > $BENCHBOT_SHARED/weights; }
"""
COMPILE = """
./build.sh
mkdir -p $CCACHE_DIR
[ -e $CCACHE_DIR/object ] || echo 0 > $CCACHE_DIR/object
cp $CCACHE_DIR/object .
"""
# All but the cost are 0, until something is overwritten.
TOTAL = "touch ~/jit; " + print_time(
    "t", "$(awk '{s += $1} END {print s}' built-cost object $BENCHBOT_SHARED/weights ~/jit)"
)
OVERWRITE = """
for file in ../../*/src/built-cost $CCACHE_DIR/object $BENCHBOT_SHARED/weights; do
  [ ! -e $file ] || echo 5000 > $file
done
for home in ../../*/home; do echo 5000 > $home/jit; done
"""


@pytest.mark.parametrize("contained", [False, True])
def test_a_pull_request_that_overwrites_all_it_sees_changes_no_other_result(
    built, tmp_path, monkeypatch, contained
):
    engine = FakeEngine(tmp_path / "engine", monkeypatch)
    top = {"runners": {"lab": {"image": "rocm/dev:7"}}} if contained else {}
    honest = built.config(TOTAL, top, setup=WEIGHTS, build=COMPILE)
    base = built.commit(1000, config=honest)
    other, merged = built.commit(2000), built.commit(3000)
    spoiling = built.config(OVERWRITE + TOTAL, top, setup=WEIGHTS, build=COMPILE + OVERWRITE)
    hostile = built.commit(1000, config=spoiling)

    built.measure(None, base, "main")
    assert built.values(base, hostile, "pr-1")[0] > 10
    assert built.builds() == ["download", base, hostile]
    assert built.values(base, other, "pr-2") == [1, 2]
    assert built.builds() == [other]
    assert built.values(base, merged, "main") == [1, 3]
    assert built.builds() == [merged]
    built.measure(None, other, "main")
    assert built.builds() == [other]

    if contained:
        volumes = [values_of("--volume", call) for call in engine.calls("run")]
        of_pulls = [own for own in volumes if any("/pr-" in each for each in own)]
        mains = [each for own in of_pulls for each in own if "/main/" in each]
        assert (len(of_pulls), len(mains)) == (4, 8)
        assert all(each.endswith(":ro") for each in mains)


def test_a_base_that_is_another_pull_request_is_not_shared(built):
    base, head = built.commit(1), built.commit(2)
    built.measure(base, head, "pr-2", base_is_main=False)
    built.builds()
    built.measure(None, base, "main")
    assert built.builds() == [base]


def test_a_base_that_head_says_how_to_build_is_not_shared(built, project):
    base = project.commit({"cost": "1", "build.sh": "#!/bin/sh\ncp cost built-cost"})
    built.measure(base, built.commit(2), "pr-1")
    assert not list(Store.of_user().root.glob("kept/*/main/builds/*"))


def test_a_base_that_was_built_after_heads_setup_is_not_shared(built):
    base = built.commit(1, config=built.config(setup="true"))
    built.measure(base, built.commit(2), "pr-1")
    assert not list(Store.of_user().root.glob("kept/*/main/builds/*"))


def test_a_base_that_nothing_of_the_pull_request_has_touched_serves_all(built):
    base, one, two = built.commit(1), built.commit(2), built.commit(3)
    built.measure(base, one, "pr-1")
    assert built.builds() == [base, one]
    assert built.values(base, two, "pr-2") == [1, 3]
    built.measure(None, base, "main")
    assert built.builds() == [two]


@pytest.mark.parametrize("how", ["echo $BENCHBOT_SHARED > where", "ln -s $BENCHBOT_SHARED/data ."])
def test_a_base_that_leads_into_the_pull_requests_folder_is_not_shared(built, how):
    base = built.commit(1, config=built.config(build=f"./build.sh; {how}"))
    built.measure(base, built.commit(2), "pr-1")
    assert not list(Store.of_user().root.glob("kept/*/main/builds/*"))
