"""The folders that one measurement works in. They are all that a container gets to see."""

from pathlib import Path

from pydantic import BaseModel

from bot.job import SideName
from bot.measure.cache.shelf import Shelf
from bot.measure.folders import Folders
from bot.measure.process import end_strays


class Workspace(BaseModel):
    #: Holds the checkouts, and is removed with the run.
    root: Path
    #: `$BENCHBOT_SHARED`, which is kept between runs.
    shared: Path
    #: The user's own checkout, which no command should need.
    original: Path
    #: Where each side was checked out.
    sources: dict[SideName, Path]
    #: By side and suite, the folders that are built in a copy of the source.
    copies: dict[SideName, dict[str, Path]] = {}
    #: Set where a suite has `cache`.
    shelf: Shelf | None = None
    #: The default branch's `$BENCHBOT_SHARED`, which its builds may point into.
    mains_shared: Path | None = None
    #: Later measurements of this run may want the same builds.
    used_again: bool = False

    def source(self, name: SideName) -> Folders:
        return Folders(self.sources[name])

    def side(self, name: SideName, suite: str) -> Folders:
        """Where a side of a suite is built and launched."""
        return Folders(self.copies.get(name, {}).get(suite, self.sources[name]))

    @property
    def temporary(self) -> list[Path]:
        """The folders that hold nothing of the user's."""
        copies = {path for suites in self.copies.values() for path in suites.values()}
        return [self.root, *sorted(path for path in copies if not path.is_relative_to(self.root))]

    @property
    def writable(self) -> list[Path]:
        kept = [self.shelf.builds, self.shelf.compilers] if self.shelf else []
        return [*self.temporary, self.shared, *kept]

    @property
    def read_only(self) -> list[Path]:
        mains = self.mains_shared, self.shelf.mains if self.shelf else None
        return [path for path in mains if path and path.exists()]

    def end_strays(self) -> None:
        end_strays([f"BENCHBOT_CHECKOUT={folder}/" for folder in self.temporary])
