"""Telling benchbot's workflows from a repository's own, and pointing them at the action."""

import os
import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import yaml

_USES = re.compile(rb"""(\buses["']?:\s*["']?)([^\s"',}]+)""")
_HEADER = re.compile(rb"(?:#.*\n)+?# Copy this to \.github/workflows/, .*your copy of benchbot")
_BY_NAME = re.compile(rb"[^/]+/benchbot@.+", re.IGNORECASE)


def place_for(folder: Path, name: str) -> tuple[Path, bool]:
    """Where a shipped workflow belongs, and whether `init` may write there when forced.

    If the repository has an unrelated file of that name, it gets another.
    """
    names = name, f"benchbot-{name}", *(f"benchbot-{n}-{name}" for n in range(2, 100))
    paths = [folder / each for each in names]
    for path in filter(Path.is_file, paths):
        text = path.read_bytes()
        if (is_copy := bool(_HEADER.match(text))) or _copies_in(text):
            return path, is_copy and not path.is_symlink()
    return next(path for path in paths if not os.path.lexists(path)), True


def repoint(folder: Path, action: str) -> list[Path]:
    """Change only what `uses` names. Returns the workflows that use the action."""
    texts = {path: path.read_bytes() for path in sorted(folder.glob("*.y*ml")) if path.is_file()}
    known = {uses for text in texts.values() for uses in _copies_in(text)}

    def is_ours(uses: bytes) -> bool:
        return uses in known or bool(_BY_NAME.fullmatch(uses))

    using = [
        path for path, text in texts.items() if any(is_ours(m[2]) for m in _USES.finditer(text))
    ]
    for path in using:
        new = _USES.sub(lambda m: m[1] + action.encode() if is_ours(m[2]) else m[0], texts[path])
        path.write_bytes(new)
    return using


def _copies_in(text: bytes) -> set[bytes]:
    """Find the `uses` that name benchbot. A fork may be renamed, so also go by `stage` inputs."""
    stages = defaultdict(set)
    with suppress(yaml.YAMLError, AttributeError, KeyError, TypeError):
        for job in yaml.safe_load(text)["jobs"].values():
            for step in job.get("steps", ()):
                stages[step.get("uses", "").encode()].add(step.get("with", {}).get("stage"))
    by_stage = {uses for uses, own in stages.items() if own >= {"plan", "report"}}
    return by_stage | set(filter(_BY_NAME.fullmatch, stages))
