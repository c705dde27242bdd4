"""Files that ship with benchbot: templates, workflows, requirements and the Dockerfile."""

from pathlib import Path

#: What the shipped workflows name, until `init --action` names the user's own copy.
ACTION = "benchbot/benchbot@v1"

PACKAGE = Path(__file__).resolve().parent


def help_url(action: str = ACTION, server: str = "https://github.com") -> str:
    """The manual's page on reading a comment, in the copy of the action that wrote it."""
    repository, _, ref = action.partition("@")
    return f"{server}/{repository}/blob/{ref}/docs/red-comment.md"


def shipped(name: str) -> Path:
    """A wheel holds these inside the package; a source tree holds them beside it."""
    inside = PACKAGE / "shipped"
    return (inside if inside.is_dir() else PACKAGE.parent) / name
