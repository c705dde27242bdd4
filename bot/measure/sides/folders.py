"""The folders of one build, and what the agent puts into them before they are used."""

import os
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

_PLUGIN = "benchbot_filter"
_PLUGIN_METADATA = {
    "METADATA": f"Metadata-Version: 2.1\nName: {_PLUGIN}\nVersion: 1\n",
    "entry_points.txt": f"[pytest11]\n{_PLUGIN} = {_PLUGIN}\n",
}
_PACKAGES = "lib/python*/site-packages"


@dataclass(frozen=True)
class Folders:
    root: Path

    @property
    def checkout(self) -> Path:
        return self.root / "src"

    @property
    def home(self) -> Path:
        return self.root / "home"

    @property
    def tmp(self) -> Path:
        return self.root / "tmp"

    @property
    def cache(self) -> Path:
        return self.home / ".cache"

    @property
    def input(self) -> Path:
        return self.root / "input"

    @property
    def venv(self) -> Path:
        return self.root / "venv"

    @property
    def plugins(self) -> Path:
        return self.root / "plugins"


def furnish(folders: Folders, caches: Iterable[Path], user_bases: Sequence[str]) -> None:
    """`user_bases` are globs for the folders that `pip install --user` has filled."""
    for folder in (folders.cache, folders.tmp, folders.input, *caches):
        folder.mkdir(parents=True, exist_ok=True)
    for pattern in user_bases:
        _lend_packages(pattern, folders.home / ".local")


def _lend_packages(pattern: str, own_base: Path) -> None:
    """Put the user's packages on the side's path, after its own. It never installs there."""
    for packages in Path("/").glob(f"{pattern.lstrip('/')}/{_PACKAGES}"):
        if os.access(packages, os.R_OK | os.X_OK):
            own = own_base.joinpath(*packages.parts[-3:])
            own.mkdir(parents=True, exist_ok=True)
            line = f"import site; site.addsitedir({str(packages)!a})\n"
            # .pth files are read in name order, and this one must follow the side's own.
            if not (file := own / f"~{packages.parts[-5]}.pth").exists():
                file.write_text(line)


def install_pytest_plugin(folders: Folders) -> None:
    """It makes pytest-benchmark obey `BENCHMARK_FILTER`, with no change to the project.

    pytest loads an installed plugin by itself. `PYTEST_PLUGINS` would be shorter, but would crash
    any command that sets a `PYTHONPATH` of its own. Such a command finds the one in the venv.
    """
    for packages in (folders.plugins, *folders.venv.glob(_PACKAGES)):
        metadata = packages / f"{_PLUGIN}-1.dist-info"
        metadata.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(Path(__file__).with_name("pytest_plugin.py"), packages / f"{_PLUGIN}.py")
        for name, text in _PLUGIN_METADATA.items():
            (metadata / name).write_text(text)
