"""The tracers and samplers, one module each. Their functions run inside a side's place."""

import gzip
import json
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Protocol, TypeVar

from bot.masking import mask
from bot.measure.places.wrapper import Wrapper
from bot.traces.limits import TraceError

Result_co = TypeVar("Result_co", covariant=True)

#: How long the files of one tool may take to read.
READ_SECONDS = 120
#: A sampler aims at this many samples of each thread.
_SAMPLES = 5000
_BLOCK = 4 << 20


@dataclass(frozen=True)
class Site:
    """One launch of one side, as one tool sees it."""

    #: A folder for this tool alone. It starts empty.
    folder: Path
    #: The launch's variables.
    env: Mapping[str, str]
    #: The variables whose secrets are masked: `env` and any others.
    secrets: Mapping[str, str]
    #: The side's checkout, and then head's, whose workload it may run.
    checkouts: tuple[Path, Path]
    #: About how long the launch takes.
    seconds: float
    #: The tool wraps a server, and must leave out its start-up.
    serves: bool = False
    #: The benchmark's `run`.
    command: str = ""
    #: The shared libraries that it loaded. They are listed only for a suite's worst regressions.
    loaded: Sequence[Path] = ()
    loaded_in_suite: Sequence[Path] = ()

    @property
    def kept(self) -> Path:
        """What is written here becomes an artifact. A tool's own files never do."""
        return self.folder / ".kept"

    def rate(self, most: int) -> int:
        """Samples a second. It is odd, so as not to keep step with a timer."""
        return int(min(max(_SAMPLES / max(self.seconds, 0.01), 20), most - 1)) | 1

    def mask(self, text: str) -> str:
        return mask(text, self._spellings)

    def keep(self, name: str, lines: Iterable[str]) -> None:
        """A name that ends in .gz is packed."""
        (path := self.kept / name).parent.mkdir(parents=True, exist_ok=True)
        with gzip.open(path, "wb", 1) if path.suffix == ".gz" else path.open("wb") as file:
            for block in _blocks(lines):
                file.write(self.mask(block).encode(errors="replace"))

    @cached_property
    def _spellings(self) -> dict[str, str]:
        """Each value also as JSON spells it."""
        escaped = {f"JSON_{name}": json.dumps(value)[1:-1] for name, value in self.secrets.items()}
        return {**escaped, **self.secrets}


def _blocks(lines: Iterable[str]) -> Iterator[str]:
    block, size = list[str](), 0
    for line in lines:
        block.append(line)
        if (size := size + len(line)) > _BLOCK:
            yield "".join(block)
            block, size = [], 0
    yield "".join(block)


class Tool(Protocol[Result_co]):
    """Its functions raise OSError with a plain reason."""

    NAME: str

    def wrap(self, site: Site) -> Wrapper | None:
        """None where the tool does not apply."""

    def begin(self, site: Site) -> None:
        """Called once the server that it wraps is ready."""

    def read(self, site: Site, seconds: float) -> Result_co | None:
        """None if it saw nothing."""


class Clock:
    """The time that reading may take."""

    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + min(seconds, READ_SECONDS)

    def left(self) -> float:
        if (left := self._end - time.monotonic()) <= 0:
            raise OSError("there was no time to read it")
        return left

    def check(self) -> None:
        self.left()


@contextmanager
def damage_as_os_error() -> Iterator[None]:
    """Only an OSError travels from a place to the runner."""
    try:
        yield
    except TraceError as error:
        raise OSError(f"it is damaged: {error}") from None
    except MemoryError:
        raise OSError("there was no memory to read it") from None
