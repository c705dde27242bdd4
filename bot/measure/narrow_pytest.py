"""Making pytest-benchmark obey `BENCHMARK_FILTER`, with no change to the project.

The plugin is offered as an installed package, which pytest loads by itself. `PYTEST_PLUGINS` would
be shorter, but pytest would then crash in any command that sets a `PYTHONPATH` of its own.
"""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

_NAME = "benchbot_filter"
_METADATA = {
    "METADATA": f"Metadata-Version: 2.1\nName: {_NAME}\nVersion: 1\n",
    "entry_points.txt": f"[pytest11]\n{_NAME} = {_NAME}\n",
}


def with_plugin(env: Mapping[str, str], scratch: Path) -> dict[str, str]:
    """`env`, with the plugin last on Python's path."""
    folder = scratch / "pytest"
    install_plugin(folder)
    path = os.pathsep.join(filter(None, (env.get("PYTHONPATH"), str(folder))))
    return {**env, "PYTHONPATH": path}


def install_plugin(packages: Path) -> None:
    metadata = packages / f"{_NAME}-1.dist-info"
    if not metadata.exists():
        metadata.mkdir(parents=True)
        shutil.copyfile(Path(__file__).with_name("pytest_plugin.py"), packages / f"{_NAME}.py")
        for name, text in _METADATA.items():
            (metadata / name).write_text(text)
