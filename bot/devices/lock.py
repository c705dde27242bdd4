"""Holding cards, so that two jobs never measure on one.

The lock is an flock on the card's own folder in sysfs. Every user can take it, there is no file to
create, own or clean up, and the kernel releases it when its holder dies.
"""

import fcntl
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path

from bot.devices.demand import Demand
from bot.devices.gpu import Card, Gpu
from bot.errors import InputError

POLL_SECONDS = 0.1


class GpuWaitError(InputError):
    """No GPU came free in time."""


def wait_for(
    demand: Demand, held: ExitStack, patience: float, say: Callable[[str], None]
) -> list[Gpu]:
    """Wait up to `patience` seconds for the demand's GPUs, idle ones first. `held` keeps them.

    One job at a time has the turn, and keeps some cards while it waits for more. The others take
    all of theirs or none. So there is no deadlock, and small jobs cannot starve a large one.
    """
    taken: set[Card] = set()
    pauses, has_turn = _pauses(patience, say), False
    with ExitStack() as turn:
        while True:
            if demand.count > 1 and not has_turn:
                has_turn = _try_lock(demand.cards[0].node.parent, turn)
            cards = sorted(demand.cards, key=lambda card: card.occupation() is not None)
            gpus = _gather(demand, cards, taken, held) if has_turn else _whole(demand, cards, held)
            if gpus:
                return gpus
            next(pauses)


def take_if_free(demand: Demand, held: ExitStack, *, only_idle: bool) -> list[Gpu]:
    # Read sensors only on unlocked cards, since reading them disturbs a launch a little.
    free = (card for card in demand.cards if _is_free(card))
    return _whole(demand, (card for card in free if not (only_idle and card.occupation())), held)


def _whole(demand: Demand, cards: Iterable[Card], held: ExitStack) -> list[Gpu]:
    """All of the demand's GPUs, or none."""
    with ExitStack() as own:
        if gpus := _gather(demand, cards, set(), own):
            held.push(own.pop_all())
        return gpus


def _gather(demand: Demand, cards: Iterable[Card], taken: set[Card], held: ExitStack) -> list[Gpu]:
    for card in cards:
        if card not in taken and _try_lock(card.node, held):
            taken.add(card)
            gpus = [gpu for gpu in demand.pool if gpu.card in taken]
            if len(gpus) >= demand.count:
                return gpus[: demand.count]
    return []


def _pauses(patience: float, say: Callable[[str], None]) -> Iterator[None]:
    say("Waiting for the GPU, which another benchbot job holds")
    end = time.monotonic() + patience
    while time.monotonic() < end:
        time.sleep(POLL_SECONDS)
        yield
    raise GpuWaitError(
        "another benchbot job held the GPU until this one's `deadline`; "
        "run it again, or start fewer jobs on this machine"
    )


def _is_free(card: Card) -> bool:
    with ExitStack() as briefly:
        return _try_lock(card.node, briefly)


def _try_lock(folder: Path, held: ExitStack) -> bool:
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except FileNotFoundError:  # the card has dropped off the bus
        return False
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return False
    held.callback(os.close, descriptor)
    return True
