"""Which of the changed files a set-up uses. It runs in head's checkout alone."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from pathlib import Path

from bot.measure.sides.openings import LISTED, MOST_WATCHED, opened, opened_in


@contextmanager
def used_of(changed: Collection[str], checkout: Path) -> Iterator[list[str]]:
    """The list is filled at the end.

    Nothing opens a link itself, so what it leads to stands for it. A file that head has deleted
    counts if a glob would have taken it: its folder was listed, and all like it were opened.
    """
    top, used = checkout.resolve(), list[str]()
    gone = {path: top / path for path in changed if not os.path.lexists(top / path)}
    present = {path: _behind(top / path, top) for path in changed if path not in gone}
    kinds = {(file.parent, file.suffix) for file in gone.values()}
    alike = {kind: _files(kind[0].glob("*"), kind[1]) for kind in kinds}
    with (
        opened(dict.fromkeys(chain(*present.values(), *alike.values()))) as seen,
        opened_in({folder for folder, _ in kinds}, LISTED) as listed,
    ):
        yield used
    used += sorted(path for path, files in present.items() if seen.intersection(files))
    for path, file in sorted(gone.items()):
        others = alike[file.parent, file.suffix]
        # Make and Python list the top of the checkout, whatever they are asked to do.
        if file.parent in listed and seen.issuperset(others) and (others or file.parent != top):
            used.append(path)


def _behind(file: Path, top: Path) -> list[Path]:
    if not file.is_symlink():
        return [file]
    real = Path(os.path.realpath(file))
    return [real, *_files(real.rglob("*"))] if real.is_relative_to(top) else [real]


def _files(paths: Iterator[Path], suffix: str | None = None) -> list[Path]:
    files = (each for each in paths if suffix in (None, each.suffix) and each.is_file())
    return [each.resolve() for each in islice(files, MOST_WATCHED)]
