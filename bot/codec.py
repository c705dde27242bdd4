"""Runs and measurements as JSON. What is read is validated: it may come from a pull request."""

from types import GenericAlias
from typing import Any, TypeVar

from pydantic import ConfigDict, TypeAdapter, ValidationError

from bot.errors import InputError

T = TypeVar("T")

_ADAPTERS: dict[type, TypeAdapter[Any]] = {}


def encode(value: object) -> bytes:
    return _adapter(type(value)).dump_json((value,))[1:-1]


def decode(kind: type[T], data: bytes, source: str) -> T:
    """Read a `kind`; `source` names the data in the error."""
    try:
        value: T = _adapter(kind).validate_json(b"[%b]" % data)[0]
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"][1:]))
        cause = f"{place}: {first['msg']}" if place else first["msg"]
        raise InputError(f"{source} is not a valid {kind.__name__.lower()}: {cause}") from None
    return value


def _adapter(kind: type) -> TypeAdapter[Any]:
    if kind not in _ADAPTERS:
        # pydantic takes no config for a bare dataclass, but hands a tuple's config down to it.
        wrapped: Any = GenericAlias(tuple, (kind,))
        _ADAPTERS[kind] = TypeAdapter(wrapped, config=ConfigDict(allow_inf_nan=False))
    return _ADAPTERS[kind]
