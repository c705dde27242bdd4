"""What changed in a kernel's instructions.

Counts mislead, since unrolling multiplies them. So an event is a class of instruction that appears
or vanishes, a line whose widest access changes, or a barrier that runs more often.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from math import log
from typing import Literal, NamedTuple

from bot.kernel_results import MAX_EVENTS, EventKind, InstructionEvent
from bot.kernels.listing import Listing, Operation

#: A change in the barrier count is an event if barriers per access change by this factor.
_DENSER = 1.4
#: With more source lines than this, access widths are not compared.
_MOST_LINES = 500

_CLASSES: tuple[EventKind, ...] = "fp64", "atomics", "matrix", "calls", "division", "barriers"

_Operations = Sequence[Operation]
_Direction = Literal["load", "store"]


class _Site(NamedTuple):
    """A line of the source, with its widest accesses."""

    file: str | None
    line: int | None
    width: int
    times: int


def events_between(base: Listing, head: Listing) -> list[InstructionEvent]:
    old, new = (_by_kind(each.operations) for each in (base, head))
    events = [*_widths("load", old["load"], new["load"])]
    for store in _widths("store", old["store"], new["store"]):
        if (load := replace(store, detail="load")) in events:
            events[events.index(load)].detail = "both"
        else:
            events.append(store)
    classes = (kind for kind in _CLASSES if bool(old[kind]) != bool(new[kind]))
    events += (_counted(kind, old[kind], new[kind]) for kind in classes)
    if old["barriers"] and new["barriers"]:
        work = [_count(side["load"]) + _count(side["store"]) + 1 for side in (old, new)]
        events += _barriers(old["barriers"], new["barriers"], work[1] / work[0])
    events += _scalar_loads(old, new)
    # Many lines of one kind must not crowd out the other kinds.
    firsts = {each.kind: each for each in reversed(events)}
    events.sort(key=lambda each: (each is not firsts[each.kind], not may_cost(each)))
    return events[:MAX_EVENTS]


def may_cost(event: InstructionEvent) -> bool:
    """Whether it is the kind of change that makes a kernel slower, and not faster."""
    if event.kind in ("narrower-access", "wider-access", "matrix", "scalar-loads"):
        return event.head < event.base
    return event.head >= event.base


def _by_kind(operations: _Operations) -> defaultdict[str, list[Operation]]:
    kinds = defaultdict[str, list[Operation]](list)
    for each in operations:
        kinds[each.kind].append(each)
    return kinds


def _count(operations: _Operations) -> int:
    return sum(each.times for each in operations)


def _lines(operations: _Operations) -> Counter[tuple[str, int]]:
    lines = Counter[tuple[str, int]]()
    for each in operations:
        if each.file and each.line:
            lines[each.file, each.line] += each.times
    return lines


def _counted(kind: EventKind, base: _Operations, head: _Operations) -> InstructionEvent:
    """For a class that only one side has, at the line that has most of it."""
    place = next((line for line, _ in _lines(base or head).most_common(1)), (None, None))
    return InstructionEvent(kind, _count(base), _count(head), *place)


def _scalar_loads(
    base: Mapping[str, _Operations], head: Mapping[str, _Operations]
) -> Iterator[InstructionEvent]:
    """Loads that the loops made once for a wave and now make for each lane, or the reverse.

    Those outside loops mostly fetch the kernel's arguments.
    """
    old, new = ([each for each in side["scalar-loads"] if each.depth] for side in (base, head))
    scalar, other = (base, head) if old else (head, base)
    if bool(old) == bool(new) or not other["load"]:
        return
    is_unrolled = _count(other["scalar-loads"]) >= _count(scalar["scalar-loads"])
    if lines := _lines(other["load"]):
        is_deleted = len(lines) < len(_lines([*scalar["load"], *old, *new]))
    else:  # unrolling multiplies loads and stores alike
        is_deleted = _read_per_written(other) <= _read_per_written(scalar)
    if not (is_unrolled or is_deleted):
        yield _counted("scalar-loads", old, new)


def _read_per_written(side: Mapping[str, _Operations]) -> float:
    """In bytes of a lane's accesses."""
    read, written = (sum(e.width * e.times for e in side[kind]) for kind in ("load", "store"))
    return read / max(written, 1)


def _barriers(base: _Operations, head: _Operations, growth: float) -> Iterator[InstructionEvent]:
    """`growth` is that of the kernel's accesses, which unrolling multiplies as it does barriers."""
    before, after = _count(base), _count(head)
    old, new = _lines(base), _lines(head)
    if after >= before and (depth := _deepened(base, head, by_line=bool(old and new))):
        was, now = (_lines([e for e in side if e.depth == depth]) for side in (base, head))
        file, line = next(iter(now)) if len(now) == 1 else _odd_line(was or old, now)
        yield InstructionEvent("barriers", before, after, file, line, detail="deeper")
        return
    ratio, more_lines = after / before, len(new) - len(old) if old and new else 0
    if ratio > 1 and (ratio / max(growth, 1) >= _DENSER or more_lines > 0):
        yield InstructionEvent("barriers", before, after, *_odd_line(old, new))
    elif ratio < 1 and (min(growth, 1) / ratio >= _DENSER or more_lines < 0):
        yield InstructionEvent("barriers", before, after)


