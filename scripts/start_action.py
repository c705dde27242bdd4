"""Install the action's pinned requirements once per machine, and become `benchbot action`.

This runs before anything is installed, so it needs only the standard library.
"""

import fcntl
import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
from ast import literal_eval
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[1]
# benchbot itself is not installed, so that one environment serves every version with these pins.
START = "import sys; sys.path.insert(0, sys.argv.pop(1)); import bot.__main__"
# Whether there is a pip that has --python.
PIP_CAN_LEND = "import pip, sys; sys.exit(int(pip.__version__.split('.')[0]) < 23)"
# These stages start cold on GitHub's machines, so each installs only what it imports.
HOSTED = {"plan": "plan", "refresh": "plan", "page": "report", "report": "report"}
INSTALLER = ROOT / "requirements/installer.txt"
# pip and uv take the same words.
INSTALL = "install", "--quiet", "--require-hashes", "--only-binary=:all:", "-r"
# uv reads none of pip's settings. For each of these it has a variable, with this between values.
UV_VARIABLES = {
    "index-url": ("UV_DEFAULT_INDEX", " "),
    "extra-index-url": ("UV_EXTRA_INDEX_URL", " "),
    "find-links": ("UV_FIND_LINKS", ","),
    "trusted-host": ("UV_INSECURE_HOST", " "),
    "cert": ("SSL_CERT_FILE", " "),
}
# These have no bearing on where a package comes from.
HARMLESS = {
    *("break-system-packages", "cache-dir", "config-file", "default-timeout"),
    *("disable-pip-version-check", "no-cache-dir", "no-color", "no-input", "progress-bar"),
    *("require-virtualenv", "retries", "root-user-action", "timeout"),
}


def environment_for(requirements: Path) -> Path:
    cache = os.environ.get("RUNNER_TOOL_CACHE")
    if not (cache and os.access(cache, os.W_OK)):
        cache = os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache")
    # Containers with different systems may share one tool cache.
    system = os.path.realpath(sys.executable), sys.version, platform.machine(), os.getuid()
    digest = hashlib.sha256(repr(system).encode() + requirements.read_bytes()).hexdigest()
    return Path(cache, "benchbot", "environments", f"{requirements.stem}-{digest[:16]}")


def install(requirements: Path, folder: Path) -> None:
    """Jobs that start together wait for one installation. One that was cut off is redone."""
    ready = folder / "ready"
    if ready.exists():
        return
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if ready.exists():
            return
        print(f"Installing {requirements.name} into {folder}", flush=True)
        shutil.rmtree(folder, ignore_errors=True)
        pip, into = make_environment(folder)
        if not install_with_uv(pip, requirements, folder):
            options = "--no-compile", "--ignore-installed"  # uv may have left half a package
            step([*pip, *into, *INSTALL, str(requirements), *options], "install its requirements")
        ready.touch()


def install_with_uv(pip: list[str], requirements: Path, folder: Path) -> bool:
    """pip is slow to weigh every file that each package has published, so it fetches only uv.

    False if pip has a setting that uv would not obey, or if anything fails.
    """
    with TemporaryDirectory(dir=folder) as temporary, ThreadPoolExecutor() as threads:
        listing = threads.submit(run, [*pip, "config", "list"], capture=True)
        fetch = [*pip, *INSTALL, str(INSTALLER), "--no-compile", "--target", temporary]
        fetched = run(fetch, capture=True)
        variables = variables_for_uv(listing.result().stdout)
        if fetched.returncode or variables is None:
            return False
        uv = [f"{temporary}/bin/uv", "pip", *INSTALL, str(requirements), "--no-config"]
        uv += "--python", str(folder / "bin/python"), "--cache-dir", f"{temporary}/cache"
        # Look in every index, as pip does. The hashes make that safe.
        uv.append("--index-strategy=unsafe-best-match")
        try:
            return run(uv, variables, capture=True).returncode == 0
        except OSError:
            return False


def variables_for_uv(listing: str) -> dict[str, str] | None:
    """What `pip config list` printed, in uv's terms. None if it cannot all be put that way."""
    found = re.findall(r"^(global|install|:env:)\.([^=]+)=(.*)", listing, re.MULTILINE)
    found.sort(key=lambda each: ("global", "install", ":env:").index(each[0]))
    settings = {name: value for _, name, text in found if (value := literal_eval(text))}
    if "disable-pip-version-check" not in settings:  # `run` sets it, but a quiet pip lists nothing
        return None
    if not all(map(has_only_versions, settings.pop("constraint", "").split())):
        return None
    if settings.keys() - UV_VARIABLES.keys() - HARMLESS:
        return None
    return {
        variable: separator.join(settings[name].split())
        for name, (variable, separator) in UV_VARIABLES.items()
        if name in settings
    }


def has_only_versions(constraints: str) -> bool:
    """Versions cannot change an exact pin, but such a file may also name an index."""
    try:
        return not re.search(rb"^\s*-|://", (ROOT / constraints).read_bytes(), re.MULTILINE)
    except OSError:
        return False


def make_environment(folder: Path) -> tuple[list[str], list[str]]:
    """Returns a pip, and what points it at the folder. Borrowing the machine's saves seconds."""
    python, own = [sys.executable, "-I"], str(folder / "bin/python")
    borrow = subprocess.run([*python, "-c", PIP_CAN_LEND], capture_output=True).returncode == 0
    step(
        [*python, "-m", "venv", *(["--without-pip"] if borrow else []), str(folder)],
        "make a virtual environment; on Debian and Ubuntu, install python3-venv",
    )
    if borrow:
        return [*python, "-m", "pip"], ["--python", own]
    return [own, "-I", "-m", "pip"], []


def step(command: list[str], goal: str) -> None:
    if run(command).returncode:
        print(f"::error::benchbot could not {goal}", file=sys.stderr)
        sys.exit(2)


def run(
    command: list[str], variables: dict[str, str] | None = None, *, capture: bool = False
) -> subprocess.CompletedProcess[str]:
    # `pip --python` starts a second Python without -I, which would obey PYTHONPATH.
    hidden = "GITHUB_TOKEN", "PYTHON", "UV_"
    env = {name: value for name, value in os.environ.items() if not name.startswith(hidden)}
    env |= {"PIP_DISABLE_PIP_VERSION_CHECK": "1", **(variables or {})}
    return subprocess.run(
        command,
        cwd=ROOT,
        env=env,
        stdin=subprocess.DEVNULL,
        capture_output=capture,
        errors="replace",
    )


def main(arguments: list[str]) -> None:
    stage = "".join(arguments[:1]).lower()
    requirements = ROOT / "requirements" / f"{HOSTED.get(stage, 'full')}.txt"
    folder = environment_for(requirements)
    install(requirements, folder)
    python = str(folder / "bin/python")
    os.execv(python, [python, "-I", "-c", START, str(ROOT), "action", *arguments])


if __name__ == "__main__":
    main(sys.argv[1:])
