"""Whether ROCm's runtime starts, and finds a GPU."""

import shutil
import subprocess
from pathlib import Path

from bot.text import one_line

SECONDS = 60


def rocminfo_problem(rocm_path: Path) -> str | None:
    """An image whose ROCm comes with a Python package has no rocminfo, so it is assumed to work."""
    program = shutil.which("rocminfo") or shutil.which("rocminfo", path=rocm_path / "bin")
    if not program:
        return None
    try:
        done = subprocess.run(
            [program],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=SECONDS,
        )
    except subprocess.TimeoutExpired:
        return f"rocminfo did not end in {SECONDS} s; see what `dmesg` says of amdgpu"
    if done.returncode or "gfx" not in done.stdout:
        return (
            f"rocminfo finds no GPU ({one_line(done.stdout + done.stderr, 200)}); "
            "choose an image whose ROCm supports this GPU and driver"
        )
    return None
