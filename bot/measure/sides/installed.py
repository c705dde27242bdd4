"""What a side has installed, and what one of its launches loaded. These run in its place."""

import hashlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from bot.measure.sides.folders import Folders
from bot.measure.sides.lookups import ask_python

#: The most packages or libraries to record. Real machines have fewer.
MOST_NAMES = 5000
_DISTRIBUTION = re.compile(r"([^-]+)-([^-]+)(?:-.*)?\.(?:dist|egg)-info")
_SEARCH_PATH = "import sys; print(*sys.path[1:], sep='\\n')"
_LOADED = re.compile(rb"calling init: (/.+)")
#: Extension modules are skipped: their package's version covers them.
_PYTHON_MODULE = re.compile(r"\.(cpython-[\w-]+|abi3)\.so$")
#: Only this much of each end of a large library is hashed. Its build id is at the start.
_END_BYTES = 16 << 20


def packages(checkout: Path, env: Mapping[str, str]) -> dict[str, str]:
    """Python's packages and ROCm, each with its version, without the project's own package.

    The names of folders tell the versions, at a fraction of the cost of `pip list`.
    """
    search_path = [checkout / line for line in ask_python(checkout, env, _SEARCH_PATH)]
    rocm = Path(env.get("ROCM_PATH") or "/opt/rocm")
    found: dict[str, str | None] = {}
    with suppress(OSError):
        found["ROCm"] = (rocm / ".info/version").read_text(errors="replace").strip()
    for folder in (*_own_sites(checkout), *search_path):
        for name, version in _distributions(folder, checkout):
            found.setdefault(name, version)
    return {name: v for name, v in list(found.items())[:MOST_NAMES] if v and name.isprintable()}


def site_stamps(checkout: Path) -> list[tuple[Path, int]]:
    """They change when a package is installed into a virtual environment in the checkout."""
    return [(site, site.stat().st_mtime_ns) for site in _own_sites(checkout)]


def _own_sites(checkout: Path) -> Iterator[Path]:
    for venv in sorted(checkout.glob("*/pyvenv.cfg")):
        yield from venv.parent.glob("lib/python*/site-packages")


def _distributions(folder: Path, checkout: Path) -> Iterator[tuple[str, str | None]]:
    with suppress(OSError):
        for entry in sorted(each.name for each in folder.iterdir()):
            if entry.isprintable() and (found := _DISTRIBUTION.fullmatch(entry)):
                name = re.sub(r"[_.]+", "-", found[1]).lower()
                if name != "benchbot-filter":
                    yield name, _version(found[2], folder / entry, checkout)


def _version(version: str, metadata: Path, checkout: Path) -> str | None:
    """With its commit, if it was installed from one. Its address is not kept: it may be secret."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        origin = json.loads((metadata / "direct_url.json").read_bytes())
        if unquote(origin["url"]) == f"file://{checkout}":
            return None
        if commit := re.match("[0-9a-f]{7,10}", origin["vcs_info"]["commit_id"]):
            return f"{version} ({commit[0]})"
    return version


def loader_variables(log: Path) -> dict[str, str]:
    """They make glibc's loader list what each process loads, in a file of its own under `log`."""
    return {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": f"{log}/process"}


def loaded_files(log: Path) -> list[Path]:
    paths = set()
    for file in filter(Path.is_file, log.iterdir()):
        with file.open("rb") as lines:
            paths |= {os.fsdecode(found[1]) for line in lines if (found := _LOADED.search(line))}
    return [Path(each) for each in sorted(paths)[:MOST_NAMES]]


def libraries(loaded: Iterable[Path], own: Folders, *, one_commit: bool) -> dict[str, str]:
    """By a name such as `libamdhip64.so`, the files that were loaded, each with a digest.

    Between two commits, what a side has built from its own sources is expected to differ.
    """
    by_name: dict[str, set[str]] = {}
    for path in loaded:
        real = path.resolve()
        if (path.name + real.name).isprintable() and not _PYTHON_MODULE.search(path.name):
            is_built = real.is_relative_to(own.checkout) and not one_commit
            digest = None if is_built else _digest(real, own.root)
            name = re.sub(r"(?<=\.so)(\.[\w+-]+)+$", "", path.name)
            by_name.setdefault(name, set()).add(f"{real.name} {digest}" if digest else real.name)
    return {name: ", ".join(sorted(files)) for name, files in by_name.items()}


def _digest(path: Path, root: Path) -> str | None:
    """None for a file that names its side's folder, since no other side could build the same."""
    with suppress(OSError), path.open("rb") as file:
        size, content = os.fstat(file.fileno()).st_size, file.read(_END_BYTES)
        file.seek(max(size - _END_BYTES, len(content)))
        content += file.read(_END_BYTES)
        if bytes(root) not in content:
            return hashlib.sha256(b"%d %b" % (size, content)).hexdigest()[:8]
    return None
