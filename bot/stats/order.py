"""Which side is launched first in each round."""

import random
from collections.abc import Iterator


def head_goes_first(rng: random.Random) -> Iterator[bool]:
    """A coin for every other round, and the opposite order next.

    With a coin each time, one side would now and then go first five times running, and gain or
    lose by that alone.
    """
    while True:
        coin = rng.random() < 0.5
        yield from (coin, not coin)
