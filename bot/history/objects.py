"""Reading and adding files on a branch without a checkout or an index."""

import time
from collections.abc import Collection, Mapping
from io import BytesIO

from bot.git import Repo
from bot.history.layout import FOLDER


def list_files(repo: Repo, commit: str | None) -> dict[str, str]:
    """The blob of each stored file, by path."""
    if commit is None:
        return {}
    lines = repo.paths("ls-tree", "-r", "--full-tree", commit, "--", FOLDER)
    pairs = (line.split("\t", 1) for line in lines)
    return {path: about.rpartition(" ")[2] for about, path in pairs}


def read_blobs(repo: Repo, blobs: Collection[str]) -> dict[str, bytes]:
    """The content of those blobs that are here."""
    if not blobs:
        return {}
    answer = BytesIO(repo.raw("cat-file", "--batch", stdin=lines_of(blobs)))
    found = {}
    for blob in blobs:
        size = answer.readline().split()[-1]
        if size.isdigit():
            found[blob] = answer.read(int(size) + 1)[:-1]
    return found


def add_files(repo: Repo, ref: str, parent: str | None, files: Mapping[str, bytes]) -> None:
    """Commit `files` on top of `parent`, and move `ref` there unless that would drop a commit."""
    message = f"Store {len(files)} run{'s' * (len(files) > 1)}\n".encode()
    script = [
        f"commit {ref}\ncommitter benchbot <benchbot@invalid> {time.time():.0f} +0000\n".encode(),
        b"data %d\n%b" % (len(message), message),
        f"from {parent}\n".encode() if parent else b"",
    ]
    for path, content in files.items():
        script += [b"M 100644 inline %b\ndata %d\n" % (path.encode(), len(content)), content]
    # With --done, a script that a killed writer cut short changes nothing.
    repo.raw("fast-import", "--quiet", "--done", stdin=b"".join([*script, b"\ndone\n"]))


def lines_of(names: Collection[str]) -> bytes:
    return "".join(f"{name}\n" for name in names).encode()
