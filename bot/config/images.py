"""The names of images."""

import re

from bot.errors import InputError

# A colon that has a slash after it starts a registry's port, and no tag.
_NAME = re.compile(r"(\w[\w.:/+-]*?)(?::\w[\w.-]*)?(?:@\w+:[0-9a-f]{32,})?", re.ASCII)


def repository_of(image: str) -> str | None:
    """The name without its tag and digest. None if it names no image."""
    found = _NAME.fullmatch(image)
    return found and found[1]


def same_repository(image: str | None, trusted: str | None) -> bool:
    """Spelt the same too: an engine may look for a short name in any registry."""
    repository = repository_of(image or "")
    return repository is not None and repository == repository_of(trusted or "")


def check_image(image: str) -> str:
    if repository_of(image) is None:
        raise InputError(f"{image!r} is not an image; write it like rocm/dev-ubuntu-24.04:7.0")
    return image
