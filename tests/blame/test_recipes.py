"""Each commit is built with its own `build` and `env`, wherever it is measured."""

import pytest

from tests.support import kernels
from tests.support.github import serve
from tests.support.stages import WorkflowRun

pytestmark = pytest.mark.slow

BUILD = """printf '[{"name": "cost", "unit": "B", "value": %s, "exact": true}]' "$COST" > out"""


def config(cost):
    suite = {"env": {"COST": cost}, "build": BUILD, "benchmarks": {"b": {"run": "cat out"}}}
    return kernels.config(suites={"s": suite})


def test_bisect_names_the_commit_that_changed_only_env(project):
    costs = 100, 100, 100, 100, 150, 150
    commits = [project.commit({"README": str(n)}, config(cost)) for n, cost in enumerate(costs)]
    done = project.benchbot("bisect", "--good", commits[0], "--bad", commits[-1], "--row", "cost")
    assert (done.returncode, done.stdout.splitlines()[-1].split()[0]) == (0, commits[4])


def test_postsubmit_tells_the_pull_request_that_changed_only_env(project, tmp_path):
    with serve(project, tmp_path / "github") as hub:
        hub.commit_to_main(config=config(100))
        WorkflowRun(hub, hub.pushed()).plan().finish()
        pulls = []
        for number, cost in enumerate((100, 100, 150, 150)):
            pulls.append(hub.open_pull({"README": str(number)}, config(cost)))
            hub.merge(pulls[-1])
        WorkflowRun(hub, hub.pushed()).plan().finish()
    assert [len(hub.said(pull)) for pull in pulls] == [0, 0, 1, 0]
    assert not hub.issues


@pytest.mark.parametrize("linked", [False, True])
def test_base_is_built_as_its_own_config_says_also_through_a_link(project, linked):
    project.write(config=config(100))
    if linked:
        file = project.path / ".github/benchbot.yml"
        file.rename(project.path / "real.yml")
        file.symlink_to("../real.yml")
    project.commit()
    (project.path / ".github/benchbot.yml").unlink()
    project.commit(config=config(150))
    assert project.run().rows["cost"]["values"] == [100, 150]
