"""Files that ship with benchbot: templates, workflows, requirements and the Dockerfile."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent


def shipped(name: str) -> Path:
    """A wheel holds these inside the package; a source tree holds them beside it."""
    inside = PACKAGE / "shipped"
    return (inside if inside.is_dir() else PACKAGE.parent) / name
