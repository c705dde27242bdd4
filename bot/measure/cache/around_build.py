"""Sets up ccache and sccache for one build, and runs it: ROOT CACHE reuse|rebuild COMMAND...

It runs where the build does, so it uses only the standard library. Both tools are made to file
each object under the key that compile_key.py works out, and to compile where there is none.
"""

import fcntl
import itertools
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

_CMAKE_LANGUAGES = ("C", "CXX", "HIP", "CUDA")
#: For sccache to start, and to stop.
_SECONDS = 30
#: Older ones are not known to put SCCACHE_C_CUSTOM_CACHE_BUSTER into every key.
_OLDEST_SCCACHE = (0, 11)

# ccache runs this for every file, and just compiles if it fails. That is wanted where ccache would
# not ask for the key: the build changed a setting, or the file needs no preprocessor.
_CCACHE_CHECK = r"""
[ "${CCACHE_NODIRECT+1}${CCACHE_DIRECT+2}" = 1 ] || exit 1
[ "${CCACHE_PREFIX_CPP##*/}" = benchbot-ccache-key ] || exit 1
grep -qzE -e '\.(s|m?ii?|cui|hipi|bc|ll)$' -e '^(-x)?(ir|assembler|.*cpp-output)$' \
  -e '^(direct_mode|prefix_command_cpp)=' /proc/$PPID/cmdline
[ $? = 1 ]
"""
# SCons, for one, passes on only PATH. The name is kept for links such as g++ that lead here.
_CCACHE_WRAPPER = """
[ -n "$BENCHBOT_SIDE_ROOT" ] || export CCACHE_DISABLE=1
exec bash -c 'exec -a "${0##*/}" "$@"' "$0" %s "$@"
"""


def main(root: str, cache: str, mode: str, *command: str) -> int:
    env = os.environ
    scripts = Path(root, "compiler-cache")
    scripts.mkdir(exist_ok=True)
    ccache, sccache = _find("ccache"), _find("sccache")
    env["BENCHBOT_SIDE_ROOT"] = root
    env["BENCHBOT_PASS_NOTES"] = cache and f"{cache}/passes"
    env["PATH"] = os.pathsep.join([str(scripts), *os.get_exec_path()])
    _set_up_ccache(scripts, root, cache, rebuild=mode == "rebuild")
    if ccache:
        _script(scripts / "ccache", _CCACHE_WRAPPER % shlex.quote(ccache))
    with ExitStack() as stack:
        _set_up_sccache(root, cache, stack, rebuild=mode == "rebuild")
        wrapper = _wrap_sccache(sccache, scripts) if sccache else None
        if cache and (launcher := ccache or wrapper):
            for language in _CMAKE_LANGUAGES:
                env.setdefault(f"CMAKE_{language}_COMPILER_LAUNCHER", launcher)
        if sccache:
            signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
            stack.callback(_ask, sccache, "--stop-server")
            if cache:
                _ask(sccache, "--start-server")
        status = subprocess.call(command)
    if status < 0:  # end as the build did
        with suppress(OSError):
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    return status


def _find(program: str) -> str | None:
    path = shutil.which(program)
    return path and str(Path(path).absolute())


def _set_up_ccache(scripts: Path, root: str, cache: str, *, rebuild: bool) -> None:
    """Variables reach ccache by whichever name or path it is called, and override its files."""
    env = os.environ
    for name in "CCACHE_DIRECT", "CCACHE_DEPEND", "CCACHE_NOCPP2", "CCACHE_READONLY_DIRECT":
        env.pop(name, None)
    env.update(CCACHE_NODIRECT="1", CCACHE_NODEPEND="1", CCACHE_CPP2="1")
    hooks = {
        "CCACHE_PREFIX_CPP": _script(scripts / "benchbot-ccache-key", _key_command("ccache")),
        "CCACHE_COMPILERCHECK": _script(scripts / "benchbot-ccache-check", _CCACHE_CHECK),
    }
    if re.search(r"[\s;$]", root):  # ccache would split or expand the path
        hooks = {name: Path(path).name for name, path in hooks.items()}
    env.update(hooks)
    if cache:
        env.update(CCACHE_DIR=f"{cache}/ccache", CCACHE_BASEDIR=root, CCACHE_NOHASHDIR="1")
    if rebuild:
        env["CCACHE_RECACHE"] = "1"


def _set_up_sccache(root: str, cache: str, stack: ExitStack, *, rebuild: bool) -> None:
    env = os.environ
    if not (rebuild or "SCCACHE_RECACHE" in env):
        env["BENCHBOT_SCCACHE_READS"] = "1"
    # Only the wrapper unsets this, so calling sccache directly always compiles.
    env.update(SCCACHE_RECACHE="1", SCCACHE_DIRECT="false")
    # A server reads its settings once, so each build has its own.
    env.pop("SCCACHE_SERVER_UDS", None)
    with socket.create_server(("127.0.0.1", 0)) as free:
        env["SCCACHE_SERVER_PORT"] = str(free.getsockname()[1])
    if cache:
        env["SCCACHE_BASEDIRS"] = root
    if folder := cache or env.get("SCCACHE_DIR"):
        try:
            env["SCCACHE_DIR"] = str(_free_sccache_folder(Path(folder), stack))
        except OSError:  # read-only, or not mounted here
            env["SCCACHE_DIR"] = f"{root}/compiler-cache/objects"


def _free_sccache_folder(parent: Path, stack: ExitStack) -> Path:
    """Two sccache servers on one folder can fail each other's builds."""
    parent.mkdir(parents=True, exist_ok=True)
    for number in itertools.count():
        lock = stack.enter_context((parent / f"sccache-{number}.lock").open("w"))
        with suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            break
    return parent / f"sccache-{number}"


def _wrap_sccache(sccache: str, scripts: Path) -> str | None:
    version = re.findall(r"\d+", _ask(sccache, "--version"))
    if tuple(map(int, version[:2])) < _OLDEST_SCCACHE:
        return None
    return _script(scripts / "sccache", _key_command("sccache", sccache))


def _ask(sccache: str, option: str) -> str:
    # As it starts, a server makes a socket in TMPDIR, for which a side's can be too long a path.
    env = {**os.environ, "TMPDIR": "/tmp", "SCCACHE_IDLE_TIMEOUT": "0"}
    try:
        return subprocess.check_output(
            [sccache, option], env=env, stderr=subprocess.DEVNULL, text=True, timeout=_SECONDS
        )
    except (OSError, subprocess.SubprocessError):
        return ""


def _key_command(*arguments: str) -> str:
    path = f"import sys; sys.path.append({str(Path(__file__).parents[3])!a})"
    program = f"{path}; from bot.measure.cache.compile_key import main; main()"
    return f'exec {shlex.join([sys.executable, "-ISc", program, *arguments])} "$@"'


def _script(path: Path, text: str) -> str:
    path.write_bytes(os.fsencode(f"#!/bin/sh\n{text}\n"))
    path.chmod(0o755)
    return str(path)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
