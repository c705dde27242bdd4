"""Damage each file in a folder in seeded ways, and read it, under a cap on memory and time.

    python -m tests.support.fuzz_kernels FOLDER TRIES

Prints how many of the results had kernels, and how many a warning.
"""

import random
import resource
import signal
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.codec import decode, encode
from bot.kernel_results import KernelDiff
from bot.kernels.changes import compare_kernels
from bot.kernels.inventory import take_inventory
from bot.kernels.names import short_names

MEMORY = 400 * 2**20
#: Of processor time, for one file.
SECONDS = 2
EDGES = 0, 1, 0x7F, 0xFF, 0xFFFF, 2**31, 2**32 - 1, 2**63, 2**64 - 1


def damage(content, chance):
    data = bytearray(content)
    # Headers and tables lie between runs of padding, which it is no use to damage.
    for _ in range(chance.choice((1, 1, 2, 8))):
        places = [chance.randrange(len(data)) for _ in range(20)]
        at = next((each for each in places if data[each]), places[0])
        size, other = chance.choice((1, 2, 4, 8)), chance.randrange(len(data))
        match chance.randrange(8):
            case 0:
                del data[at + 1 :]
            case 1:
                data[at:at] = data[other : other + chance.randrange(300)]
            case 2 | 3:
                data[at] ^= 1 << chance.randrange(8)
            case 4:
                data[at : at + size] = chance.randbytes(size)
            case _:
                at -= at % size
                data[at : at + size] = chance.choice(EDGES).to_bytes(8, "little")[:size]
    return data


def read(path):
    return take_inventory([path], path.parent, lambda _symbols: {})


def main(folder, tries):
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    with_kernels = with_warnings = 0
    with TemporaryDirectory() as scratch:
        for seed in sorted(folder.iterdir()):
            whole, content = read(seed), seed.read_bytes()
            for number in range(tries):
                print(seed.name, number, end="\r", file=sys.stderr)
                path = Path(scratch, f"{number}-{seed.name}")
                path.write_bytes(damage(content, random.Random(f"{seed.name} {number}")))
                signal.setitimer(signal.ITIMER_PROF, SECONDS)
                take_inventory([path.parent], path.parent, lambda _symbols: {})
                inventory = read(path)
                path.unlink()
                diff = compare_kernels(whole, inventory).diff
                assert decode(KernelDiff, encode(diff), "the diff") == diff
                short_names(each.name for each in inventory.kernels())
                with_kernels += bool(inventory.compiled)
                with_warnings += bool(inventory.warnings)
    print(with_kernels, with_warnings)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
