"""What is measured for a pull request: its two commits, and the config that applies."""

import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from bot.action import messages
from bot.action.context import ActionContext
from bot.config import Config
from bot.config.root import TRUSTED_KEYS
from bot.errors import InputError
from bot.github.clone import changed_files
from bot.github.configs import PullConfigs
from bot.github.payloads import PullRequest
from bot.github.selection import changes_config
from bot.report.markdown import code

#: The seconds to wait, each time, for GitHub to make a merge commit.
MERGE_PAUSES = (0, 1, 2, 4, 8)


@dataclass(frozen=True)
class PinnedPull:
    pull: PullRequest
    config_path: str
    configs: PullConfigs
    head: str
    base: str
    #: It differs from `base` with `checkout.merge`, where that moves with every push.
    merge_base: str

    @property
    def config(self) -> Config:
        return self.configs.combined

    @property
    def notes(self) -> list[str]:
        """Markdown for the report."""
        configs, notes = self.configs, _changes(self.config_path, self.configs)
        grown = [f"{suite}/{name}" for suite, names in configs.grown.items() for name in names]
        grown += (f"{suite}.kernels" for suite in configs.grown_kernels)
        if added := [*configs.borrowed, *grown]:
            notes.append(
                f"{code(self.pull.base.ref)} has since added or extended {messages.names(added)}. "
                "If that fails for want of something that this branch lacks, update the branch."
            )
        if dropped := configs.without_runner:
            notes.append(f"Not run, for want of a runner on the default branch: {_spans(dropped)}.")
        return notes


def pin(action: ActionContext, pull: PullRequest, path: str) -> PinnedPull:
    trusted = target = _read(action, action.default_ref, path, "the default branch")
    if pull.base.ref != action.default_branch:
        target = _read(action, pull.base.ref, path, "the base branch") or trusted
    try:
        own = _read(action, pull.head.sha, path, "this pull request")
    except InputError:
        if not (target and _inherits_mistake(action, pull, path, target)):
            raise
        own = None
    if trusted is None and pull.is_fork_of(action.workflow.repository):
        raise InputError(f"a fork is measured only once {path} is on the default branch")
    if not (config := own or target):
        raise InputError(f"{path}: no such file; `benchbot init` writes one")
    merge_base = action.merge_base(pull)
    if config.checkout.merge:
        head, base = _merge_commit(action, pull)
        config = (own and _read(action, head, path, "the merge commit")) or config
    else:
        head, base = pull.head.sha, merge_base
    before = target
    if config != target:
        before = None
        with suppress(InputError):  # the pull request may be fixing it
            before = action.config(base, path)
    configs = PullConfigs(config, before, target or config, trusted or config)
    return PinnedPull(pull, path, configs, head, base, merge_base)


def _read(action: ActionContext, ref: str, path: str, where: str) -> Config | None:
    try:
        return action.config(ref, path)
    except InputError as error:
        raise InputError(f"in {where}, {error}") from None


def _inherits_mistake(action: ActionContext, pull: PullRequest, path: str, mended: Config) -> bool:
    """Whether it branched from a bad config and leaves that alone, so a merge has `mended`."""
    base = action.merge_base(pull)
    try:
        action.config(base, path)
    except InputError:
        return not changes_config(changed_files(action.workflow, base, pull.head.sha), path, mended)
    return False


def _merge_commit(action: ActionContext, pull: PullRequest) -> tuple[str, str]:
    """The merge commit and its first parent. GitHub remakes it lazily, so it can be stale."""
    for pause in MERGE_PAUSES:
        time.sleep(pause)
        now = action.github.pull(pull.number) if pause else pull
        if now.head.sha == pull.head.sha and now.mergeable is False:
            raise InputError("`checkout.merge` needs a merge commit; resolve the conflicts first")
        if now.merge_commit_sha:
            first, *others = action.parents(now.merge_commit_sha)
            # After a retarget it can still be the merge into the old base branch.
            if others == [pull.head.sha] and (
                first == pull.base.sha or action.github.is_ancestor(first, pull.base.ref)
            ):
                return now.merge_commit_sha, first
    raise InputError(f"GitHub has no merge commit for {pull.head.sha[:7]} yet; ask again")


def _changes(path: str, configs: PullConfigs) -> list[str]:
    own, before = configs.own, configs.before
    measured = configs.runner_changes.applied
    notes = [
        f"This pull request changes the `image` or `env` of {_spans(measured)}. "
        "Head is measured with its own, and base with the default branch's."
    ] * bool(measured)
    if before is None:
        return [f"This pull request brings its own {code(path)}.", *notes]
    keys = [key for key in Config.model_fields if getattr(own, key) != getattr(before, key)]
    applied = [key.replace("_", "-") for key in keys if key not in TRUSTED_KEYS]
    ignored = [key.replace("_", "-") for key in keys if key in TRUSTED_KEYS]
    if own.runners == before.runners | measured:
        ignored = [key for key in ignored if key != "runners"]
    if applied:
        notes.append(
            f"This pull request changes {_spans(applied)} in {code(path)}; that applies here."
        )
    if ignored:
        notes.append(
            f"{'Other changes' if measured else 'Changes'} to {_spans(ignored)} take effect "
            "once they are on the default branch."
        )
    return notes


def _spans(names: Iterable[str]) -> str:
    return ", ".join(map(code, names))
