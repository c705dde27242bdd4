"""The changes that a set-up meets without opening the changed file."""

import subprocess

import pytest

from bot.measure.sides.setup_reads import used_of
from tests.support.standins import config, print_time


@pytest.mark.parametrize(
    ("changed", "command", "used"),
    [
        ("deps/2.patch", "cat deps/*.patch", True),
        ("deps/2.patch", "cat deps/1.patch deps/3.patch", False),
        ("deps/2.patch", "ls deps; cat deps/1.patch", False),
        ("deps/last.diff", "cat deps/*.diff", True),
        ("deps/notes.md", "cat deps/1.patch", False),
        ("notes.md", "ls", False),
        ("file-link", "cat file-link", True),
        ("file-link", "cat deps/3.patch", False),
        ("folder-link", "cat folder-link/3.patch", True),
    ],
)
def test_deleted_files_and_links(tmp_path, changed, command, used):
    (tmp_path / "deps").mkdir()
    for name in "1.patch", "3.patch":
        (tmp_path / "deps" / name).write_text(name)
    (tmp_path / "file-link").symlink_to("deps/1.patch")
    (tmp_path / "folder-link").symlink_to("deps")

    with used_of([changed], tmp_path) as found:
        subprocess.run(["bash", "-c", command], cwd=tmp_path, capture_output=True)

    assert found == [changed] * used


@pytest.mark.slow
@pytest.mark.parametrize("others", [{}, {"patches/1.patch": "1"}])
def test_deleting_a_patch_that_the_setup_applies_is_warned_of(project, others):
    settings = config({"b": print_time("k", "1")}, {"setup": "cat patches/*.patch || true"})
    project.commit({"patches/2.patch": "2", **others}, settings)
    (project.path / "patches/2.patch").unlink()
    project.commit()

    assert "patches/2.patch, which `setup` uses" in project.run().report["warnings"][0]
