"""A Python like a ROCm image's, and a package that real pip installs with no network."""

import os
import subprocess
import sysconfig
import venv
import zipfile
from pathlib import Path

# An in-tree backend, so that pip needs to download nothing. Like setuptools, it makes an editable
# install through an import hook.
BACKEND = '''\
import os, zipfile

HOOK = """
import importlib.machinery, sys
class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name == "kernels":
            return importlib.machinery.PathFinder.find_spec(name, [%r])
sys.meta_path.append(Finder)
"""

def build_editable(wheel_directory, config_settings=None, metadata_directory=None):
    name, info = "kernels-1-py3-none-any.whl", "kernels-1.dist-info"
    with zipfile.ZipFile(os.path.join(wheel_directory, name), "w") as wheel:
        wheel.writestr("__editable___kernels.py", HOOK % os.path.abspath("src"))
        wheel.writestr("__editable__.kernels.pth", "import __editable___kernels")
        wheel.writestr(info + "/METADATA", "Metadata-Version: 2.1\\nName: kernels\\nVersion: 1")
        wheel.writestr(info + "/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true")
        wheel.writestr(info + "/RECORD", "")
    return name

build_wheel = build_editable
'''
PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
TORCH = """\
import json
def main():
    import kernels
    print(json.dumps([{"name": "k", "unit": "ms", "value": kernels.COST}]))
"""
FILES = {"pyproject.toml": PYPROJECT, "backend.py": BACKEND, "src/kernels/__init__.py": "COST = 10"}


def make_image(folder, modules=None):
    """A virtual environment with torch and an old copy of ours; the variables that select it."""
    venv.create(folder, symlinks=True)
    packages = next(folder.glob("lib/python*/site-packages"))
    for entry in Path(sysconfig.get_path("purelib")).glob("pip"):
        (packages / entry.name).symlink_to(entry)
    for name, script in ("pip", "pip = pip:main"), ("torch", "torch-bench = torch:main"):
        info = packages / f"{name}-1.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1")
        script = script.replace("pip:", "pip._internal.cli.main:")
        (info / "entry_points.txt").write_text(f"[console_scripts]\n{script}")
    for name, text in {"torch.py": TORCH, "kernels.py": "COST = 1", **(modules or {})}.items():
        (packages / name).parent.mkdir(parents=True, exist_ok=True)
        (packages / name).write_text(text)
    subprocess.run([folder / "bin/python3", "-c", "import pip"], check=True)
    return {"PATH": f"{folder}/bin:{os.environ['PATH']}", "PIP_NO_INDEX": "1"}


def write_wheel(folder, name, version, files):
    folder.mkdir(parents=True, exist_ok=True)
    info = f"{name}-{version}.dist-info"
    files = files | {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true",
        f"{info}/RECORD": "",
    }
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)
