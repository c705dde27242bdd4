"""The first release of benchbot, as a peer."""

import subprocess
import sys
from pathlib import Path

RELEASE = "cc8d7cd"
ROOT = Path(__file__).resolve().parents[1]


def released_source(folder: Path) -> Path:
    """Unpacks the release from this repository's history into a new folder under `folder`."""
    tree = folder / "released"
    tree.mkdir()
    files = subprocess.run(["git", "-C", ROOT, "archive", RELEASE], capture_output=True, check=True)
    subprocess.run(["tar", "-x", "-C", tree], input=files.stdout, check=True)
    subprocess.run([sys.executable, "-m", "compileall", "-q", tree / "bot"], check=True)
    return tree


def released_command(folder: Path) -> list[str]:
    """The release, run with this Python's packages."""
    return ["env", f"PYTHONPATH={released_source(folder)}", sys.executable, "-m", "bot"]
