"""With or without `cache`, one run builds no recipe twice."""

from collections import Counter

import pytest

from tests.support.builds import BUILD, Built
from tests.support.github import serve
from tests.support.stages import WorkflowRun

pytestmark = pytest.mark.slow


@pytest.fixture
def built(project, tmp_path):
    return Built(project, tmp_path)


def two_suites(built, **suite):
    settings = built.config(cache=False, **suite)
    build = "JOURNAL=/dev/null ./build.sh; echo 1 > built-cost"
    settings["suites"]["steady"] = {**settings["suites"]["s"], "build": build}
    return settings


@pytest.mark.parametrize("kind", ["plain", "cached", "two suites"])
def test_a_bisection_builds_each_commit_once(built, project, kind):
    settings = two_suites(built) if kind == "two suites" else built.config(cache=kind == "cached")
    commits = [built.commit(100, config=settings)]
    commits += [built.commit(100 if number < 5 else 150) for number in range(1, 9)]
    done = project.benchbot("bisect", "--good", commits[0], "--bad", commits[-1], "--row", "cost")
    assert done.stdout.splitlines()[-1].startswith(commits[5])
    assert set(Counter(built.builds()).values()) == {1}


def test_postsubmit_confirms_with_the_head_that_it_has_built(built, project, tmp_path):
    with serve(project, tmp_path / "github") as hub:
        good = hub.commit_to_main({"cost": "100", "build.sh": BUILD}, two_suites(built))
        WorkflowRun(hub, hub.pushed()).plan().finish()
        built.builds()
        bad = hub.commit_to_main({"cost": "150"})
        assert WorkflowRun(hub, hub.pushed()).plan().finish().outputs["regressed"] == "1"
        assert built.builds() == [bad, good]


def test_a_scheduled_run_builds_afresh(built, project, tmp_path):
    with serve(project, tmp_path / "github") as hub:
        commit = hub.commit_to_main({"cost": "100", "build.sh": BUILD}, built.config())
        for event in hub.pushed(), hub.pushed(), hub.scheduled():
            WorkflowRun(hub, event).plan().finish()
        assert built.builds() == [commit, commit]


@pytest.mark.parametrize("suite", [{}, {"setup": "true"}], ids=["kept for main", "kept for it"])
def test_a_scheduled_run_ends_the_builds_of_older_commits_too(built, project, tmp_path, suite):
    """An open pull request's base is seldom the commit that the schedule measures."""
    release = tmp_path / "latest-release"
    release.write_text("3")
    # Like a download, this is read where no record of inputs sees it.
    fetch = f"$(cat $(echo {str(release)[::-1]} | rev))"
    build = f"{BUILD}echo $(($(cat cost) * {fetch})) > built-cost\n"
    with serve(project, tmp_path / "github") as hub:
        base = hub.commit_to_main(
            {"cost": "100", "build.sh": build}, built.config(paths=["**"], **suite)
        )
        pull = hub.open_pull({"notes": "1"})

        def push(cost):
            hub.push_to(pull, {"cost": cost})
            run = WorkflowRun(hub, hub.changed(pull)).plan()
            run.finish()
            return run.report_json["rows"][0]["values"], base in built.builds()

        assert push("101") == ([300, 303], True)
        hub.commit_to_main({"other": "1"})
        release.write_text("1")
        WorkflowRun(hub, hub.scheduled()).plan().finish()
        assert push("300") == ([100, 300], True)
        assert push("100") == ([100, 100], False)
