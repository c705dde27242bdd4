"""From a path or a text to a `Reading`, and the messages for when there is none."""

import gzip
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from bot.errors import InputError
from bot.formats import gpu_banners, other_layouts, rocpd, rocprof_workload, roofline, table
from bot.formats.failure_signs import note_failures
from bot.formats.reading import FormatError, Results, Source
from bot.formats.reading.error import NoResultsError, NothingFoundError
from bot.formats.reading.limits import MAX_BYTES, TOO_LARGE
from bot.formats.registry import DETECTED, FORMATS, Reader, readers_for
from bot.results import Reading

if TYPE_CHECKING:
    from bot.config import FormatSpec

_WORKLOAD = "rocprof-workload"
_REPORT_KEYS = {"passed", "columns", "budgets", "rows"}
_GZIP = b"\x1f\x8b"


def read_text(
    text: str,
    source: str,
    spec: "FormatSpec | None" = None,
    fallback: "FormatSpec | None" = None,
    printed: str = "",
) -> Reading:
    """The rows in `text`, which `source` names in errors.

    Without `spec`, each format adds what it recognises, so a script may run several tools.
    If none recognises anything, `fallback` is tried, and then any table that states its units.
    `printed` is what else the tool wrote, which is searched for its signs of failure.
    """
    readers = readers_for(spec)
    results = Results()
    with _blaming(source):
        parsed = Source(text)
    with _blaming(source, parsed):
        found = _read(readers, parsed, results, printed)
        if not found and any(each.keys() >= _REPORT_KEYS for each in parsed.objects):
            raise FormatError(
                "this is a report, not results; use the runs/*.json that `run` writes beside it"
            )
        if found and spec is None:
            found += _read({"table": table.read_signed}, parsed, results, printed)
        if not found and fallback and spec is None:
            # Use a separate Source, so the fallback's hints do not end up in the error message.
            found = _read(readers_for(fallback), Source(text), results, printed)
        if not found and spec is None and not _is_another_tools(parsed):
            found = _read(readers_for("table"), parsed, results, printed)
        if not found:
            why = _nothing_in(parsed, list(readers))
            raise NothingFoundError(str(why), why.line)
        results.machine = gpu_banners.completed(results.machine, parsed.prose, printed)
        return results.reading("+".join(found))


def read_path(
    path: Path,
    spec: "FormatSpec | None" = None,
    source: str | None = None,
    fallback: "FormatSpec | None" = None,
    printed: str = "",
    read: Callable[[str], Reading] | None = None,
) -> Reading:
    """The rows in a file, or in a workload directory of rocprofiler-compute.

    `read` takes the place of `read_text`.
    """
    source = source or str(path)
    is_database = rocpd.is_database(path)
    if not path.is_dir() and not is_database:
        text = _load(path, source)
        return read(text) if read else read_text(text, source, spec, fallback, printed)
    if _WORKLOAD not in readers_for(spec):
        if is_database:
            raise InputError(f"{source} is a database, and its format reads text; use `rocpd`")
        raise InputError(f"{source} is a folder, and its format reads files; name a file")
    results = Results()
    if is_database:
        _read_times({path: source}, results)
        if not results.count:
            raise InputError(f"{source}: it holds no kernel; run rocprofv3 with --kernel-trace")
    else:
        _read_workload(path, source, results)
    return results.reading(_WORKLOAD)


def _read(readers: dict[str, Reader], source: Source, results: Results, printed: str) -> list[str]:
    """The formats that found something."""
    found = []
    for name, read in readers.items():
        count, outputs = results.count, len(results.outputs)
        results.begin()
        read(source, results)
        if results.count > count:
            found.append(name)
            note_failures(name, results.outputs[outputs:], source.prose, printed)
    return found


def _load(path: Path, source: str) -> str:
    try:
        with path.open("rb") as file:
            # A pipe or a device claims a size of 0, and gzip any size, so the read is limited too.
            stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP) else file
            if (
                path.stat().st_size > MAX_BYTES
                or len(data := stream.read(MAX_BYTES + 1)) > MAX_BYTES
            ):
                raise InputError(f"{source}: {TOO_LARGE}")
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{source}: the gzip data is damaged or cut short") from None
    except OSError as error:
        raise InputError(f"{source}: {error.strerror}") from None
    return data.decode("utf-8", errors="replace")


def _read_workload(folder: Path, source: str, results: Results) -> None:
    # The profiler writes workloads/NAME/GPU, and users name either of the last two.
    inner = [each.parent for each in folder.glob("*/sysinfo.csv")]
    if len(inner) == 1 and not (folder / "sysinfo.csv").exists():
        folder, source = inner[0], f"{source}/{inner[0].name}"

    def files(pattern: str) -> dict[Path, str]:
        paths = sorted([*folder.glob(pattern), *folder.glob(f"{pattern}.gz")])
        return {path: f"{source}/{path.relative_to(folder)}" for path in paths if path.is_file()}

    tried: dict[Path, str] = {}
    for pattern in rocprof_workload.TIME_FILES:
        if not results.count:
            tried |= (named := files(pattern))
            _read_times(named, results)
    if tried and not results.count:
        raise InputError(f"{next(iter(tried.values()))}: it holds no times of kernels")
    for pattern, read in (
        ("sysinfo.csv", rocprof_workload.read_sysinfo),
        ("roofline.csv", roofline.read),
    ):
        for path, name in list(files(pattern).items())[:1]:
            with _blaming(name):
                read(Source(_load(path, name)), results)
    if not results.count:
        wanted = ", ".join([*rocprof_workload.TIME_FILES, "roofline.csv"])
        raise InputError(
            f"{source}: no results in this folder; a workload directory has them in {wanted}"
        )


def _read_times(files: dict[Path, str], results: Results) -> None:
    """The profiler replays the program for each set of counters, and writes a file each time."""
    known: set[str] = set()
    for path, name in files.items():
        with _blaming(name):
            if rocpd.is_database(path):
                rocprof_workload.add_dispatches(rocpd.dispatches(path), results, known)
                results.name_gpu(*rocpd.gpu(path))
            else:
                rocprof_workload.read_times(Source(_load(path, name)), results, known)


def _is_another_tools(source: Source) -> bool:
    """Whether this is a known tool's output, for which we have a more specific error."""
    return source.has_near_table or bool(other_layouts.refusal(source.text))


def _nothing_in(source: Source, tried: list[str]) -> FormatError:
    built_in = tried[0] in FORMATS
    if built_in and (refusal := other_layouts.refusal(source.text)):
        return FormatError(refusal)
    found = source.hints[0] if source.hints else FormatError("no results found")
    if len(tried) < len(DETECTED):
        return FormatError(f"{found} (read as {tried[0]})", found.line)
    if source.hints:
        return found
    cure = "for any other, set `format:` to {regex: …} or {csv: …}"
    return FormatError(f"{found}. Formats tried: {', '.join(FORMATS)}; {cure}")


@contextmanager
def _blaming(name: str, source: Source | None = None) -> Iterator[None]:
    try:
        yield
    except FormatError as error:
        line = source.place(error.line) if source else error.line
        kind = NoResultsError if isinstance(error, NothingFoundError) else InputError
        raise kind(f"{name}:{line}: {error}" if line else f"{name}: {error}") from None
