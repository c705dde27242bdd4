"""The folder that a run leaves its files in. The user may keep files of their own there."""

import json
import threading
from contextlib import suppress
from pathlib import Path, PurePath

#: The names of the files that benchbot wrote, a JSON string a line.
_RECORD = "logs/.written"


class Output:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._written: set[Path] = set()
        self._lock = threading.Lock()

    def file(self, name: str | PurePath) -> Path:
        """A file to write or to add to. It starts empty, and is recorded as benchbot's."""
        path, record = self.folder / name, self.folder / _RECORD
        with self._lock:
            if path in self._written:
                return path
            for folder in (record.parent, path.parent):
                folder.mkdir(parents=True, exist_ok=True)
            with record.open("a", encoding="ascii") as lines:
                print(json.dumps(str(name)), file=lines)
            path.unlink(missing_ok=True)
            self._written.add(path)
        return path

    def recorded(self) -> set[Path]:
        """What runs have written here, the record itself included."""
        record = self.folder / _RECORD
        found = {record}
        with suppress(OSError, ValueError):
            for line in record.read_text(encoding="ascii").splitlines():
                path = self.folder / str(json.loads(line))
                if path.parent.resolve().is_relative_to(self.folder.resolve()):
                    found.add(path)
        return found

    def clear(self) -> None:
        """Remove what earlier runs wrote, and the folders that this leaves empty."""
        for path in self.recorded():
            with suppress(OSError):
                path.unlink()
                for folder in path.relative_to(self.folder).parents[:-1]:
                    (self.folder / folder).rmdir()
