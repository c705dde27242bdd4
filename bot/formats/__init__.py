"""What benchmarks print, as rows.

Each format is a module with `read(source, results)`, which adds what it recognises and nothing
else, and has a line in `registry`. `reading` holds what the formats share.
"""

from bot.formats.load import read_path, read_text
from bot.formats.reading.error import NoResultsError
from bot.formats.reading.limits import MAX_BYTES
from bot.formats.registry import check_format
from bot.formats.table import has_aiter_table

__all__ = [
    "MAX_BYTES",
    "NoResultsError",
    "check_format",
    "has_aiter_table",
    "read_path",
    "read_text",
]
