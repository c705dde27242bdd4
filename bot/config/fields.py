"""The kinds of value that the config's sections share."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    SerializerFunctionWrapHandler,
    WithJsonSchema,
    model_serializer,
    model_validator,
)
from pydantic_core import PydanticCustomError

from bot.errors import suggest
from bot.units import parse_quantity

T = TypeVar("T")

#: Names are typed in commands and trailers, and become status contexts and file names.
NAME = re.compile(r"\w[\w.+-]{0,63}")

# A comma before exactly three digits could be a thousands separator, so it is not accepted.
_NUMBER = r"(?:\d{1,15}(?:\.\d+|,(?!\d{3}(?!\d))\d+)?|\.\d+)"
_SECONDS = {"ms": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86400}
_DURATION_PART = re.compile(rf"\s*({_NUMBER})\s*(ms|sec|min|[smhd])\s*")


class Section(BaseModel):
    """A mapping with fixed keys, which may be typed in any letter case and with `_` for `-`."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        alias_generator=lambda name: name.replace("_", "-"),
        serialize_by_alias=True,
        use_attribute_docstrings=True,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if data is None:
            return {}
        if isinstance(data, cls):
            return data
        known = [field.alias or name for name, field in cls.model_fields.items()]
        if not isinstance(data, dict):
            message = "expected a mapping of keys to values; the keys are: {keys}"
            raise PydanticCustomError("section_type", message, {"keys": ", ".join(known)})
        spelt = {}
        for key, value in data.items():
            name = key_of(key)
            if name not in known:
                raise _key_error(key, f"unknown key {key!r}; {suggest(name, known)}")
            if name in spelt:
                raise _key_error(key, f"{name!r} is given twice; keep one")
            spelt[name] = value
        # A key whose entries are all commented out reads as null, and means "not given".
        return {name: value for name, value in spelt.items() if value is not None}


def key_of(typed: object) -> str:
    return str(typed).lower().replace("_", "-")


def _key_error(key: object, message: str) -> PydanticCustomError:
    return PydanticCustomError("key", "{message}", {"message": message, "key": str(key)})


def parse_percent(value: object) -> float:
    """`"2%"` as 0.02. A bare number is refused, since 0.5 could mean 0.5% or 50%."""
    if match := re.fullmatch(rf"({_NUMBER})\s*%|(0)", str(value).strip()):
        return float((match[1] or match[2]).replace(",", ".")) / 100
    raise ValueError(f"{value!r} is not a percentage; write it like 2% or 0.5%")


def parse_duration(value: object, *, may_be_zero: bool = False) -> float:
    """`"1h 30m"` in seconds. A bare number is seconds."""
    text = str(value).strip().lower()
    if re.fullmatch(_NUMBER, text):
        text += "s"
    parts = _DURATION_PART.findall(text)
    seconds = sum(float(number.replace(",", ".")) * _SECONDS[unit] for number, unit in parts)
    if not parts or not (seconds or may_be_zero) or _DURATION_PART.sub("", text):
        raise ValueError(f"{value!r} is not a duration; write it like 90s, 10m or 1h30m")
    return seconds


def parse_size(value: object) -> int:
    """`"20 GiB"` in bytes. A bare number is refused, since it could be meant in any unit."""
    with suppress(ValueError):
        size, unit = parse_quantity(str(value))
        if unit == "B" and size >= 0:
            return int(size)
    raise ValueError(f"{value!r} is not a size; write it like 20 GiB or 500 MB")


def lower_case(value: object) -> object:
    return value.lower() if isinstance(value, str) else value


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _check_name(name: str) -> str:
    if not NAME.fullmatch(name):
        raise ValueError(f"{name!r} cannot be a name; use up to 64 letters, digits and _ . + -")
    return name


def _check_variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise ValueError(f"{name!r} cannot be an environment variable; use letters, digits and _")
    return name


def _check_text(text: str) -> str:
    if "\0" in text:
        raise ValueError("a command or variable cannot hold a NUL character")
    return text


