"""What can still be told from a config that is not valid: whether it builds a suite another way."""

from operator import attrgetter
from typing import Any

from pydantic import ValidationError

from bot.config.document import Allowance, Document
from bot.config.fields import key_of
from bot.config.include import FileTree, included_documents
from bot.config.root import Config
from bot.config.runner import Runner
from bot.config.suite import Suite
from bot.errors import InputError

_OWN_KEYS = ("build", "env", "python")
_RUNNER_KEYS = ("env", "image", "launcher")


def built_otherwise(data: bytes, source: str, files: FileTree, config: Config) -> set[str]:
    """The suites of `config` that the bad config `data` builds otherwise, or may."""
    try:
        main = Document.read(data, source, left := Allowance())
        documents = [main, *included_documents(main, files, left)]
        typed = {name: each for d in documents for name, each in (d.value("suites") or {}).items()}
        runners = {name: _runner(each) for name, each in (main.value("runners") or {}).items()}
    except (InputError, AttributeError, ValidationError):
        return set(config.suites)
    if not typed:
        return set(config.suites)
    edited = {name for name, each in config.runners.items() if _is_edited(name, each, runners)}
    return {
        name
        for name, suite in config.suites.items()
        if name in typed
        and (edited.intersection(config.runners_of(name)) or not _builds_alike(typed[name], suite))
    }


def _runner(typed: Any) -> Runner:
    own = {key: value for key, value in (typed or {}).items() if key_of(key) in _RUNNER_KEYS}
    return Runner.model_validate(own)


def _is_edited(name: str, runner: Runner, olds: dict[str, Runner]) -> bool:
    """One with a new name may have been any of the old ones."""
    candidates = [olds[name]] if name in olds else list(olds.values()) or [Runner()]
    settings = attrgetter(*_RUNNER_KEYS)
    return settings(runner) not in map(settings, candidates)


def _builds_alike(typed: Any, suite: Suite) -> bool:
    if not isinstance(typed, dict):
        return False
    own = {key: value for key, value in typed.items() if key_of(key) in _OWN_KEYS}
    try:
        old = Suite.model_validate({**own, "kernels": True})
    except ValidationError:
        return False
    return all(getattr(old, key) == getattr(suite, key) for key in _OWN_KEYS)
