"""Starting a runner's container as a job would, to see whether its GPUs and folders work there."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel

from bot.codec import decode
from bot.config import Runner
from bot.errors import InputError
from bot.measure import container
from bot.measure.cache.store import Store
from bot.measure.container_engine import Engine, one_line
from bot.measure.container_gpus import device_groups, gpus_to_pass
from bot.measure.container_image import ensure_image
from bot.measure.progress import Progress
from bot.rocm.allotment import gpu_variables
from bot.rocm.discovery import Gpu
from bot.rocm.host import Host, device_nodes

#: Podman's `keep-id` copies the whole image at its first start.
START_SECONDS = 1800
ROCMINFO_SECONDS = 60


class ThingsToTry(BaseModel):
    """What is tried inside the container."""

    nodes: list[str]
    mounts: list[str]
    env: dict[str, str]


def probe_container(
    engine: Engine, runner: Runner, host: Host, gpus: Sequence[Gpu], progress: Progress
) -> None:
    """Raises InputError with what does not work, and its cure."""
    assert runner.image
    store = Store.of_user().root
    store.mkdir(parents=True, exist_ok=True)
    tag = ensure_image(engine, runner.image, store / "image.log", progress.say)
    present = gpus_to_pass(engine, host, gpus)
    probe = ThingsToTry(
        nodes=device_nodes(gpus),
        mounts=[volume.split(":")[1] for volume in container.volumes(runner)],
        env=gpu_variables(gpus, present),
    )
    with tempfile.TemporaryDirectory(prefix="benchbot-", dir=os.environ.get("RUNNER_TEMP")) as name:
        file = Path(name, "probe.json").resolve()
        file.write_text(probe.model_dump_json(), encoding="utf-8")
        groups = device_groups(engine, tag, host, present)
        access = container.Access([file.parent], device_nodes(present), groups)
        command = [*container.run_arguments(engine, runner, access), tag, "probe", str(file)]
        progress.status(f"Starting a container of {runner.image}")
        ended = container.run_container(engine, command, START_SECONDS, progress)
    if ended.cancelled:
        raise KeyboardInterrupt
    if ended.status:
        raise InputError(
            f"a container of {runner.image} ended with status {ended.status}: {ended.output}\n"
            f"{engine.cure}"
        )


def probe_inside_container(file: Path) -> None:
    if not (file.is_file() and os.access(file.parent, os.W_OK)):
        raise InputError(
            f"{file.parent} is not shared with the container, or cannot be written there; "
            "set RUNNER_TEMP to a folder that the engine sees at the same path"
        )
    probe = decode(ThingsToTry, file.read_bytes(), str(file))
    if problem := next(_problems(probe), None):
        raise InputError(problem)


def _problems(probe: ThingsToTry) -> Iterator[str]:
    host = Host.from_env(os.environ)
    for mount in probe.mounts:
        if not os.access(mount, os.R_OK):
            yield f"the mount {mount} cannot be read; let the runner's user read it"
    for node in probe.nodes:
        try:
            os.close(os.open(host.path(node), os.O_RDWR))
        except OSError as error:
            yield (
                f"{node} cannot be opened in it ({error.strerror}); "
                "let the runner's user, or a group that owns the node, read and write it"
            )
    if probe.nodes:
        yield from _runtime_problems(host, {**os.environ, **probe.env})


def _runtime_problems(host: Host, env: Mapping[str, str]) -> Iterator[str]:
    """rocminfo starts the runtime. An image whose ROCm comes with a Python package has none."""
    program = shutil.which("rocminfo") or shutil.which("rocminfo", path=host.rocm_path / "bin")
    if not program:
        return
    try:
        done = subprocess.run(
            [program], env=env, capture_output=True, errors="replace", timeout=ROCMINFO_SECONDS
        )
    except subprocess.TimeoutExpired:
        yield f"rocminfo did not end in {ROCMINFO_SECONDS} s; see what `dmesg` says of amdgpu"
        return
    if done.returncode or "gfx" not in done.stdout:
        yield (
            f"rocminfo finds no GPU in it ({one_line(done.stdout + done.stderr, 200)}); "
            "choose an image whose ROCm supports this GPU and driver"
        )
