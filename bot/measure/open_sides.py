"""Starts each side's place for a job, with access to only the folders that it needs."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from bot import devices
from bot.job import Job
from bot.measure.cache.job_store import JobStore
from bot.measure.interrupts import Deadline
from bot.measure.output import Output
from bot.measure.places import slurm
from bot.measure.places.container import Access, contained, device_groups
from bot.measure.places.image import Image
from bot.measure.places.place import Place, here
from bot.measure.places.shell import LaunchPrefix, Shell
from bot.measure.progress import Progress
from bot.measure.sides.environment import inheritable, layered
from bot.measure.sides.side import Side
from bot.measure.sides.users_checkout import UsersCheckout
from bot.measure.sides.workspace import Build, BuildPlan
from bot.results import SideName


@dataclass(frozen=True)
class JobFolders:
    builds: BuildPlan
    #: By suite, the builds whose checkouts are `$BENCHBOT_HEAD`.
    heads: Mapping[str, Build]
    users: UsersCheckout
    #: The HOME of head's `setup`.
    setup_home: Path
    shared: Path
    #: The default branch's `$BENCHBOT_SHARED`, which its kept builds may point into.
    mains_shared: Path | None
    job_store: JobStore | None

    def access(self, side: SideName) -> Access:
        """Base reads head's folders, for `$BENCHBOT_HEAD`. Head does not see base's."""
        own, heads = (
            list(dict.fromkeys(build.folders.root for build in builds.values()))
            for builds in (self.builds[side], self.heads)
        )
        compilers = self.job_store.compilers(side) if self.job_store else []
        of_setup = [*heads, self.setup_home] if side == "head" else []
        writable = list(dict.fromkeys([*own, self.shared, *compilers[:1], *of_setup]))
        readable = [*heads, *compilers, *filter(None, [self.mains_shared])]
        return Access(writable, read_only=[each for each in readable if each not in writable])


@contextmanager
def open_sides(
    job: Job,
    folders: JobFolders,
    images: Mapping[SideName, Image],
    pool: devices.Pool,
    output: Output,
    progress: Progress,
) -> Iterator[dict[SideName, Side]]:
    """Also adds the image's ROCm version, or the Slurm node's GPUs, to the pool's machine."""
    runner, deadline = job.runner_settings, Deadline(max(job.seconds_left, 1.0))
    image, gpus, device = next(iter(images.values()), None), pool.passthrough, pool.unheld
    groups = device_groups(image, gpus) if image else []

    def place_of(side: SideName) -> AbstractContextManager[Place]:
        if side not in images:
            return here(side, job.deadline)
        access = replace(folders.access(side), gpus=gpus.arguments, groups=groups)
        return contained(side, images[side], job.runner_of(side), access, job.deadline)

    with ExitStack() as stack:
        places = {side: stack.enter_context(place_of(side)) for side in job.sides}
        for place in places.values():
            stack.callback(place.link.hang_up)  # so that they end at the same time
            place.greet()
        # Hold the Slurm allocation from base's place, where head's code cannot kill it.
        trusted = places.get("base", places["head"])
        prefix = LaunchPrefix(
            (runner.launcher or "").strip(), {}, devices.launches_elsewhere(runner)
        )
        if slurm.asks_slurm(prefix.text):
            env = layered(inheritable(trusted.environ, has_home=trusted.is_here), runner.env)
            asked = slurm.allocate(
                prefix.text, trusted, folders.shared, env, deadline, progress.say
            )
            prefix = stack.enter_context(asked)
            slurm.describe_node(pool, prefix, trusted, folders.shared, env)
        elif gpus.nodes:
            device.machine = replace(
                device.machine, rocm=places["head"].call(devices.runtime_version)
            )
        yield {
            side: Side(
                name=side,
                recipe=job.sides[side],
                shell=Shell(side, place, deadline, device, prefix, output),
                builds=folders.builds[side],
                heads=folders.heads,
                shared=folders.shared,
                users=folders.users,
                runner_env=pool.runner_env(job.runner_of(side).env),
                image=images[side].base if side in images else None,
            )
            for side, place in places.items()
        }
