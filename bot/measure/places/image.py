"""Building benchbot's image on top of a runner's, once for each content."""

import hashlib
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from bot.assets import PACKAGE, shipped
from bot.config.images import repository_of
from bot.errors import InputError
from bot.masking import mask
from bot.measure.places.engine import Engine
from bot.text import one_line

#: With a host, so that no engine ever looks for the image in a public registry.
REPOSITORY = "localhost/benchbot"
IMAGE_LIFETIME_SECONDS = 7 * 86400


@dataclass(frozen=True)
class Image:
    engine: Engine
    tag: str
    #: The image that it is built on, with the digest that its name stood for, if that is known.
    base: str = ""


def ensure_image(
    engine: Engine,
    base: str,
    log: Path,
    stamps: Path,
    say: Callable[[str], None],
    *,
    refresh: bool = False,
) -> Image:
    """With `refresh`, a tag that came from a registry is pulled again, since it may have moved.

    An engine does not say when an image was last used, so a file in `stamps` does.
    """
    files, found = context_files(), engine.image_id(base)
    if found is None or (refresh and _may_have_moved(engine, base)):
        say(f"Pulling {base}")
        if not _with_any_registry(base, log, lambda name: [engine.command, "pull", name]) and found:
            raise InputError(
                f"{base} could not be pulled, and this machine's copy may be out of date: "
                f"{one_line(log.read_text(errors='replace'))}\n"
                f"To measure that copy, name it as {base}@{_digest(engine, base, found)}"
            )
        found = engine.image_id(base)
    digest, tag = _digest(engine, base, found), image_tag(files, f"{base} {found}")
    if engine.image_id(tag) is None:
        say(f"Building benchbot's image on {base}; later runs reuse it")
        _build(engine, base, tag, files, log)
        if found and engine.image_id(base) != found:  # another job has pulled it meanwhile
            engine.call("image", "rm", tag)
            return ensure_image(engine, base, log, stamps, say)
    with suppress(OSError):
        stamps.mkdir(parents=True, exist_ok=True)
        (stamps / tag.rpartition(":")[2]).touch()
    return Image(engine, tag, f"{base}@{digest}" if digest and "@" not in base else base)


def _may_have_moved(engine: Engine, base: str) -> bool:
    """An image that was built here must not be replaced by a stranger's of the same name."""
    remote = (each for each in engine.registry_digests(base) if not each.startswith("localhost/"))
    return "@" not in base and any(remote)


def _digest(engine: Engine, base: str, image_id: str | None) -> str | None:
    """The registry's, which can be written in a config; else the image's own id."""
    if not image_id:
        return None
    known = (each.partition("@") for each in engine.registry_digests(base))
    own = (digest for name, _, digest in known if name.endswith(repository_of(base) or base))
    return min(own, default=f"sha256:{image_id.removeprefix('sha256:')}")


def remove_old_images(engine: Engine, stamps: Path) -> None:
    """An image without a stamp is left alone: another user of the engine may need it."""
    with suppress(OSError):
        for stamp in stamps.iterdir():
            if time.time() - stamp.stat().st_mtime > IMAGE_LIFETIME_SECONDS:
                engine.call("image", "rm", f"{REPOSITORY}:{stamp.name}")  # refused if it is running
                stamp.unlink()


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


@contextmanager
def _masked(log: Path) -> Iterator[IO[bytes]]:
    """A file for a tool's output, which reaches `log` without its secrets."""
    with tempfile.TemporaryFile() as out:
        try:
            yield out
        finally:
            out.seek(0)
            log.write_text(mask(out.read().decode(errors="replace"), os.environ), encoding="utf-8")


def _with_any_registry(base: str, log: Path, command_for: Callable[[str], list[str]]) -> bool:
    """Podman may refuse to guess the registry, where Docker takes its own. True on success."""
    with _masked(log) as out:
        for name in base, f"docker.io/{base}":
            command = command_for(name)
            done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=out, stderr=out)
            out.seek(0)
            if not (done.returncode and b"short-name" in out.read()):
                break
    return not done.returncode


def _build(engine: Engine, base: str, tag: str, files: Mapping[str, bytes], log: Path) -> None:
    with tempfile.TemporaryDirectory(prefix="benchbot-image-") as context:
        for name, content in files.items():
            path = Path(context, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)

        def command_for(name: str) -> list[str]:
            return [engine.command, "build", "--build-arg", f"BASE={name}", "--tag", tag, context]

        built = _with_any_registry(base, log, command_for)
    if not built and engine.snap:
        raise InputError(f"benchbot's image could not be built. {engine.cure}")
    if not built:
        raise InputError(
            f"benchbot's image could not be built on {base}: "
            f"{one_line(log.read_text(errors='replace'))}\n"
            "Check the runner's `image`, and that this machine can pull it and reach a package "
            f"index. The whole output is in {log}"
        )
