"""What the formats share: text, JSON and tables going in, and rows coming out."""

from bot.formats.reading.error import FormatError
from bot.formats.reading.headers import doubt_about, unit_of_name
from bot.formats.reading.namesakes import description
from bot.formats.reading.naming import default_metric, gpu_machine, labelled
from bot.formats.reading.records import Table, TableRow
from bot.formats.reading.results import Results
from bot.formats.reading.source import Source
from bot.formats.reading.tables import find_tables, table_records
from bot.formats.reading.values import (
    NUMBER,
    Unreadable,
    as_fields,
    as_flag,
    as_label,
    as_labels,
    as_number,
    as_records,
    as_text,
    fold,
)

__all__ = [
    "NUMBER",
    "FormatError",
    "Results",
    "Source",
    "Table",
    "TableRow",
    "Unreadable",
    "as_fields",
    "as_flag",
    "as_label",
    "as_labels",
    "as_number",
    "as_records",
    "as_text",
    "default_metric",
    "description",
    "doubt_about",
    "find_tables",
    "fold",
    "gpu_machine",
    "labelled",
    "table_records",
    "unit_of_name",
]
