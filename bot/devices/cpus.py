"""The CPUs that lie nearest to a GPU."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from bot.devices.gpu import Card
from bot.devices.sysfs import read_text


def nearby_cpus(card: Card) -> frozenset[int]:
    """The CPUs of its NUMA node, as far as this process may use them."""
    return frozenset(_listed(card.device / "local_cpulist") & os.sched_getaffinity(0))


def own_cpus(card: Card, among: Sequence[Card], sysfs: Path) -> frozenset[int]:
    """Its part of its node's cores, which the node's cards divide evenly.

    A core's threads stay together. Cards share a core only where there are more cards than cores.
    """
    near = nearby_cpus(card)
    neighbours = [each for each in among if nearby_cpus(each) == near]
    threads = sysfs / "devices/system/cpu"
    siblings = (_listed(threads / f"cpu{n}/topology/thread_siblings_list") | {n} for n in near)
    cores = sorted({near & each for each in siblings}, key=min)
    index = neighbours.index(card)
    first, end = (len(cores) * each // len(neighbours) for each in (index, index + 1))
    return frozenset().union(*cores[first : max(end, first + 1)])


def _listed(file: Path) -> set[int]:
    ranges = re.findall(r"(\d+)-?(\d*)", read_text(file))
    return {cpu for first, last in ranges for cpu in range(int(first), int(last or first) + 1)}