Percent = Annotated[
    float,
    BeforeValidator(parse_percent),
    PlainSerializer(lambda share: f"{share * 100:.10f}%", return_type=str),
    WithJsonSchema(
        {
            "title": "percentage",
            "type": ["string", "integer"],
            "pattern": r"^[0-9.,]+\s*%$",
            "maximum": 0,
        }
    ),
]
Duration = Annotated[
    float,
    BeforeValidator(parse_duration),
    WithJsonSchema({"title": "duration", "type": ["string", "number"]}),
]
DurationOrZero = Annotated[
    float,
    BeforeValidator(lambda value: parse_duration(value, may_be_zero=True)),
    WithJsonSchema({"title": "duration", "type": ["string", "number"]}),
]
Size = Annotated[
    int,
    BeforeValidator(parse_size),
    PlainSerializer(lambda size: f"{size} B", return_type=str),
    WithJsonSchema({"title": "size", "type": "string"}),
]
Name = Annotated[str, AfterValidator(_check_name)]
Variable = Annotated[str, AfterValidator(_check_variable)]
#: Text for a process. YAML's numbers and booleans count as text: `run: true`, `SIZE: 1024`.
Text = Annotated[
    str,
    AfterValidator(_check_text),
]
Env = dict[Variable, Text]
#: A list, of which a single entry may be written bare.
Several = Annotated[list[T], BeforeValidator(as_list)]


def _check_quantity(text: str) -> str:
    parse_quantity(text)
    return text


#: Kept as typed, so that a rewritten limit keeps its unit.
Quantity = Annotated[
    str, AfterValidator(_check_quantity), WithJsonSchema({"type": ["string", "number"]})
]


class Rounds(Section):
    """How long one benchmark is measured."""

    min: Annotated[int, Field(ge=1, le=1000)] = 3
    """Rounds that are run even past `time`. Unless it is set, plainly unchanged rows get two."""
    max: Annotated[int, Field(ge=1, le=1000)] = 30
    """Rounds after which an undecided row is inconclusive."""
    warmup: Annotated[int, Field(ge=0, le=1000)] = 1
    """Launches of each side first, off the clock. If this is set, they never count."""
    time: Duration = 600.0
    """No round is started that would end after this, except in `overtime`."""
    overtime: DurationOrZero = 1200.0
    """Further time for suspects only. Where `time` is set, the default is `0s`."""

    @property
    def warmup_may_count(self) -> bool:
        """Towards `unchanged`, where it agrees with the next launch."""
        return "warmup" not in self.model_fields_set

    @property
    def overtime_seconds(self) -> float:
        """Whoever set `time` alone meant it as the limit."""
        given = self.model_fields_set
        return 0 if "time" in given and "overtime" not in given else self.overtime

    @model_validator(mode="after")
    def _ordered(self) -> "Rounds":
        if {"min", "max"} <= self.model_fields_set and self.min > self.max:
            raise ValueError(f"min ({self.min}) is above max ({self.max})")
        return self

    @model_serializer(mode="wrap")
    def _only_given(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {k: v for k, v in serialize(self).items() if k in self.model_fields_set}

    def overridden_by(self, other: "Rounds") -> "Rounds":
        """`other`'s given values over these. Of `min` and `max`, the nearer setting holds."""
        merged = self.model_copy(update={k: getattr(other, k) for k in other.model_fields_set})
        if merged.min <= merged.max:
            return merged
        limit = merged.min if "min" in other.model_fields_set else merged.max
        return merged.model_copy(update={"min": limit, "max": limit})


def variables_in(text: str) -> set[str]:
    return set(re.findall(r"\$\{?(\w+)", text))


def variables_behind(text: str, env: Mapping[str, str]) -> set[str]:
    """Those that the text names, and those that their values in `env` name in turn."""
    named: set[str] = set()
    fresh = variables_in(text)
    while fresh:
        named |= fresh
        fresh = {each for name in fresh for each in variables_in(env.get(name, ""))} - named
    return named
