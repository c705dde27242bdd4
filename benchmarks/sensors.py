"""What reading a GPU's sensors during a launch takes from that launch.

The launch keeps one core busy, and the sampler has to share that core. All the CPU time that
benchbot spends meanwhile is then lost to the launch. Unlike the launch's own duration, that time
does not depend on what else the machine is doing.
"""

import argparse
import os
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.cost.processes import machine
from bot.devices import Device, Subject
from bot.devices.amd.sensors import AmdCard
from bot.devices.gpu import Gpu
from bot.measure.places.process import run_process
from bot.results import Machine

LIMIT = 0.005
#: A loaded MI300X, for which every sensor is read.
SENSORS = {
    "gpu_busy_percent": "99",
    "gpu_metrics": "\x64\0\x01\x07" + "\x01" * 96,
    "mem_info_vram_used": "300000000",
    "power_dpm_force_performance_level": "auto",
    "pp_dpm_sclk": "0: 500Mhz\n1: 1275Mhz *\n2: 2100Mhz",
    "hwmon/hwmon3/power1_cap": "750000000",
    **{f"hwmon/hwmon3/temp{n}_input": "60000" for n in (1, 2, 3)},
    **{f"hwmon/hwmon3/temp{n}_crit": "100000" for n in (1, 2, 3)},
}


def stand_in_gpu(folder: Path, index: int) -> Gpu:
    card = AmdCard(str(index), folder, folder / str(index))
    for name, value in SENSORS.items():
        (card.device / name).parent.mkdir(parents=True, exist_ok=True)
        (card.device / name).write_text(value)
    return Gpu("amd", "MI300X", "gfx942", 304, None, None, None, card)


def share_taken(device: Device, seconds: float) -> float:
    """benchbot's CPU time while one launch runs, over that launch's duration."""
    busy = ["timeout", str(seconds), "sh", "-c", "while :; do :; done"]
    with device.watching(Subject("busy", "head")):
        before = time.process_time()
        done = run_process(busy, Path.cwd(), os.environ, 60)
        return (time.process_time() - before) / done.seconds


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks sensors", description=__doc__)
    parser.add_argument("--launches", type=int, default=10, help="of each kind (default: 10)")
    parser.add_argument("--seconds", type=float, default=1.0, help="of a launch (default: 1)")
    args = parser.parse_args()
    print(f"On {machine()}. Medians of {args.launches} launches of {args.seconds:g} s.\n")
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    with TemporaryDirectory() as folder:
        gpus = [stand_in_gpu(Path(folder), index) for index in range(8)]
        devices = {count: Device(Machine(), gpus[:count]) for count in (0, 1, 8)}
        turns = [
            {count: share_taken(device, args.seconds) for count, device in devices.items()}
            for _ in range(args.launches)
        ]
    peer, *shares = (median(turn[count] for turn in turns) for count in devices)
    print("| Cards | Share of the launch's core | Peer: no sensors | The sampler's part |")
    print("|--:|--:|--:|--:|")
    for count, share in zip((1, 8), shares, strict=True):
        print(f"| {count} | {share:.2%} | {peer:.2%} | {share - peer:.2%} |")
    if max(shares) - peer >= LIMIT:
        raise SystemExit(f"The sampler takes {LIMIT:.1%} or more")


if __name__ == "__main__":
    main()
