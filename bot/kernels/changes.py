"""What changed between two builds' kernels, the worst first."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from functools import cache
from operator import le
from typing import TYPE_CHECKING, NamedTuple, get_args

from bot.kernel_results import KernelChange, KernelDiff, KernelStatus, Spilling
from bot.kernels.compiled import Compiled
from bot.kernels.names import signature
from bot.kernels.pairing import Copies, Key, Pairing, chip, pair_kernels, side_by_side
from bot.kernels.targets import chip_of

if TYPE_CHECKING:  # the report stage lacks the packages that read binaries
    from bot.kernels.inventory import Inventory

_ORDER = {status: rank for rank, status in enumerate(get_args(KernelStatus))}


class Changed(NamedTuple):
    """A change, and where each side's code is."""

    change: KernelChange
    base: Compiled
    head: Compiled


class Compared(NamedTuple):
    diff: KernelDiff
    #: The changes that have both sides, in the diff's order.
    paired: list[Changed]


def compare_kernels(base: "Inventory | None", head: "Inventory") -> Compared:
    """With no `base` at all, every kernel is new and none is worse."""
    pairing = pair_kernels(base.compiled if base else [], head.compiled)
    paired = [
        Changed(KernelChange(old.kernel, new.kernel, inexact), old, new)
        for old, new, inexact in pairing.pairs
    ]
    paired.sort(key=lambda each: _rank(each.change))
    changes = [each.change for each in paired]
    changes += [KernelChange(each.kernel, None) for each in pairing.gone]
    if base:
        held = _replaced(pairing, base.compiled)
        changes += [KernelChange(None, new.kernel, replaced=most) for new, most in held]
    else:
        changes += [KernelChange(None, each.kernel) for each in pairing.new]
    return Compared(KernelDiff(pairing.same, worst_first(changes)), paired)


def gaps_in(diff: KernelDiff, head: "Inventory") -> Iterator[str]:
    """Reasons why a worse kernel could have been missed, even though all files were read."""
    gone = {chip_of(each.kernel.target) for each in diff.changes if not each.head}
    if gone and (dropped := gone - set(map(chip, head.compiled))):
        yield f"only base is built for {', '.join(sorted(dropped))[:200]}"
    if waiting := head.unlinked & {each.kernel.file for each in diff.changes if not each.head}:
        yield f"{min(waiting)[:200]} now has relocatable code; read the file that it is linked into"
    for old, new in ((each.base, each.head) for each in diff.changes):
        takes_more = old and new and (new.registers > old.registers or new.lds > old.lds)
        if old and new and takes_more and None in (old.waves, new.waves):
            yield f"some take more registers or LDS of {new.target}, whose occupancy is not known"
            return


def worst_first(changes: Iterable[KernelChange]) -> list[KernelChange]:
    return sorted(changes, key=_rank)


def interest(change: KernelChange) -> int:
    """Sort key for short lists: worse kernels first, then those with events or gains."""
    status = change.status
    if status == "worse":
        return 0
    if change.instructions or status == "better":
        return 1
    return 2 if status == "changed" or (status == "new" and change.kernel.spills) else 3


def _rank(change: KernelChange) -> tuple[object, ...]:
    kernel, losses = change.kernel, [-each for each in change.losses]
    quiet = not change.instructions
    return _ORDER[change.status], losses, quiet, -kernel.spills, kernel.name, kernel.target


def _replaced(pairing: Pairing, base: Copies) -> Iterator[tuple[Compiled, Spilling]]:
    """Each new kernel, with the spills of the one that it could have replaced.

    A kernel that is gone stands for one new kernel: first one with the same code, then one of
    the same function, then any. So one that spilled does not excuse several that start to.
    """
    if not pairing.new:
        return
    family = cache(lambda name: signature(name).family)
    most, chips = defaultdict[Hashable, Spilling](Spilling), set(map(chip, base))
    for each in base:
        for target in chip(each), None:
            kin = family(each.kernel.name), target
            most[kin] = Spilling(*map(max, most[kin], _spills(each)))

    def allowed(added: Compiled) -> Spilling:
        """A kernel that replaces none may spill as much as base's others of its function."""
        return most[family(added.kernel.name), chip(added) if chip(added) in chips else None]

    def is_allowed(added: Compiled) -> bool:
        return all(map(le, _spills(added), allowed(added)))

    gone, new = pairing.gone, pairing.new
    keys: tuple[Key, ...] = (
        lambda each: (chip(each), each.content),
        lambda each: (chip(each), family(each.kernel.name)),
        chip,
    )
    for key in keys:
        groups, gone, new = side_by_side(gone, new, key), [], []
        for olds, news in groups:
            # If head has more, count as added those that would pass as added kernels.
            news.sort(key=lambda each: (is_allowed(each), _spills(each)))
            new += news[len(olds) :]
            # Match the rest by rank against base's highest, which is the kindest to head.
            replacing = sorted(news[: len(olds)], key=_spills)
            olds.sort(key=_spills)
            unclaimed = len(olds) - len(replacing)
            yield from zip(replacing, map(_spills, olds[unclaimed:]), strict=True)
            gone += olds[:unclaimed]
    yield from ((each, allowed(each)) for each in new)


def _spills(compiled: Compiled) -> Spilling:
    return Spilling(compiled.kernel.spills, compiled.kernel.scratch)


def merge_diffs(diffs: Iterable[KernelDiff]) -> KernelDiff:
    """One for a whole report. Suites, shards and runners that share a build have one diff."""
    merged, distinct = KernelDiff(), list[KernelDiff]()
    changes: dict[str, KernelChange] = {}
    for diff in diffs:
        if diff not in distinct:
            distinct.append(diff)
            merged.same += diff.same
            merged.left_out = dict(Counter(merged.left_out) + Counter(diff.left_out))
            for each in diff.changes:
                known = changes.setdefault(key := repr((each.base, each.head, each.status)), each)
                if known.instructions is None:
                    changes[key] = each
    merged.changes = worst_first(changes.values())
    return merged
