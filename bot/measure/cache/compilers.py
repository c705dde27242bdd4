"""Making ccache and sccache hit across commits and sides, whose folders have other names."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from bot.measure.folders import Folders
from bot.measure.process import free_port, run_process

_CMAKE_LANGUAGES = ("C", "CXX", "HIP", "CUDA")
#: For sccache's server to start, and to stop.
_SECONDS = 30


@contextmanager
def compiler_cache(
    env_with: Callable[[dict[str, str]], dict[str, str]],
    folders: Folders,
    cache: Path,
    *,
    rebuild: bool,
) -> Iterator[dict[str, str]]:
    """The environment of one build. `env_with` makes it, with the config's variables on top."""
    env = env_with({})
    found = {name: shutil.which(name, path=env.get("PATH")) for name in ("ccache", "sccache")}
    launcher = found["ccache"] or found["sccache"]
    defaults = {f"CMAKE_{each}_COMPILER_LAUNCHER": launcher for each in _CMAKE_LANGUAGES}
    defaults["RUSTC_WRAPPER"] = found["sccache"]
    variables = {name: value for name, value in defaults.items() if value and name not in env}
    variables |= {
        "CCACHE_DIR": str(cache / "ccache"),
        "CCACHE_BASEDIR": str(folders.root),
        "CCACHE_NOHASHDIR": "1",
        **({"CCACHE_RECACHE": "1", "SCCACHE_RECACHE": "1"} if rebuild else {}),
    }
    with ExitStack() as stack:
        if sccache := found["sccache"]:
            variables |= {
                "SCCACHE_DIR": str(_free_sccache_folder(cache, stack)),
                "SCCACHE_BASEDIRS": str(folders.root),
                # In direct mode, versions without BASEDIRS hash each header's full path.
                "SCCACHE_DIRECT": "false",
                # A server reads its settings once, so each build has its own.
                "SCCACHE_SERVER_PORT": str(free_port()),
            }
        whole = env_with(variables)
        if sccache:
            # As it starts it makes a socket in TMPDIR, for which a side's can be too long a path.
            server = {**whole, "TMPDIR": "/tmp", "SCCACHE_IDLE_TIMEOUT": "0"}
            stack.callback(run_process, [sccache, "--stop-server"], folders.root, server, _SECONDS)
            run_process([sccache, "--start-server"], folders.root, server, _SECONDS)
        yield whole


def _free_sccache_folder(cache: Path, stack: ExitStack) -> Path:
    """Two sccache servers on one folder can fail each other's builds."""
    number = 0
    while True:
        try:
            stack.enter_context(FileLock(cache / f"sccache-{number}.lock", blocking=False))
        except Timeout:
            number += 1
        else:
            return cache / f"sccache-{number}"
