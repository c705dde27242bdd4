"""Short names for folders. A socket's path may have 107 bytes, and Ray's take 67 below TMPDIR."""

import shutil
import tempfile
from pathlib import Path

LONGEST_TMPDIR = 40

#: Folders under /tmp, which last as long as the agent.
_links: list[Path] = []


def shorten(folder: Path) -> Path:
    """The folder as it is, or if that is too long, through a link to its parent."""
    if len(bytes(folder)) <= LONGEST_TMPDIR:
        return folder
    try:
        _links.append(Path(tempfile.mkdtemp(prefix="benchbot-", dir="/tmp")))
        (link := _links[-1] / "side").symlink_to(folder.parent)
    except OSError:  # /tmp is read-only, and most programs do not mind a long path
        return folder
    return link / folder.name


def remove_links() -> None:
    for folder in _links:
        shutil.rmtree(folder, ignore_errors=True)
