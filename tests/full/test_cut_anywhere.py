"""A threefold slowdown never ends green, at whichever step its run is cut."""

from itertools import count

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from tests.support import slowdown
from tests.support.cuts import Cut
from tests.support.github import serve
from tests.support.history import BRANCH


@pytest.mark.parametrize(
    ("mode", "how"),
    [
        ("pull request", "cancel"),
        pytest.param("stored baseline", "failure", marks=pytest.mark.long),
        pytest.param("postsubmit", "deadline", marks=pytest.mark.long),
        pytest.param("postsubmit", "kill", marks=pytest.mark.long),
    ],
)
def test_no_cut_ends_green(project, tmp_path, mode, how):
    with serve(project, tmp_path / "github") as hub:
        slowdown.set_up(hub, mode)
        history, main = hub.git("rev-parse", BRANCH), hub.git("rev-parse", "main")

        @settings(max_examples=1, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(st.integers(1, 2**32))
        def cut_at_every_step(seed):
            project.git("reset", "--quiet", "--hard", main)
            event, sha = slowdown.slow_down(hub, mode, seed)
            for step in count():
                hub.status_log.clear()
                hub.git("update-ref", f"refs/heads/{BRANCH}", history)
                cut = Cut(how, step)
                passed = slowdown.run_with(cut, hub, event).outputs["passed"]
                assert (hub.states(sha)["benchbot"], passed) == ("failure", "false"), cut
                if not cut.struck:
                    assert step > 8
                    return

        cut_at_every_step()
