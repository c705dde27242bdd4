"""Tables whose headers say what was measured, as Triton, aiter and tritonbench print them."""

import re
from collections.abc import Iterator

from bot.formats import tritonbench
from bot.formats.cells import Roles, add_table, first_of, is_titled, number_repeats
from bot.formats.checks import is_check, may_be_check
from bot.formats.reading import (
    Results,
    Source,
    Table,
    aligned_rows,
    doubt_about,
    fold,
    separated_rows,
    unit_of_name,
)
from bot.formats.reading.headers import is_parameter, last_bracket, quality_of, spreads_among
from bot.formats.reading.records import is_value
from bot.formats.reading.tables import SPREADSHEET_TOTALS, read_records, with_named_indexes
from bot.formats.sweeps import holds_steps, swept_among
from bot.units import Unit, parse_unit

_LONGEST_HEADER = 10_000
#: How far below a header its first row may be, past rules, empty rows and lines of a log.
_NEAR = 8
#: A numeric cell. A header is a line that has none, just above a line that has one.
_CELL = re.compile(
    r"(?:^|[,;|│║\t]|  )[ \"]?(?:-?\d[\d.]*(?:[eE][-+]?\d+)?(?: ?\S{0,8}[sS])?|nan|NaN)"
    r"[ \"]?(?:$|[,;|│║\t(±]| \s|\+/?-)"
)
_IN_A_SENTENCE = re.compile(r"\s\d[\d.]* ?[nuµμm]?s$")
_LABEL = re.compile(r"\([^()]+\)")
_WORDY = re.compile(r"\w")
#: Columns for the kernel that a library picked. They are labels, so a new pick keeps the name.
_CHOSEN = re.compile(r".*(?:kernel(?:name|id)?\d?|solution(?:name|id)?|solidx|instance|bestconfig)")
_A_COUNT_OF_FLOPS = re.compile(r"(?:.*[\W_])?flops")
_AVERAGES = {"average", "mean", "geomean"}
_BELOW_AITER = re.compile(r"^\[aiter\] .*\n[ |+]", re.MULTILINE)


def has_aiter_table(log: str) -> bool:
    """Whether a message of aiter's logger goes on with what looks like a table's first line."""
    return bool(_BELOW_AITER.search(log))


def read_signed(source: Source, results: Results) -> None:
    """Read only Triton's, aiter's and tritonbench's tables; other tools' logs have tables too."""
    marks = "[aiter]", ")\n0 ", "-latency", "-tflops", "-gbps"
    if any(map(source.prose.__contains__, marks)):
        for table in _tables(source):
            if (
                _is_tritons(table, source)
                or _is_aiters(table, source)
                or tritonbench.printed(table)
            ):
                _add(table, source, results)


def read(source: Source, results: Results) -> None:
    count = results.count
    tables = _tables(source)
    unread = [table for table in tables if not _add(table, source, results)]
    for number, line in _torn_starts(source.lines, {table.line for table in tables}):
        results.begin(number)
        results.unreadable(line)
    for table in unread:
        whole = [record.cells for record in table.records if not record.damage]
        # Triton prints its sizes as `64.0`, and its measurements with six decimals.
        sizes = (
            column
            for place, column in enumerate(table.columns[:-1])
            if column and not any(_is_a_measurement(cells[place]) for cells in whole)
        )
        cure = f"{{csv: {{name: [{', '.join(sizes) or table.columns[1]}], unit: UNIT}}}}"
        reason = f"this table states no unit, such as ms or TFLOPS; give it a `format` like {cure}"
        source.hint(reason, table.line)
        # If other tables were read, fail this Triton table rather than drop it silently.
        if results.count > count and is_titled(table, source):
            results.begin(table.line)
            results.fail(source.lines[table.line - 2][:-1][:200].strip() or "a table", reason)


def _torn_starts(lines: list[str], headers: set[int]) -> Iterator[tuple[int, str]]:
    """Find Triton tables whose header or first row has log text mixed into it."""
    for number, (title, header, first) in enumerate(
        zip(lines, lines[1:], lines[2:], strict=False), 2
    ):
        if (
            title.endswith(":")
            and first.startswith("0 ")
            and number not in headers
            and any(map(_is_measured, _LABEL.findall(header[:_LONGEST_HEADER])))
        ):
            yield number, max(header, first, key=len)


def _add(table: Table, source: Source, results: Results) -> bool:
    if not (roles := _roles(table, source)):
        return False
    if _ends_in_summary(table) and not tritonbench.printed(table):
        table.records.pop()
    add_table(table, roles, source, results)
    return True


