"""Docker and Podman: finding one, and the arguments in which they differ."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from typing import get_args

from bot.config.runner import EngineName
from bot.errors import InputError
from bot.text import one_line

ANSWER_SECONDS = 60
_WITHOUT = "or do without a container: use `benchbot run --in-place`, or remove `image`"


@dataclass(frozen=True)
class Engine:
    command: str
    podman: bool = False
    rootless: bool = False
    selinux: bool = False
    snap: bool = False

    @classmethod
    def find(cls, wanted: EngineName | None) -> "Engine":
        """An engine that answers."""
        names = [wanted] if wanted else get_args(EngineName)
        command = next((name for name in names if shutil.which(name)), None)
        if command is None:
            raise InputError(
                f"a runner with an `image` needs {' or '.join(names)} on the PATH; "
                f"install it, {_WITHOUT}"
            )
        info = cls(command).call("info")
        if info.returncode:
            raise InputError(
                f"`{command} info` failed: {one_line(info.stderr)}\n"
                f"Start the engine and let this user use it, {_WITHOUT}"
            )
        # Some systems install Podman under the name docker. Only Podman reports a Buildah version.
        podman = command == "podman" or "buildahVersion" in info.stdout
        rootless = re.search(r"^\s*rootless(: true)?$", info.stdout, re.MULTILINE)
        selinux = re.search(r"^\s*selinux(Enabled: true)?$", info.stdout, re.MULTILINE)
        snap = "/var/snap/" in info.stdout or str(shutil.which(command)).startswith("/snap/")
        return cls(command, podman, bool(rootless), bool(selinux), snap)

    @property
    def cure(self) -> str:
        """What to try when a container fails."""
        if self.snap:
            return (
                "Docker from a snap refuses `no-new-privileges`, and has a /tmp of its own; "
                "install Docker from its own packages or your distribution's, or use Podman"
            )
        if self.selinux:
            return (
                "SELinux is on: run `setsebool -P container_use_devices on`, "
                "and end each of the runner's `mounts` with `:z` or `:ro,z`"
            )
        return "Check the runner's `image`, `options` and `mounts`"

    def call(self, *args: str, seconds: float = ANSWER_SECONDS) -> subprocess.CompletedProcess[str]:
        command = [self.command, *args]
        try:
            return subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                timeout=seconds,
                # A second Ctrl-C must not cut the clean-up short.
                start_new_session=True,
            )
        except subprocess.TimeoutExpired:
            return subprocess.CompletedProcess(command, 1, "", f"no answer in {seconds:g} s")

    def image_id(self, image: str) -> str | None:
        done = self.call("image", "inspect", "--format", "{{.Id}}", image)
        return None if done.returncode else done.stdout.strip()

    def registry_digests(self, image: str) -> list[str]:
        """As `REPOSITORY@DIGEST`. An image that was never pulled or pushed may have none."""
        done = self.call("image", "inspect", "--format", '{{join .RepoDigests " "}}', image)
        return [word for word in done.stdout.split() if "@" in word]

    def identity_arguments(self, groups: Sequence[int]) -> list[str]:
        """Run as the runner's user, so that it owns the files, with access to the devices.

        Groups go by number, since an image may lack `render` or number it otherwise.
        """
        user = ["--user", f"{os.getuid()}:{os.getgid()}"]
        if not self.rootless:
            return user + [word for group in groups for word in ("--group-add", str(group))]
        if not self.podman:
            # Rootless Docker maps its root, and nobody else, to the runner's user.
            return ["--user", "0:0"]
        # The host's groups have no number in a user namespace, but can be kept.
        return [*user, "--userns=keep-id", *(["--group-add", "keep-groups"] if groups else [])]
