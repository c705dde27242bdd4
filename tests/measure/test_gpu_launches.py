"""What a launch is given of the machine, and what is said of the GPU afterwards."""

from pathlib import Path

import pytest

from tests.support.standins import RUN, config, costs, launches, print_time
from tests.support.sysfs import FakeMachine

ONCE = {"min": 1, "max": 1, "warmup": 0}


def test_tmpdir_is_short_and_stays_out_of_row_names(project, tmp_path):
    journal, deep = tmp_path / "journal", tmp_path / ("deep" * 10)
    deep.mkdir()
    named = f"""{RUN} {journal} >/dev/null; test -e $TMPDIR/built; {print_time("'$TMPDIR'/x", 1)}"""
    project.commit(costs(a=1), config({"b": named}, {"build": "touch $TMPDIR/built"}, rounds=ONCE))
    project.commit()
    assert list(project.run(env={"RUNNER_TEMP": str(deep)}).rows) == ["tmp/x"]
    folders = {each["env"]["TMPDIR"] for each in launches(journal)}
    assert [len(folder) <= 40 for folder in folders] == [True, True]
    assert not any(Path(folder).parents[1].exists() for folder in folders)


def test_a_machine_that_offers_none_of_its_gpus_says_so(project):
    FakeMachine("MI210", "MI210")
    project.commit(costs(a=1), config({"b": RUN}, rounds=ONCE))
    project.commit()
    outcome = project.run(env={"ROCR_VISIBLE_DEVICES": "1", "HIP_VISIBLE_DEVICES": "1"})
    [warning] = outcome.report["warnings"]
    assert "measured without a GPU" in warning
    assert "unset HIP_VISIBLE_DEVICES" in warning


def test_a_clock_that_is_low_only_during_the_launches(project):
    machine = FakeMachine("MI300X")
    machine.set(0, "pp_dpm_sclk", "0: 500Mhz *\n1: 2100Mhz")
    busy = machine.sensor(0, "gpu_busy_percent")
    loaded = f"echo 99 >{busy}; sleep 0.6; echo 0 >{busy}; {RUN}"
    project.commit(costs(a=1), config({"b": loaded}, rounds=ONCE))
    project.commit()
    assert "ran its clock at 500 of 2100 MHz" in project.run().comment


@pytest.mark.parametrize(
    ("env", "seen"),
    [
        ({"ROCR_VISIBLE_DEVICES": "0"}, "the MI210"),
        ({"HIP_VISIBLE_DEVICES": "1"}, "no GPU"),
        ({"ROCR_VISIBLE_DEVICES": "1"}, None),
        ({"HIP_VISIBLE_DEVICES": "0"}, None),
        ({"HIP_VISIBLE_DEVICES": "-1"}, None),
    ],
)
def test_env_cannot_lead_launches_away_from_the_reported_gpu(project, env, seen):
    FakeMachine("MI210", "MI300X", "MI300X")
    project.commit(costs(a=1), config({"b": RUN}, {"env": env}))
    project.commit()
    outcome = project.run()
    assert outcome.status == (1 if seen else 0)
    assert not seen or f"a launch sees {seen}" in outcome.comment
