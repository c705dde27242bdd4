"""Reading the kernel's files. Any of them may be absent, hidden from a container, or asleep."""

from pathlib import Path


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""


def read_text(path: Path) -> str:
    return read_bytes(path).decode(errors="replace").strip()


def read_int(path: Path, base: int = 10) -> int | None:
    try:
        return int(read_bytes(path), base)
    except ValueError:
        return None


def read_properties(path: Path) -> dict[str, int]:
    """A file of `key value` lines."""
    pairs = (line.partition(" ") for line in read_text(path).splitlines())
    return {key: int(value) for key, _, value in pairs if value.isdecimal()}
