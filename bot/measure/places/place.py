"""Where a side's commands run: calls to an agent, which is started once for that side."""

import math
import os
import pickle
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ParamSpec, TypeVar, cast

from msgspec import DecodeError

from bot.assets import PACKAGE
from bot.measure.places import commands, files
from bot.measure.places.link import NONSENSE, Link
from bot.measure.places.link import PlaceError as PlaceError
from bot.measure.places.wire import decode_reply

P = ParamSpec("P")
T = TypeVar("T")

_CHUNK = 16 << 20
_SERVE = "import sys; sys.path[:] = sys.argv[1:]; import bot.measure.places.agent as a; a.serve()"


@dataclass
class Place:
    link: Link
    #: Its files are this machine's, and its code has this user's rights.
    is_here: bool
    #: Its variables, and benchbot's own interpreter and package there. `greet` learns them.
    environ: dict[str, str] = field(default_factory=dict)
    python: Path = Path(sys.executable)
    package: Path = PACKAGE
    channel: int = 0
    _turn: threading.Lock = field(default_factory=threading.Lock, init=False)

    def greet(self) -> None:
        """Wait until the agent has started."""
        environ, self.python, self.package = self.call(commands.greet)
        self.environ = {os.fsdecode(name): os.fsdecode(value) for name, value in environ.items()}

    def on_channel(self, channel: int) -> "Place":
        """The same place, through a worker whose commands run beside those of the others."""
        return replace(self, channel=channel)

    def call(self, function: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run a module's function in the place. Raises its OSError, or PlaceError."""
        with self._turn:
            reply = self.link.ask(self.channel, pickle.dumps((function, args, kwargs), protocol=5))
        try:
            return cast("T", decode_reply(function, reply))
        except DecodeError:
            self.link.fail(NONSENSE)

    def interrupt(self) -> None:
        """For a thread that no signal reaches: its present or next call is interrupted."""
        self.link.interrupt(self.channel)

    def fetch(self, path: Path, target: Path, limit: float = math.inf, start: int = 0) -> None:
        """Copy a file of the place, from `start` on, to the runner. It is cut at `limit` bytes."""
        target.parent.mkdir(parents=True, exist_ok=True)
        with target.open("wb") as file:
            while (size := int(min(_CHUNK, limit - file.tell()))) > 0:
                data = self.call(files.read, path, start + file.tell(), size)
                if file.write(data[:size]) < size:
                    break


@contextmanager
def here(side: str, deadline: float) -> Iterator[Place]:
    paths = [str(PACKAGE.parent), *filter(os.path.isabs, sys.path)]
    argv = [sys.executable, "-I", "-S", "-c", _SERVE, *paths]
    with closing(Link(f"{side}'s worker process", argv, deadline)) as link:
        yield Place(link, is_here=True)