def _ends_in_summary(table: Table) -> bool:
    """Whether the last row only repeats the others.

    Below `sum` or `softmax`, `mean` is one more operator. A program's total may hold time that
    no other row does, so only a spreadsheet's is left out.
    """
    if len(table.records) < 2:
        return False
    cells = zip(table.records[-2].cells, table.records[-1].cells, strict=False)
    above, last = next(((above, last) for above, last in cells if last), ("", ""))
    if last in SPREADSHEET_TOTALS:
        return table.separator in (",", ";", "\t")
    return last.lower() in _AVERAGES and not (last.lower() == "mean" and above[:1].isalpha())


def _tables(source: Source) -> list[Table]:
    lines = source.lines
    has_cell = [bool(_CELL.search(line)) for line in lines]
    tables = [
        table
        for index, line in enumerate(lines[:-1])
        if not has_cell[index]
        and (
            any(has_cell[index + 1 : index + _NEAR]) or _is_above_tight_row(line, lines[index + 1])
        )
        and len(line) < _LONGEST_HEADER
        and _WORDY.search(line)
        and (table := _headed_by(lines, index))
    ]
    tables = with_named_indexes(tables, source, lambda columns: any(map(_is_measured, columns)))
    ends = [table.line - 1 for table in tables[1:]] + [len(lines)]
    for table, end in zip(tables, ends, strict=False):
        read_records(source, table, end)
        number_repeats(table)
    return tables


def _is_above_tight_row(line: str, below: str) -> bool:
    """Without an index, pandas may leave single spaces between all cells."""
    return (
        len(line) == len(below)
        and below.endswith((*"0123456789", "NaN"))
        and not line[-1].isdigit()
    )


def _headed_by(lines: list[str], index: int) -> Table | None:
    """The table whose header this line is: one that names a measurement above a number."""
    line, below = lines[index], lines[index + 1]
    near = lines[index + 1 : index + _NEAR]
    # Check the lines above too: a row of words inside a table is not a new header.
    before = [row for row in lines[max(index - 2, 0) : index] if _WORDY.search(row)]
    # A piece of rule under each column shows the layout, whatever marks the names hold.
    is_ruled = aligned_rows.is_rule(below) and "  " in below.strip()
    # A comma is tried last, since it also stands in names such as `(M, N)`.
    for separator, header in [] if is_ruled else reversed(list(separated_rows.headers(line))):
        columns = _names_with_units(lines, index, separator) or header
        if len(columns) > 1 and not any(map(_is_no_name, columns)):
            rows = (separated_rows.cells_under(line, row, separator) for row in near)
            fitting = [cells for cells in rows if len(cells) == len(columns)]
            above = (separated_rows.cells_under(line, row, separator) for row in before)
            is_inside = any(len(cells) == len(columns) and all(cells) for cells in above)
            if _has_measurements(columns, fitting, by_cells=not is_inside):
                return Table(columns, index + 1, separator)
    if aligned_rows.is_rule(below) or _are_one_table(line, below):
        for separator, columns in aligned_rows.headers(lines, index):
            table = Table(columns, index + 1, separator)
            if any(map(_is_no_name, columns)):
                break
            if aligned_rows.is_indexed(lines, index):
                return table
            if any(map(_is_measured, columns)) or "  " in line.strip():
                records = aligned_rows.records(lines, table, index + 1 + len(near))
                whole = [each.cells for each in records if not each.damage]
                is_inside = any(_are_one_table(line, row) for row in before)
                return table if _has_measurements(columns, whole, by_cells=not is_inside) else None
    return None


def _names_with_units(lines: list[str], index: int, separator: str) -> list[str] | None:
    """The columns, if this line is a row of units below their names."""
    above = lines[index - 1] if index else ""
    names = dict(separated_rows.headers(above)).get(separator, [])
    units = [
        cell.strip("-()[]") for cell in separated_rows.cells_under(above, lines[index], separator)
    ]
    if len(names) != len(units) or len(names) < 3 or all(units) or any(map(is_value, names)):
        return None
    if not all(unit in ("", "%") or parse_unit(unit).better for unit in units):
        return None
    return [f"{name} ({unit})" if unit else name for name, unit in zip(names, units, strict=True)]


def _are_one_table(line: str, other: str) -> bool:
    return aligned_rows.is_flush(line, other) or aligned_rows.is_lined_up(line, other)


def _is_no_name(cell: str) -> bool:
    return is_value(cell) or bool(_IN_A_SENTENCE.search(cell))


def _has_measurements(columns: list[str], rows: list[list[str]], *, by_cells: bool) -> bool:
    is_tritonbench = tritonbench.has_columns(columns)
    for cells in rows:
        for column, cell in zip(columns, cells, strict=False):
            if by_cells and _states_a_time_or_rate(cell):
                return True
            if (is_value(cell) or cell.lower() == "nan") and (
                is_tritonbench or _is_measured(column)
            ):
                return True
    return False


