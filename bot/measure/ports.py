"""Which ports the sides' processes listen on, so that launches with a fixed one can take turns."""

import math
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from bot.measure.places import sockets
from bot.measure.places.place import Place, PlaceError
from bot.measure.places.server import is_given

#: No lane has this channel.
_CHANNEL = 0xFFFF
_PAUSE_SECONDS = 0.02
#: How many ports the kernel chooses among, for a program that asks for any.
_FREE_PORTS = 14_000
_CHANCE = 0.001


class Ports:
    """Thread-safe. `$BENCHBOT_PORT` does not count."""

    def __init__(self, places: Iterable[Place]) -> None:
        self._places = [each.on_channel(_CHANNEL) for each in places]
        self._lock = threading.Lock()
        self._open: dict[str, int] = {}
        #: How often each port has been opened. It is replaced, and never changed.
        self.openings = Counter[int]()

    @property
    def fixed(self) -> set[int]:
        """The ports that were opened more often than chance explains."""
        total = (openings := self.openings).total()
        return {port for port, times in openings.items() if times > 1 and is_fixed(times, total)}

    def look(self) -> None:
        with self._lock:
            found = (place.call(sockets.own_listening) for place in self._places)
            now = {name: port for own in found for name, port in own.items() if not is_given(port)}
            # One server may have several sockets on its port.
            still_open = {port for name, port in now.items() if name in self._open}
            self.openings = self.openings + Counter(set(now.values()) - still_open)
            self._open = now


def is_fixed(times: int, total: int) -> bool:
    """Of `total` ports that the kernel chose, it is unlikely that any came up so many `times`."""
    return bool(math.comb(total, times) / _FREE_PORTS ** (times - 1) < _CHANCE)


@contextmanager
def ports_of(places: Iterable[Place]) -> Iterator[Ports]:
    seen, ended = Ports(places), threading.Event()

    def follow() -> None:
        with suppress(PlaceError):  # the lanes meet that too, and report it
            while not ended.wait(_PAUSE_SECONDS):
                seen.look()

    follower = threading.Thread(target=follow, daemon=True)
    follower.start()
    try:
        yield seen
    finally:
        ended.set()
        follower.join()
