"""A stand-in for docker and podman that records its calls and isolates nothing.

`run` starts this checkout's benchbot with only the variables that it was told to pass, on the
same stand-in machine.
"""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
INFO = {
    "docker": "Server:\n Security Options:\n  seccomp\n",
    "rootless docker": "Server:\n Security Options:\n  seccomp\n  rootless\n",
    "podman": "host:\n  buildahVersion: 1.28.2\n  security:\n    rootless: false\n",
    "rootless podman": "host:\n  buildahVersion: 1.28.2\n  security:\n    rootless: true\n",
    "selinux docker": "Server:\n Security Options:\n  seccomp\n  selinux\n",
    "selinux podman": "host:\n  buildahVersion: 1.28.2\n  security:\n    selinuxEnabled: true\n",
    "snap docker": "Server:\n Docker Root Dir: /var/snap/docker/common/var-lib-docker\n",
}


class FakeEngine:
    def __init__(self, folder, monkeypatch, kind="docker", name=None):
        self.folder = folder
        folder.mkdir()
        (folder / "info").write_text(INFO[kind])
        self.set_image_env({})
        script = folder / (name or kind.split()[-1])
        command = shlex.join([sys.executable, "-S", __file__, str(folder)])
        script.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        script.chmod(0o755)
        monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")

    def set_image_env(self, variables):
        (self.folder / "image-env").write_text(json.dumps(variables))

    def set_env_of(self, image, variables):
        """Variables that only containers built on this image have."""
        (self.folder / f"env-{image.replace('/', '_')}").write_text(json.dumps(variables))

    def instead_of(self, verb, script):
        """Answer a verb with this shell script, which gets the last argument, and then all."""
        (self.folder / f"{verb}.sh").write_text(script)

    def calls(self, verb):
        lines = (self.folder / "calls").read_text().splitlines()
        return [args for args in map(json.loads, lines) if args[0] == verb]


def values_of(flag, args):
    return [args[index + 1] for index, word in enumerate(args) if word == flag]


def main(folder, args):
    with (folder / "calls").open("a") as calls:
        print(json.dumps(args), file=calls)
    verb = args[0]
    if (script := folder / f"{verb}.sh").exists():
        return subprocess.call(["sh", script, args[-1], " ".join(args)])
    if verb == "info":
        print((folder / "info").read_text())
    elif args[:2] == ["image", "rm"]:
        (folder / args[-1].replace("/", "_")).unlink()
    elif verb == "image":
        return 0 if (folder / args[-1].replace("/", "_")).exists() else 1
    elif verb == "build":
        base = values_of("--build-arg", args)[0].removeprefix("BASE=").replace("/", "_")
        own = folder / f"env-{base}"
        image = folder / values_of("--tag", args)[0].replace("/", "_")
        image.write_text(own.read_text() if own.exists() else "")
    elif verb == "run":
        env = dict(each.split("=", 1) for each in values_of("--env", args))
        env["BENCHBOT_SYSFS"] = os.environ["BENCHBOT_SYSFS"]
        env |= json.loads((folder / "image-env").read_text())
        for tag in (word for word in args if word.startswith("localhost/benchbot:")):
            image = folder / tag.replace("/", "_")
            env |= json.loads((image.exists() and image.read_text()) or "{}")
        command = [sys.executable, "-m", "bot", *args[-2:]]
        return subprocess.call(command, cwd=ROOT, env={"PATH": os.environ["PATH"], **env})
    return 0


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