def _is_measured(column: str) -> bool:
    """Whether the header names a measurement. A size in bytes is more likely a parameter."""
    unit = unit_of_name(column := first_of(column))
    is_size = unit.base == "B" and not column.endswith("))")  # unless it is Triton's label
    return bool((unit.better and not is_size) or doubt_about(column) or quality_of(column))


def _states_a_time_or_rate(cell: str) -> bool:
    return cell.endswith(("s", "S")) and " " in cell and is_value(cell)


def _roles(table: Table, source: Source) -> Roles | None:
    """The columns before the first measurement name a row."""
    columns = [column for column in table.columns if fold(column)]
    whole = [record for record in table.records if not record.damage]
    cells = {column: [record.text(fold(column)) for record in whole] for column in columns}
    measured = {c for c in columns if _is_measured(c) or any(map(_states_a_time_or_rate, cells[c]))}
    swept = swept_among(measured, cells)
    measured -= swept
    guessed: set[str] = set()
    if tritonbench.printed(table):
        first, measured = 1, measured - {columns[0]}
    elif shared := _under_one_label(table, source, cells, swept):
        first, measured = len(columns) - len(shared), {*shared}
    elif measured:
        first = min(map(columns.index, measured))
        # aiter gives some times no unit, and may print them before the others.
        has_names = not all(may_be_check(c, cells[c]) for c in columns[:first])
        first = first if has_names else len(columns)  # then any column may name a row
        unknown = (c for c in columns[:first] if c not in measured and not is_parameter(c))
        guessed = {c for c in unknown if any(map(_is_a_measurement, cells[c]))} - swept
        guessed = {c for c in guessed if not holds_steps(c, cells[c])}
    else:
        return None
    roles, spreads = Roles({}, {}), spreads_among(columns)
    index = [record.cells[0] for record in whole if not fold(table.columns[0])]
    if not all(cell.isdigit() or not cell for cell in index):
        roles.name[""] = ""
    for place, column in enumerate(columns):
        is_chosen = roles.name and column not in measured and _CHOSEN.fullmatch(fold(column))
        if column in spreads:
            continue
        names = column in swept or (place < first and not (column in measured or column in guessed))
        if names and not (is_chosen or is_check(column, cells[column])):
            roles.name[column] = column
        else:
            is_number = column in measured or any(map(is_value, cells[column]))
            (roles.value if is_number and not is_chosen else roles.labels)[column] = column
            roles.others += [column] if column not in measured else []
    _drop_unswept_checks(roles.name, {"": index, **cells})
    # Beside `TFLOPS`, aiter's and tritonbench's `flops` is how many operations there are.
    counts = [column for column in roles.value if _A_COUNT_OF_FLOPS.fullmatch(column)]
    if any(unit_of_name(column).base == "FLOP/s" for column in roles.value.keys() - counts):
        roles.units = dict.fromkeys(counts, Unit("", 1.0, None))
    return roles


def _drop_unswept_checks(names: dict[str, str], cells: dict[str, list[str]]) -> None:
    """`acc` or `check` is a parameter if rows differ in nothing else."""
    for column in [each for each in names if may_be_check(each, cells[each])]:
        cases = list(zip(*(cells[each] for each in names if each != column), strict=True))
        if cases and len(set(cases)) == len(set(zip(cases, cells[column], strict=True))):
            del names[column]


def _is_a_measurement(cell: str) -> bool:
    """A parameter is whole, or else small and short, like 0.25 or 1e-06.

    If unsure, say measurement: a measured value in a name would change it at each launch.
    """
    whole, _, fraction = cell.removesuffix("%").partition("e-")[0].partition(".")
    digits = (whole + fraction).strip("-0")
    is_large = whole not in ("0", "1") and "e" not in cell
    return bool(fraction.strip("0")) and digits.isdigit() and (len(digits) > 2 or is_large)


def _under_one_label(
    table: Table, source: Source, cells: dict[str, list[str]], swept: set[str]
) -> list[str]:
    """Triton ends the name of each measurement with the plot's label, in brackets."""
    columns = [column for column in table.columns if column]
    if not (last := last_bracket(first_of(columns[-1]))):
        return []
    shared = [each for each in columns if first_of(each).endswith(f" ({last.inside})")]
    if shared != columns[-len(shared) :]:
        return []
    before = {*columns[: -len(shared)]} - swept
    # Triton prints all sizes as `64.0`, and their names may look like units: `Ms`, `Ns`.
    are_sizes = not any(map(_is_measured, before)) or all(
        not quality_of(column) and all(cell.endswith(".0") for cell in cells.get(column, ()))
        for column in before
    )
    return shared if _is_tritons(table, source) and are_sizes else []


def _is_tritons(table: Table, source: Source) -> bool:
    return is_titled(table, source) and table.columns[-1].endswith(")")


def _is_aiters(table: Table, source: Source) -> bool:
    return table.line > 1 and source.lines[table.line - 2].startswith("[aiter]")
