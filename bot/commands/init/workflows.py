"""Pointing a repository's workflows at another copy of the action."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import yaml

from bot.assets import shipped

_USES = re.compile(rb"""(\buses["']?:\s*["']?)([^\s"',}]+)""")
_BY_NAME = re.compile(rb"[^/]+/benchbot@.+", re.IGNORECASE)


def repoint(folder: Path, action: str) -> list[Path]:
    """Change only what `uses` names. Returns the workflows that use the action."""
    texts = {path: path.read_bytes() for path in sorted(folder.glob("*.y*ml")) if path.is_file()}
    ours = {path.name for path in shipped("workflows").glob("*.yml")}
    known = {uses for path in texts if path.name in ours for uses in _stages(texts[path])}

    def is_ours(uses: bytes) -> bool:
        return uses in known or bool(_BY_NAME.fullmatch(uses))

    using = [
        path for path, text in texts.items() if any(is_ours(m[2]) for m in _USES.finditer(text))
    ]
    for path in using:
        new = _USES.sub(lambda m: m[1] + action.encode() if is_ours(m[2]) else m[0], texts[path])
        path.write_bytes(new)
    return using


def _stages(text: bytes) -> Iterator[bytes]:
    """A copy of the action may have any name, so it is known by its input `stage`."""
    with suppress(yaml.YAMLError, AttributeError, KeyError, TypeError):
        for job in yaml.safe_load(text)["jobs"].values():
            for step in job.get("steps", ()):
                if step.get("with", {}).get("stage") in ("plan", "run", "report"):
                    yield step["uses"].encode()
