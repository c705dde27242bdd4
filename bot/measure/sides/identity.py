"""A build's identity, which decides both sharing between suites and reuse across runs."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from bot.config.fields import variables_in
from bot.job import Job
from bot.results import SideName

Variables = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Setup:
    """Head's `setup`, which runs before both sides' builds."""

    command: str
    env: Variables


@dataclass(frozen=True)
class Identity:
    """All that the job says about a build. What it reads of the machine is in `cache.inputs`."""

    commit: str
    working_tree: bool
    prebuilt: Path | None
    checkout: str
    #: Those in a checkout with history. A build may take its version from them.
    tags: Variables
    command: str | None
    #: Set if there is no build command, so that such suites get separate checkouts.
    suite: str | None
    #: The runner's, the suite's and the command line's, each in the order that it is expanded in.
    env: tuple[Variables, ...]
    python: bool
    setup: Setup | None
    #: Head's commit, for a build that is given `$BENCHBOT_HEAD`.
    head: str | None
    #: The image, the GPU's target and the CPU.
    machine: tuple[str | None, ...]

    @classmethod
    def of(
        cls, job: Job, side: SideName, suite: str, machine: tuple[str | None, ...], tags: Variables
    ) -> "Identity":
        workload = job.workload or job.head
        recipe, heads = job.sides[side], workload.suites[suite]
        own = recipe.suites[suite]
        levels = job.runner_of(side).env, own.env, recipe.overrides
        texts = own.build or "", *(value for level in levels for value in level.values())
        return cls(
            commit=recipe.commit,
            working_tree=recipe.working_tree,
            prebuilt=recipe.prebuilt,
            checkout=job.config.checkout.model_dump_json(),
            tags=tags,
            command=own.build,
            suite=None if own.build else suite,
            env=tuple(tuple(level.items()) for level in levels),
            python=own.python,
            setup=Setup(heads.setup, tuple(heads.env.items())) if heads.setup else None,
            head=workload.commit if "BENCHBOT_HEAD" in variables_in(" ".join(texts)) else None,
            machine=machine,
        )

    @property
    def can_be_kept(self) -> bool:
        """Only if the commit alone determines its sources."""
        return not (self.working_tree or self.prebuilt or self.head)

    @property
    def name(self) -> str:
        return hashlib.sha256(ascii(self).encode()).hexdigest()[:20]
