"""From a path or a text to a `Reading`, and the messages for when there is none."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from bot.errors import InputError
from bot.formats import rocprof_workload
from bot.formats.reading import FormatError, Results, Source
from bot.formats.reading.limits import MAX_BYTES, TOO_LARGE
from bot.formats.registry import FORMATS, Reader, readers_for
from bot.results import Reading

if TYPE_CHECKING:
    from bot.config import FormatSpec

_WORKLOAD = "rocprof-workload"
_REPORT_KEYS = {"passed", "columns", "budgets", "rows"}


def read_text(
    text: str, source: str, spec: "FormatSpec | None" = None, fallback: "FormatSpec | None" = None
) -> Reading:
    """The rows in `text`, which `source` names in errors.

    Without `spec`, each format adds what it recognises, so a script may run several tools.
    If none recognises anything, `fallback` is tried.
    """
    readers = readers_for(spec)
    results = Results()
    with _blaming(source):
        parsed = Source(text)
        found = [name for name, read in readers.items() if _adds(read, parsed, results)]
        if not found and any(each.keys() >= _REPORT_KEYS for each in parsed.objects):
            raise FormatError(
                "this is a report, not results; use the runs/*.json that `run` writes beside it"
            )
        if not found and fallback and spec is None:
            # A source of its own, so that its near misses do not become the message.
            spare = readers_for(fallback).items()
            found = [name for name, read in spare if _adds(read, Source(text), results)]
        if not found:
            raise _nothing_in(parsed, list(readers))
        return results.reading("+".join(found))


def read_path(
    path: Path,
    spec: "FormatSpec | None" = None,
    source: str | None = None,
    fallback: "FormatSpec | None" = None,
) -> Reading:
    """The rows in a file, or in a workload directory of rocprofiler-compute."""
    source = source or str(path)
    if not path.is_dir():
        return read_text(_load(path, source), source, spec, fallback)
    if _WORKLOAD not in readers_for(spec):
        raise InputError(f"{source} is a folder, and its format reads files; name a file")
    return _read_workload(path, source)


def _load(path: Path, source: str) -> str:
    try:
        with path.open("rb") as file:
            # A pipe or a device claims a size of 0, so the read is limited too.
            if path.stat().st_size > MAX_BYTES or len(data := file.read(MAX_BYTES + 1)) > MAX_BYTES:
                raise InputError(f"{source}: {TOO_LARGE}")
    except OSError as error:
        raise InputError(f"{source}: {error.strerror}") from None
    return data.decode("utf-8", errors="replace")


def _read_workload(folder: Path, source: str) -> Reading:
    # The profiler writes workloads/NAME/GPU, and users name either of the last two.
    inner = [each.parent for each in folder.glob("*/sysinfo.csv")]
    if len(inner) == 1 and not (folder / "sysinfo.csv").exists():
        folder, source = inner[0], f"{source}/{inner[0].name}"
    results = Results()
    for names, read in rocprof_workload.PARTS:
        for name in filter(lambda name: (folder / name).is_file(), names):
            text = _load(folder / name, f"{source}/{name}")
            with _blaming(f"{source}/{name}"):
                if _adds(read, Source(text), results):
                    break
    if not results.count:
        wanted = ", ".join(name for names, _ in rocprof_workload.PARTS[1:] for name in names)
        raise InputError(
            f"{source}: no results in this folder; a workload directory has them in {wanted}"
        )
    return results.reading(_WORKLOAD)


def _adds(read: Reader, source: Source, results: Results) -> bool:
    before = results.count
    read(source, results)
    return results.count > before


def _nothing_in(source: Source, tried: list[str]) -> FormatError:
    found = source.hints[0] if source.hints else FormatError("no results found")
    if len(tried) < len(FORMATS):
        return FormatError(f"{found} (read as {tried[0]})", found.line)
    cure = "" if source.hints else "; for any other, set `format:` to {regex: …} or {csv: …}"
    return FormatError(f"{found}. Formats tried: {', '.join(tried)}{cure}", found.line)


@contextmanager
def _blaming(source: str) -> Iterator[None]:
    try:
        yield
    except FormatError as error:
        place = f"{source}:{error.line}" if error.line else source
        raise InputError(f"{place}: {error}") from None
