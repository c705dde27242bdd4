"""What the plan stage decided, and how that travels to the other stages."""

import base64
import hashlib
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from pydantic import BaseModel, ConfigDict

from bot.config import Benchmark, Budget, Config, Runner
from bot.config.experiment import Experiment, Settings
from bot.errors import InputError
from bot.formats.from_config import check_formats
from bot.github.records import Queued, Subject, Work
from bot.github.workflow import Workflow
from bot.job import MAIN
from bot.shards import Shard, make_shards

_VERSION = "v1"
#: Linux starts no process with a variable of more than 128 KiB.
MAX_PACKED = 120_000

PlanKind = Literal["pull_request", "experiment", "default_branch", "bisection"]


class Plan(BaseModel):
    model_config = ConfigDict(frozen=True)

    #: The run and attempt that made it. "Re-run failed jobs" keeps the plan, and so its results.
    id: str
    kind: PlanKind
    config: Config
    config_path: str
    head: str
    #: None for a repository's first commit.
    base: str | None
    work: list[Work]
    #: The commit that gets the statuses. With `merge`, a pull request's is not `head`.
    sha: str
    #: Where the templates are read from.
    default_ref: str

    # Only for a pull request.
    subject: Subject = Subject()
    #: A command asked for the work, owed or not.
    commanded: bool = False
    #: This run makes the pull request's earlier gate runs unnecessary, so it may cancel them.
    leads: bool = False
    filter: str | None = None
    #: The user's `--benchmark` globs.
    chosen: list[str] = []
    #: The suites of which the change touches only some benchmarks, each with those.
    touched: dict[str, list[str]] = {}
    rebuild: bool = False
    #: The pull request targets the default branch, so base's code is trusted.
    base_is_main: bool = False
    #: By suite, what the base branch added after the branch point. `config` has it for head.
    borrowed: dict[str, dict[str, Benchmark]] = {}
    #: The suites whose `kernels` the base branch has since extended.
    grown_kernels: list[str] = []
    #: The budgets with the base branch's later changes. None if they are those of `config`.
    current_budgets: list[Budget] | None = None
    #: The runners whose `image` or `env` it changes, as head gets them.
    head_runners: dict[str, Runner] = {}
    #: By suite and runner, the change to `runners` that could move a result and is not applied.
    unapplied: dict[str, dict[str, str]] = {}
    #: In an experiment, both sides are head.
    experiment: Experiment = Experiment()
    #: Names of stored runs to show beside base and head.
    compare: list[str] = []
    #: The files in the templates' folder, so that two stages need not ask for them.
    templates: list[str] | None = None
    #: Markdown for the top of the report.
    notes: list[str] = []

    # Only for a bisection, from base to head.
    #: A glob for the row's name.
    row: str | None = None
    seconds: float | None = None
    #: For `over-env` and `over-image`: the settings to bisect, instead of commits.
    versions: list[Settings] = []

    @cached_property
    def runners_by_suite(self) -> dict[str, list[str]]:
        return {each.suite: list(each.runners) for each in self.work}

    @cached_property
    def shards(self) -> list[Shard]:
        check_formats(self.config, self.runners_by_suite, self.config_path)
        return make_shards(
            self.config,
            self.runners_by_suite,
            split=self.kind != "bisection",
            chosen=self.chosen,
            touched=self.touched,
        )

    @property
    def scope(self) -> str:
        return f"pr-{self.subject.pull}" if self.subject.pull else MAIN

    def key_of(self, shard: Shard) -> str:
        """A concurrency group for the workflow, in which a job cancels only what it replaces.

        Plans that lead share their groups, whatever their commits and suites. Any other job
        replaces only the same work. On the default branch, no job may replace another.
        """
        work: list[object] = [self.scope, shard.name]
        if not self.leads:
            own = [each for each in self.work if each.suite in shard.suites]
            work += [own, self.filter, self.chosen, self.experiment]
        return f"{_VERSION}-{hashlib.sha256(repr(work).encode()).hexdigest()[:20]}"

    def queued(self, workflow: Workflow) -> Queued:
        commanded = self.commanded or self.kind != "pull_request"
        return Queued(self.subject, workflow.run_url, self.id, tuple(self.work), commanded)

    def pack(self) -> str:
        data = zlib.compress(self.model_dump_json().encode(), level=9)
        packed = f"{_VERSION}.{base64.urlsafe_b64encode(data).decode()}"
        if len(packed) > MAX_PACKED:
            raise InputError(
                f"{self.config_path} is too large to hand from job to job "
                f"({len(packed):,} bytes compressed, of {MAX_PACKED:,}); move long scripts to files"
            )
        return packed

    @classmethod
    def unpack(cls, packed: str | None) -> "Plan":
        if not packed:
            raise InputError("this stage needs the input `plan`: pass the plan stage's output")
        version, _, data = packed.strip().partition(".")
        try:
            if version == _VERSION:
                return cls.model_validate_json(zlib.decompress(base64.urlsafe_b64decode(data)))
        except (ValueError, zlib.error):
            pass
        raise InputError(
            "the input `plan` is not what this version's plan stage made; "
            "use one version of the action in all jobs, and re-run them all"
        )

    def shard_for(self, key: str | None) -> Shard:
        for shard in self.shards:
            if self.key_of(shard) == key:
                return shard
        raise InputError("the input `job` names no job of this plan: pass `matrix.job`")


@dataclass(frozen=True)
class Decision:
    plan: Plan | None = None
    #: The chosen suites, and the other names in `ci-exactly`.
    selected: list[str] = field(default_factory=list)
    #: If there is no plan: why, as plain text, and whether the gate passes.
    reason: str = ""
    passed: bool = True
