"""The throttle counters in the driver's `gpu_metrics` table, which MI300 and later have."""

import struct
from collections.abc import Iterator

from bot.devices.gpu import Throttling

# Where the counters start, by the table's format and content revision.
_COUNTERS_AT = {(1, 6): 32, (1, 7): 40, (1, 8): 40}
#: From this revision the table lists its attributes, each with a code that describes it.
_LISTED_FROM = 9
_COUNTER_IDS = range(9, 15)
#: struct's letters, by an attribute's type.
_TYPES = "BbHhIiQq"


def read_throttling(table: bytes) -> Throttling | None:
    try:
        form, revision = table[2], table[3]
        if form == 1 and revision >= _LISTED_FROM:
            found = dict(_attributes(table))
            ticks, *slowed = (found[each] for each in _COUNTER_IDS)
        else:
            ticks, *slowed = struct.unpack_from("<6I", table, _COUNTERS_AT[form, revision])
    except (LookupError, struct.error):
        return None
    # With some drivers a counter keeps step with the ticks, even while the card is idle.
    processor, power, *others = (0 if count == ticks else count for count in slowed)
    return Throttling(ticks, power, (processor, *others))


def _attributes(table: bytes) -> Iterator[tuple[int, int]]:
    """The id and first value of each, as far as the last counter."""
    (count,), offset = struct.unpack_from("<i", table, 4), 8
    missing = set(_COUNTER_IDS)
    while missing and count > 0:
        (code,) = struct.unpack_from("<Q", table, offset)
        name, layout = code >> 10 & 0x3FF, f"<{code & 0x3FF}{_TYPES[code >> 20 & 0xF]}"
        yield name, struct.unpack_from(layout, table, offset + 8)[0]
        missing.discard(name)
        count, offset = count - 1, offset + 8 + struct.calcsize(layout)
