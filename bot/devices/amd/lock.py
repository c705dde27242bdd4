"""Holding cards, so that two jobs never measure on one.

The lock is an flock on the card's own folder in sysfs. Every user can take it, there is no file to
create, own or clean up, and the kernel releases it when its holder dies.
"""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from bot.devices.amd.demand import Demand
from bot.devices.amd.discovery import Card, Gpu
from bot.devices.amd.sensors import occupation
from bot.errors import InputError

POLL_SECONDS = 0.1


@contextmanager
def hold(demand: Demand, patience: float, say: Callable[[str], None]) -> Iterator[list[Gpu]]:
    """Wait up to `patience` seconds for the demand's GPUs, and keep their cards to ourselves."""
    with ExitStack() as held:
        yield _gather(demand, held, _pauses(patience, say)) if demand.count else []


def _gather(demand: Demand, held: ExitStack, pauses: Iterator[None]) -> list[Gpu]:
    cards = list(dict.fromkeys(gpu.card for gpu in demand.pool))
    taken: set[Card] = set()
    with ExitStack() as turn:
        # Only one job at a time may keep some cards while it waits for more. So there is no
        # deadlock, and a stream of small jobs cannot starve a large one.
        while demand.count > 1 and not _try_lock(cards[0].node.parent, turn):
            next(pauses)
        while True:
            for card in sorted(cards, key=lambda card: occupation(card) is not None):
                if card not in taken and _try_lock(card.node, held):
                    taken.add(card)
                    gpus = [gpu for gpu in demand.pool if gpu.card in taken]
                    if len(gpus) >= demand.count:
                        return gpus[: demand.count]
            next(pauses)


def _pauses(patience: float, say: Callable[[str], None]) -> Iterator[None]:
    say("Waiting for the GPU, which another benchbot job holds")
    end = time.monotonic() + patience
    while time.monotonic() < end:
        time.sleep(POLL_SECONDS)
        yield
    raise InputError(
        "another benchbot job held the GPU until this one's `deadline`; "
        "run it again, or start fewer jobs on this machine"
    )


def _try_lock(folder: Path, held: ExitStack) -> bool:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return False
    held.callback(os.close, descriptor)
    return True
