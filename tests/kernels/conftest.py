import itertools

import pytest

from bot.demangle import demangle
from bot.kernels.inventory import take_inventory
from tests.support.code_objects import write


@pytest.fixture
def read(tmp_path):
    """The inventory of a new folder that holds these files."""
    numbers = itertools.count()

    def read(files, **options):
        folder = write(tmp_path / str(next(numbers)), files)
        return take_inventory([folder], folder, demangle, **options)

    return read
