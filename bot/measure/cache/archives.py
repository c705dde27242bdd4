"""A folder as one file, which is either whole or known to be damaged."""

import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from threading import Event

import zstandard

#: An archive's last member. It detects truncation, which tar and zstd can miss.
_END = "end-of-archive"


def pack(folder: Path, archive: Path, members: Sequence[str] = ()) -> None:
    """Raises OSError. `archive` appears only when it is whole. No `members` means all."""
    (folder / _END).unlink(missing_ok=True)
    members = members or [path.name for path in folder.iterdir()]
    (folder / _END).touch()
    # Only this format keeps fractions of a second, and make and ninja go by them.
    command = ["tar", "-cf", "-", "--format=posix", "-C", str(folder), "--", *members, _END]
    compressor = zstandard.ZstdCompressor(level=1, write_checksum=True, threads=-1)
    with tempfile.TemporaryDirectory(dir=archive.parent, prefix="unfinished-") as temporary:
        part = Path(temporary, archive.name)
        with (
            part.open("wb") as file,
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as tar,
        ):
            assert tar.stdout
            compressor.copy_stream(tar.stdout, file)
        if tar.returncode:
            raise OSError("some of its files could not be read, or were still being written")
        part.replace(archive)


def unpack(archive: Path, folder: Path, stop: Event | None = None) -> bool:
    """False if the archive is missing or damaged, or on `stop`. `folder` may then hold a part."""
    (folder / _END).unlink(missing_ok=True)
    command = ["tar", "-xpf", "-", "--no-same-owner", "-C", str(folder)]
    with suppress(OSError, zstandard.ZstdError):
        with (
            archive.open("rb") as file,
            subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as tar,
        ):
            assert tar.stdin
            for chunk in zstandard.ZstdDecompressor().read_to_iter(file):
                if stop and stop.is_set():
                    return False
                tar.stdin.write(chunk)
        return tar.returncode == 0 and (folder / _END).exists()
    return False
