"""The `format:` of a benchmark."""

import re
from typing import Annotated

import yaml
from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, model_validator

from bot.config.fields import Section, Several, lower_case
from bot.errors import InputError

_OWN_GROUPS = {"name", "metric", "unit", "value"}
_NO_NUMBER = r"no group holds the number; add one like (?P<value>\S+)"


def _check_regex(pattern: str) -> str:
    # Most other languages write a named group without the P.
    pattern = re.sub(r"(?<!\\)\(\?<(?=\w)", "(?P<", pattern)
    try:
        groups = {name.lower() for name in re.compile(pattern).groupindex}
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"not a regular expression: {error}") from None
    if not groups - {"name", "metric", "unit"}:
        raise ValueError(_NO_NUMBER)
    return pattern


class CsvColumns(Section):
    """Which columns of a table make its rows. Letter case does not matter."""

    name: Annotated[Several[str], Field(min_length=1)]
    """The columns that name a row, such as the swept parameters. `""` is one without a header."""
    value: Several[str] = []
    """The columns that hold measurements, one metric each. Default: all the others."""
    unit: str | None = None
    """The unit of the values. Default: the one in a column's name, as in `time (ms)`."""
    unit_column: str | None = None
    """The column that holds each row's unit."""
    labels: Several[str] = []
    """Columns of text, such as the kernel that was chosen. The report shows one that changed."""

    @model_validator(mode="after")
    def _one_unit(self) -> "CsvColumns":
        if self.unit and self.unit_column:
            raise ValueError("give `unit` or `unit-column`, not both")
        return self


class CustomFormat(Section):
    """How to read output that is in no known format."""

    regex: Annotated[str, AfterValidator(_check_regex)] | None = None
    """A regular expression with the named groups `value` and, if wanted, `name` and `unit`."""
    csv: CsvColumns | None = None
    """The columns of a table."""
    labels: Several[str] = []
    """The groups of `regex` that hold text. The report shows one that changed."""

    @model_validator(mode="after")
    def _one_kind(self) -> "CustomFormat":
        if (self.regex is None) == (self.csv is None):
            raise ValueError("give either `regex` or `csv`")
        if self.labels and self.regex is None:
            raise ValueError("the `labels` of a table go inside `csv`")
        groups = {name.lower() for name in re.compile(self.regex or "").groupindex} - _OWN_GROUPS
        for label in self.labels:
            if label.lower() not in groups:
                raise ValueError(
                    f"the label {label!r} needs a group of its own, like (?P<{label}>\\S+)"
                )
        if (
            self.labels
            and "<value>" not in (self.regex or "").lower()
            and groups <= set(map(str.lower, self.labels))
        ):
            raise ValueError(_NO_NUMBER)
        return self


FormatSpec = Annotated[str, BeforeValidator(lower_case)] | CustomFormat


def parse_custom_format(text: str) -> CustomFormat:
    """A `{regex: …}` or `{csv: …}` as typed on the command line."""
    try:
        return CustomFormat.model_validate(yaml.load(text, yaml.BaseLoader))
    except (yaml.YAMLError, RecursionError):
        cause = "not valid YAML; put a regular expression in single quotes"
    except ValidationError as invalid:
        first = invalid.errors()[0]
        cause = ": ".join([*map(str, first["loc"]), first["msg"].removeprefix("Value error, ")])
    raise InputError(f"the format {text}: {cause}")