def _deepened(base: _Operations, head: _Operations, *, by_line: bool) -> int | None:
    """The loop depth that a barrier moved down to, or one with a barrier deeper than base's."""
    old, new = (_by_depth(side, by_line=by_line) for side in (base, head))
    if not (old and new - old):
        return None
    deepest = max(new - old)
    return deepest if deepest > max(old - new, default=max(old)) else None


def _by_depth(barriers: _Operations, *, by_line: bool) -> Counter[int]:
    """Unrolling and peeling copy a barrier, so a line counts once, in its deepest loop."""
    known = [(each, each.depth) for each in barriers if each.depth is not None]
    if not by_line:
        return Counter(depth for each, depth in known for _ in range(each.times))
    known.sort(key=lambda pair: pair[1])
    return Counter({(each.file, each.line): depth for each, depth in known}.values())


def _odd_line(
    base: Counter[tuple[str, int]], head: Counter[tuple[str, int]]
) -> tuple[str, int] | tuple[None, None]:
    """The one line that is new on head. Line numbers shift, so match by counts first."""
    odd = Counter(head.values()) - Counter(base.values())
    lines = [line for line, times in head.items() if times in odd]
    if len(lines) > 1:
        lines = [line for line in lines if line not in base]
    return lines[0] if len(lines) == 1 else (None, None)


def _widths(
    direction: _Direction, base: _Operations, head: _Operations
) -> Iterator[InstructionEvent]:
    # Compare by line only if both sides have line tables, or every access would look changed.
    by_line = bool(_lines(base) and _lines(head))
    old, new = _sites(base, by_line=by_line), _sites(head, by_line=by_line)
    if max(len(old), len(new)) > _MOST_LINES:
        return
    totals = _by_width(base), _by_width(head)
    pairs = _changed_sites(old, new, totals)
    if not (pairs or by_line):
        pairs = list(_traded(*totals))
    for before, after in pairs:
        kind: EventKind = "narrower-access" if after.width < before.width else "wider-access"
        yield InstructionEvent(kind, before.width, after.width, after.file, after.line, direction)


def _sites(operations: _Operations, *, by_line: bool) -> list[_Site]:
    """In the order of the source."""
    places = defaultdict(list)
    for each in operations:
        places[(each.file, each.line) if by_line else (None, None)].append(each)
    sites = [_Site(*place, *max(_by_width(here).items())) for place, here in places.items()]
    return sorted(sites, key=lambda site: (site.file or "", site.line or 0))


def _by_width(operations: _Operations) -> Counter[int]:
    widths = Counter[int]()
    for each in operations:
        widths[each.width] += each.times
    return widths


def _changed_sites(
    base: list[_Site], head: list[_Site], totals: tuple[Counter[int], Counter[int]]
) -> list[tuple[_Site, _Site]]:
    """Line numbers shift, so lines are paired in order, unless some came, went or moved."""
    traded = list(_traded_sites(base, head, totals))
    if len(base) != len(head):
        return traded
    pairs = [(a, b) for a, b in zip(base, head, strict=True) if a.width != b.width]
    lost = Counter(a.width for a, _ in pairs) - Counter(b.width for _, b in pairs)
    # By the widths alone, 16 to 8 on one line and 8 to 2 on another look like one 16 to 2.
    # Lines that only changed places would not all go the same way.
    is_chain = bool(traded) and len({b.width < a.width for a, b in pairs}) == 1
    return pairs if is_chain or len(pairs) == lost.total() else traded


def _traded_sites(
    base: list[_Site], head: list[_Site], totals: tuple[Counter[int], Counter[int]]
) -> Iterator[tuple[_Site, _Site]]:
    """Looks for a width that has fewer lines, and another that has more."""
    old, new = (Counter(site.width for site in side) for side in (base, head))
    lost, gained = old - new, new - old

    def is_trade(before: _Site, after: _Site) -> bool:
        """Not a wide access that was deleted, and a narrow one that was added elsewhere."""
        if after.width < before.width:
            return totals[1][after.width] - totals[0][after.width] >= 2
        return totals[0][before.width] - totals[1][before.width] >= 2

    def distance(pair: tuple[_Site, _Site]) -> tuple[bool, float, int]:
        before, after = pair
        moved = abs(log((after.width * after.times + 1) / (before.width * before.times + 1)))
        return after in base or before in head, moved, abs((after.line or 0) - (before.line or 0))

    pairs = [(a, b) for a in base if lost[a.width] for b in head if gained[b.width]]
    taken: set[_Site] = set()
    for before, after in sorted(pairs, key=distance):
        is_free = lost[before.width] and gained[after.width] and not taken & {before, after}
        if is_free and is_trade(before, after):
            lost[before.width] -= 1
            gained[after.width] -= 1
            taken |= {before, after}
            yield before, after


def _traded(base: Counter[int], head: Counter[int]) -> Iterator[tuple[_Site, _Site]]:
    """Without lines: the bytes that one width no longer moves, and another one now does."""
    for old, fewer in (base - head).items():
        for new, more in (head - base).items():
            if old * fewer == new * more:
                yield _Site(None, None, old, fewer), _Site(None, None, new, more)
                return
