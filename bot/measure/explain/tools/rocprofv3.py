"""ROCm's tracer, which needs no change to the benchmark."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from bot.demangle import demangle
from bot.measure.explain.tools import Clock, Site, damage_as_os_error
from bot.measure.places.wrapper import Wrapper
from bot.text import expand
from bot.traces import torch_json
from bot.traces.events import Events
from bot.traces.files import events_in, find_traces
from bot.traces.trace import Trace, sum_up

NAME = "rocprofv3"
_ASKING_SECONDS = 20
_MOST_NAMED = 10
_WORD = re.compile(r"""[^\s;&|()<>'"=`]+""")
_LINKED = re.compile(r" => (/.+) \(0x")
#: HIP comes first, since a helper such as rocminfo may load another ROCm's HSA.
_RUNTIMES = "libamdhip64.so", "libhsa-runtime64.so"
_SEARCH_PATH = "import sys; print(*sys.path, sep='\\n')"


def wrap(site: Site) -> Wrapper | None:
    if site.serves or not (program := _find(site)):
        return None
    usage = _ask([program, "--help"], site)
    # Before ROCm 7 there is no database.
    layout = "csv" if "--output-format" in usage and "rocpd" not in usage else "rocpd"
    # With no `-o`, each process of the launch writes a file of its own.
    options = "--kernel-trace", "--memory-copy-trace", "--output-format", layout
    return Wrapper([program, *options, "-d", str(site.folder), "--"])


def begin(site: Site) -> None:
    """It never wraps a server, since it writes its trace only when a process exits cleanly."""


def read(site: Site, seconds: float) -> Trace | None:
    """Its database holds the process's variables and arguments, so only the events are kept."""

    def keeping() -> Iterator[Events]:
        files = find_traces(site.folder)
        for number, events in enumerate(events_in(files, Clock(seconds).check), 1):
            if events.names:
                site.keep(f"process-{number}.json.gz", torch_json.lines_of(events))
            yield events

    with damage_as_os_error():
        trace = sum_up(keeping(), demangle)
    return trace.with_names(site.mask) if trace.kernels else None


def _find(site: Site) -> str | None:
    """The copy of the ROCm that the benchmark loads. Any other may hang."""
    named, path = _named_files(site), site.env.get("PATH", "")
    venvs = [each.parent for each in named if (each.parent.parent / "pyvenv.cfg").is_file()]
    folders = [
        *_beside_runtime(site.loaded),
        *(folder for each in named for folder in _of_program(each, site)),
        *_of_wheels(":".join(map(str, [*venvs, path])), site),
        *venvs,
        *_of_libraries(site.env),
        *_beside_runtime(site.loaded_in_suite),
    ]
    # ROCm's own programs are often not on PATH.
    return shutil.which(NAME, path=":".join(map(str, [*folders, path, "/opt/rocm/bin"])))


def _named_files(site: Site) -> list[Path]:
    """Such as `build/bench`, `.venv/bin/python` and `.venv/bin/activate`."""
    words = dict.fromkeys(_WORD.findall(expand(site.command, site.env)))
    files = (site.checkouts[0] / each for each in words if "/" in each)
    return list(filter(os.path.isfile, files))[:_MOST_NAMED]


def _of_program(file: Path, site: Site) -> list[Path]:
    """Its RUNPATH may lead to one of several ROCms."""
    listed = _ask(["ldd", str(file)], site) if os.access(file, os.X_OK) else ""
    return _beside_runtime([Path(each) for each in _LINKED.findall(listed)])


def _beside_runtime(libraries: Sequence[Path]) -> list[Path]:
    runtimes = ([each for each in libraries if each.name.startswith(name)] for name in _RUNTIMES)
    return [each.resolve().parent.parent / "bin" for each in next(filter(None, runtimes), [])]


def _of_wheels(path: str, site: Site) -> list[Path]:
    """A torch wheel brings its own ROCm, and loads that whatever the variables say."""
    python = shutil.which("python", path=path) or shutil.which("python3", path=path)
    packages = _ask([python, "-c", _SEARCH_PATH], site).splitlines() if python else []
    return [Path(each, "_rocm_sdk_core", "bin") for each in packages if os.path.isabs(each)]  # noqa: PTH117


def _of_libraries(env: Mapping[str, str]) -> list[Path]:
    folders = map(Path, filter(None, env.get("LD_LIBRARY_PATH", "").split(":")))
    roots = [each.parent for each in folders if any(each.glob("libamdhip64.so*"))]
    roots += [Path(env["ROCM_PATH"])] if env.get("ROCM_PATH") else []
    return [root / "bin" for root in roots]


def _ask(argv: list[str], site: Site) -> str:
    with suppress(OSError, subprocess.SubprocessError):
        return subprocess.run(
            argv,
            cwd=site.folder,
            env=site.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=_ASKING_SECONDS,
        ).stdout
    return ""
