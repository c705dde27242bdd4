"""The SQLite database that rocprofv3 writes. It is untrusted, and its views may run for ever."""

import sqlite3
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from bot.formats.reading import FormatError, as_text
from bot.formats.reading.error import quoted
from bot.formats.reading.limits import MAX_LINES, MAX_NAME, MAX_SECONDS
from bot.formats.rocprof_workload import Dispatch

_MAGIC = b"SQLite format 3\0"
_JOINED = (
    "(SELECT S.display_name AS name, K.* FROM rocpd_kernel_dispatch K"
    " JOIN rocpd_info_kernel_symbol S ON S.id = K.kernel_id AND S.guid = K.guid)"
)
_GRIDS = (("grid_x", "grid_y", "grid_z"), ("grid_size_x", "grid_size_y", "grid_size_z"))
#: SQL functions that can exhaust memory in one step, before the timeout is checked.
_GREEDY = {"zeroblob", "randomblob", "printf", "format", "replace", "group_concat", "string_agg"}
_MAX_VALUE = 16 << 20
_NAME = f"substr(CAST(name AS TEXT), 1, {MAX_NAME + 1})"
_NAMELESS = "a kernel without a name"


def is_database(path: Path) -> bool:
    try:
        if not path.is_file():
            return False  # what is read from a pipe would be lost
        with path.open("rb") as file:
            return file.read(len(_MAGIC)) == _MAGIC
    except OSError:
        return False


def dispatches(path: Path) -> Iterator[Dispatch]:
    for name, grid, duration in _rows(path, _query):
        nanoseconds = duration if isinstance(duration, int | float) else None
        yield Dispatch(name or _NAMELESS, str(grid or ""), nanoseconds)


def intervals(path: Path) -> Iterator[tuple[str | None, int | None, int | None, int, int]]:
    """Each kernel and then each copy, which has no name: agent, source, start and duration."""
    for name, agent, source, start, end in _rows(path, _intervals_query):
        if not (isinstance(start, int) and isinstance(end, int)):
            raise FormatError("a dispatch or a copy has no timestamps")
        yield name, agent, source, start, end - start


def _rows(path: Path, query: Callable[[sqlite3.Connection], str]) -> Iterator[Any]:
    deadline = time.monotonic() + MAX_SECONDS
    too_slow = f"reading it takes more than the limit of {MAX_SECONDS} s; trace a shorter run"
    try:
        with closing(_open(path)) as database:
            database.set_progress_handler(lambda: time.monotonic() > deadline, 1000)
            for count, row in enumerate(database.execute(query(database))):
                if count >= MAX_LINES:
                    raise FormatError(f"more than the limit of {MAX_LINES:,} dispatches")
                yield row
    except (sqlite3.Error, UnicodeDecodeError, MemoryError) as error:
        if time.monotonic() > deadline:
            raise FormatError(too_slow) from None
        raise FormatError(f"not a whole rocpd database: {quoted(str(error))}") from None


def gpu(path: Path) -> tuple[str, str]:
    """The model and target of the first GPU. What the database does not say is empty."""
    deadline = time.monotonic() + 1
    query = "SELECT product_name, name FROM rocpd_info_agent WHERE type = 'GPU' LIMIT 1"
    try:
        with closing(_open(path)) as database:
            database.set_progress_handler(lambda: time.monotonic() > deadline, 1000)
            model, arch = database.execute(query).fetchone() or ("", "")
    except (sqlite3.Error, MemoryError):
        return "", ""
    return as_text(model), as_text(arch)


def _open(path: Path) -> sqlite3.Connection:
    # As `immutable`, it takes no lock and gets no journal beside it.
    database = sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro&immutable=1", uri=True)
    database.text_factory = lambda data: data.decode(errors="replace")
    if sys.version_info >= (3, 11):
        database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _MAX_VALUE)
    database.set_authorizer(_authorize)
    return database


def _authorize(action: int, _table: str | None, name: str | None, *_: str | None) -> int:
    greedy = action == sqlite3.SQLITE_FUNCTION and (name or "").lower() in _GREEDY
    return sqlite3.SQLITE_DENY if greedy else sqlite3.SQLITE_OK


def _kernels(database: sqlite3.Connection) -> str:
    wanted = "SELECT name FROM sqlite_master WHERE name IN ('kernels', 'compute_dispatch')"
    names = {name for (name,) in database.execute(wanted)}
    if "compute_dispatch" in names:
        raise FormatError(
            "this is rocprof-compute's analysis database, which is not read;"
            " name the workload directory that `rocprof-compute profile` wrote"
        )
    return "kernels" if names else _JOINED


def _intervals_query(database: sqlite3.Connection) -> str:
    kernels = _kernels(database)
    gpu = _agent(database, kernels)
    query = f"SELECT coalesce({_NAME}, '{_NAMELESS}'), {gpu}, {gpu}, start, [end] FROM {kernels}"
    # Some versions keep the times only in the view, which joins them in.
    names = "'memory_copies', 'rocpd_memory_copy'"
    wanted = f"SELECT min(name) FROM sqlite_master WHERE name IN ({names})"
    (copies,) = database.execute(wanted).fetchone()
    if not copies:
        return query
    agents = ", ".join(_agent(database, copies, prefix) for prefix in ("dst_", "src_"))
    return f"{query} UNION ALL SELECT NULL, {agents}, start, [end] FROM {copies}"


def _agent(database: sqlite3.Connection, table: str, prefix: str = "") -> str:
    """The views have an agent's index, and the tables below them its id."""
    columns, names = _columns(database, table), (f"{prefix}agent_abs_index", f"{prefix}agent_id")
    return next((f"CAST({each} AS INTEGER)" for each in names if each in columns), "NULL")


def _columns(database: sqlite3.Connection, table: str) -> set[str]:
    described = database.execute(f"SELECT * FROM {table} LIMIT 0").description
    return {column[0].lower() for column in described}


def _query(database: sqlite3.Connection) -> str:
    kernels = _kernels(database)
    columns = _columns(database, kernels)
    grid = next((" * ".join(each) for each in _GRIDS if columns.issuperset(each)), "NULL")
    duration = "duration" if "duration" in columns else "[end] - start"
    return f"SELECT {_NAME}, {grid}, {duration} FROM {kernels}"
