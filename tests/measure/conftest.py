import pytest

from tests.support.builds import Built


@pytest.fixture
def built(project, tmp_path):
    return Built(project, tmp_path)
