"""Starting a runner's container as a job would, to see whether its GPUs and folders work there."""

import os
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from bot.config.runner import Runner
from bot.devices import Passthrough, runtime_problem
from bot.errors import InputError
from bot.measure.places.container import Access, contained, device_groups, mount_points
from bot.measure.places.image import Image
from bot.text import one_line

#: Podman's `keep-id` copies the whole image at its first start.
START_SECONDS = 1800


def probe_container(image: Image, runner: Runner, gpus: Passthrough, env: dict[str, str]) -> None:
    """`env` selects the GPUs. Raises InputError with what does not work, and its cure."""
    with tempfile.TemporaryDirectory(prefix="benchbot-", dir=os.environ.get("RUNNER_TEMP")) as name:
        (file := Path(name, "probe").resolve()).touch()
        access = Access([file.parent], gpus.arguments, device_groups(image, gpus))
        with contained("doctor", image, runner, access, time.time() + START_SECONDS) as place:
            problem = place.call(_first_problem, file, mount_points(runner), gpus, env)
    if problem:
        raise InputError(
            f"in a container of {runner.image}, {one_line(problem)}\n{image.engine.cure}"
        )


def _first_problem(
    file: Path, mounts: Sequence[Path], gpus: Passthrough, env: dict[str, str]
) -> str | None:
    if not (file.is_file() and os.access(file.parent, os.W_OK)):
        return (
            f"{file.parent} is not shared with the container, or cannot be written there; "
            "set RUNNER_TEMP to a folder that the engine sees at the same path"
        )
    for mount in mounts:
        if not os.access(mount, os.R_OK):
            return f"the mount {mount} cannot be read; let the runner's user read it"
    os.environ.update(env)
    return runtime_problem(gpus) if gpus.names else None
