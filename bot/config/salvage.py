"""What can still be told from a config that is not valid: whether it builds a suite another way."""

from typing import Any

from pydantic import ValidationError

from bot.config.document import Allowance, Document
from bot.config.fields import key_of
from bot.config.include import FileTree, included_documents
from bot.config.root import Config
from bot.config.suite import Suite
from bot.errors import InputError

_OWN_KEYS = ("build", "env", "python")


def built_otherwise(data: bytes, source: str, files: FileTree, config: Config) -> set[str]:
    """The suites of `config` that the bad config `data` builds otherwise, or may."""
    try:
        main = Document.read(data, source, left := Allowance())
        documents = [main, *included_documents(main, files, left)]
        typed = {name: each for d in documents for name, each in (d.value("suites") or {}).items()}
    except (InputError, AttributeError):
        return set(config.suites)
    if not typed:
        return set(config.suites)
    known = (name for name in config.suites if name in typed)
    return {name for name in known if not _builds_alike(typed[name], config.suites[name])}


def _builds_alike(typed: Any, suite: Suite) -> bool:
    if not isinstance(typed, dict):
        return False
    own = {key: value for key, value in typed.items() if key_of(key) in _OWN_KEYS}
    try:
        old = Suite.model_validate({**own, "kernels": True})
    except ValidationError:
        return False
    return all(getattr(old, key) == getattr(suite, key) for key in _OWN_KEYS)
