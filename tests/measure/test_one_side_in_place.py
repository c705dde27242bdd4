"""One commit has an `image`, and the other has none."""

import pytest

from tests.support.fake_engine import FakeEngine, values_of
from tests.support.standins import config, print_time
from tests.support.sysfs import FakeMachine

pytestmark = pytest.mark.slow


@pytest.fixture
def engine(tmp_path, monkeypatch):
    engine = FakeEngine(tmp_path / "engine", monkeypatch)
    engine.set_env_of("dev:7", {"COST": "3"})
    return engine


def commit(project, cost="${COST:-1}", **runner):
    settings = {"runners": {"lab": {"gpus": 0, **runner}}, "rows": [{"exact": True}]}
    return project.commit({}, config({"b": print_time("k", cost)}, **settings))


def test_bisect_names_the_commit_with_the_first_image(project, engine):
    good, guilty = commit(project), commit(project, image="dev:7")
    done = project.benchbot("bisect", "--good", good, "--bad", project.commit())
    assert done.stdout.splitlines()[-1].split()[0] == guilty, done.stderr
    assert "dev:7" in done.stdout


def test_base_keeps_the_options_of_an_image_that_head_removed(project, engine):
    commit(project, image="dev:7", options="--ipc=host")
    commit(project)
    assert project.run().rows["k"]["values"] == [0.003, 0.001]
    assert ["--ipc=host" in each for each in engine.calls("run")] == [True]


def test_each_side_names_the_one_card_as_its_place_counts(project, engine):
    FakeMachine(*["MI300X"] * 3)
    cost = "$((ROCR_VISIBLE_DEVICES + 1))"
    commit(project, cost, gpus=[2])
    commit(project, cost, gpus=[2], image="dev:7")
    assert project.run().rows["k"]["values"] == [0.003, 0.001]
    assert len(values_of("--device", engine.calls("run")[-1])) == 2  # /dev/kfd, and the card


def test_a_removed_image_that_cannot_be_had_does_not_pass(project, engine):
    engine.instead_of("build", "echo manifest unknown; exit 1")
    commit(project, image="dev:7")
    commit(project)
    outcome = project.run()
    assert (outcome.status, outcome.verdicts) == (1, {"k": "incomparable"})


def test_a_base_that_cannot_open_the_gpu_in_place_does_not_pass(project, tmp_path, monkeypatch):
    FakeEngine(tmp_path / "engine", monkeypatch, "rootless docker")
    FakeMachine("MI300X").devices(0)[0].unlink()
    commit(project, gpus=1)
    commit(project, "1", gpus=1, image="dev:7")
    outcome = project.run()
    assert (outcome.status, outcome.verdicts) == (1, {"k": "incomparable"})
    assert "cannot open /dev/kfd" in outcome.comment
