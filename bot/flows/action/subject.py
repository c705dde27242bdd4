"""What is measured for a pull request: its two commits, and the config that applies."""

import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from bot.config import Config, parse_config
from bot.errors import InputError
from bot.flows.action.stage import Stage
from bot.github.payloads import PullRequest
from bot.report.markdown import code

#: What decides where code runs and what the bot writes. These come from the default branch.
TRUSTED_KEYS = ("runners", "templates", "data_branch")
#: The seconds to wait, each time, for GitHub to make a merge commit.
MERGE_PAUSES = (0, 1, 2, 4, 8)


@dataclass(frozen=True)
class Subject:
    pull: PullRequest
    config_path: str
    config: Config
    #: The default branch's own.
    trusted: Config | None
    head: str
    base: str
    #: Markdown for the report.
    notes: list[str]


def pin(stage: Stage, pull: PullRequest, path: str) -> Subject:
    trusted = _read(stage, stage.default_ref, path, "the default branch")
    own = _read(stage, pull.head.sha, path, "this pull request")
    if trusted is None and pull.is_fork_of(stage.workflow.repository):
        raise InputError(f"a fork is measured only once {path} is on the default branch")
    if not (config := own or trusted):
        raise InputError(f"{path}: no such file; `benchbot init` writes one")
    if config.checkout.merge:
        head, base = _merge_commit(stage, pull)
        own = own and _read(stage, head, path, "the merge commit")
        config = own or config
    else:
        head, base = pull.head.sha, stage.merge_base(pull)
    notes = _changes(stage, path, base, own) if own and own != trusted else []
    if trusted:
        config, dropped = _restricted(config, trusted)
        if dropped:
            notes.append(f"Not run, for want of a runner on the default branch: {_spans(dropped)}.")
    return Subject(pull, path, config, trusted, head, base, notes)


def _read(stage: Stage, ref: str, path: str, where: str) -> Config | None:
    data = stage.read(ref, path)
    try:
        return None if data is None else parse_config(data, path)
    except InputError as error:
        raise InputError(f"in {where}, {error}") from None


def _merge_commit(stage: Stage, pull: PullRequest) -> tuple[str, str]:
    """The merge commit and its first parent. GitHub remakes it lazily, so it can be stale."""
    for pause in MERGE_PAUSES:
        time.sleep(pause)
        now = stage.remote.pull(pull.number)
        if now.head.sha == pull.head.sha and now.mergeable is False:
            raise InputError("`checkout.merge` needs a merge commit; resolve the conflicts first")
        if now.merge_commit_sha:
            parents = stage.parents(now.merge_commit_sha)
            if parents[1:] == [pull.head.sha]:
                return now.merge_commit_sha, parents[0]
    raise InputError(f"GitHub has no merge commit for {pull.head.sha[:7]} yet; ask again")


def _restricted(config: Config, trusted: Config) -> tuple[Config, list[str]]:
    """The config with the trusted keys, less the suites that only a runner of its own would run."""
    suites = {}
    for name, suite in config.suites.items():
        runners = [runner for runner in suite.runners if runner in trusted.runners]
        if runners or not suite.runners:
            suites[name] = suite.model_copy(update={"runners": runners})
    known = {*suites, *trusted.runners}
    presets = {name: [m for m in members if m in known] for name, members in config.presets.items()}
    update = {key: getattr(trusted, key) for key in TRUSTED_KEYS}
    restricted = config.model_copy(update={**update, "suites": suites, "presets": presets})
    return restricted, [name for name in config.suites if name not in suites]


def _changes(stage: Stage, path: str, base: str, own: Config) -> list[str]:
    """Held against base, since the default branch may have moved on by itself."""
    before = None
    if (data := stage.read(base, path)) is not None:
        with suppress(InputError):  # the pull request may be what mends it
            before = parse_config(data, path)
    if before is None:
        return [f"This pull request brings its own {code(path)}."]
    keys = [key for key in Config.model_fields if getattr(own, key) != getattr(before, key)]
    applied = [key.replace("_", "-") for key in keys if key not in TRUSTED_KEYS]
    ignored = [key.replace("_", "-") for key in keys if key in TRUSTED_KEYS]
    notes = []
    if applied:
        notes.append(
            f"This pull request changes {_spans(applied)} in {code(path)}; that applies here."
        )
    if ignored:
        notes.append(
            f"Changes to {_spans(ignored)} take effect once they are on the default branch."
        )
    return notes


def _spans(names: Iterable[str]) -> str:
    return ", ".join(map(code, names))
