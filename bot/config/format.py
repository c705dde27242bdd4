"""The `format:` of a benchmark."""

from bot.config.fields import Section


class CustomFormat(Section):
    regex: str | None = None
    """A regular expression with named groups."""


FormatSpec = str | CustomFormat
