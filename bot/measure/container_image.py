"""Building benchbot's image on top of a runner's, once for each content."""

import hashlib
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path

from bot.assets import PACKAGE, shipped
from bot.errors import InputError
from bot.measure.container_engine import Engine, one_line

#: With a host, so that no engine ever looks for the image in a public registry.
REPOSITORY = "localhost/benchbot"
IMAGE_LIFETIME_SECONDS = 7 * 86400


def ensure_image(engine: Engine, base: str, log: Path, say: Callable[[str], None]) -> str:
    files = context_files()
    tag = image_tag(files, f"{base} {engine.image_id(base)}")
    if engine.image_id(tag) is None:
        say(f"Building benchbot's image on {base}; later runs reuse it")
        _build(engine, base, tag, files, log)
    return tag


def remove_old_images(engine: Engine, used: str, stamps: Path) -> None:
    """An engine does not say when an image was last used, so a file for each does."""
    stamps.mkdir(parents=True, exist_ok=True)
    (stamps / used.rpartition(":")[2]).touch()
    for tag in engine.call("image", "ls", "--format", "{{.Tag}}", REPOSITORY).stdout.split():
        stamp = stamps / tag
        if not stamp.exists() or time.time() - stamp.stat().st_mtime > IMAGE_LIFETIME_SECONDS:
            engine.call("image", "rm", f"{REPOSITORY}:{tag}")  # refused for one that is running
            stamp.unlink(missing_ok=True)


def context_files() -> dict[str, bytes]:
    """What the Dockerfile copies, laid out as in the source tree, wherever it is installed."""
    files = {"Dockerfile": shipped("Dockerfile").read_bytes()}
    folders = {name: shipped(name) for name in ("requirements", "templates", "workflows")}
    for name, folder in {"bot": PACKAGE, **folders}.items():
        for path in folder.rglob("*"):
            inner = path.relative_to(folder)
            if path.is_file() and not {"__pycache__", "shipped"}.intersection(inner.parts):
                files[f"{name}/{inner}"] = path.read_bytes()
    return files


def image_tag(files: Mapping[str, bytes], base: str) -> str:
    digest = hashlib.sha256(base.encode())
    for name, content in sorted(files.items()):
        digest.update(f"\0{name}\0{len(content)}\0".encode() + content)
    return f"{REPOSITORY}:{digest.hexdigest()[:20]}"


def _build(engine: Engine, base: str, tag: str, files: Mapping[str, bytes], log: Path) -> None:
    with tempfile.TemporaryDirectory(prefix="benchbot-image-") as context, log.open("wb") as out:
        for name, content in files.items():
            path = Path(context, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        for name in base, f"docker.io/{base}":
            command = [
                engine.command,
                "build",
                "--build-arg",
                f"BASE={name}",
                "--tag",
                tag,
                context,
            ]
            done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=out, stderr=out)
            # Podman may refuse to guess the registry, where Docker takes its own.
            if not (done.returncode and b"short-name" in log.read_bytes()):
                break
    if done.returncode and engine.snap:
        raise InputError(f"benchbot's image could not be built. {engine.cure}")
    if done.returncode:
        raise InputError(
            f"benchbot's image could not be built on {base}: "
            f"{one_line(log.read_text(errors='replace'))}\n"
            "Check the runner's `image`, and that this machine can pull it and reach a package "
            f"index. The whole output is in {log}"
        )
