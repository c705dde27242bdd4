import pytest

from tests.support import kernels
from tests.support.github import serve
from tests.support.stages import WorkflowRun


@pytest.fixture
def hub(project, tmp_path):
    """A GitHub with the suites gemm and scan on main."""
    with serve(project, tmp_path / "github") as hub:
        hub.commit_to_main(kernels.FILES, kernels.config())
        yield hub


@pytest.fixture
def plan(hub):
    """Start a workflow run for an event, as far as the end of its plan job."""
    return lambda event: WorkflowRun(hub, event).plan()
