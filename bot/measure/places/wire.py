"""What travels between a place and its agent.

A request is a pickle, since the runner is trusted. A reply is MessagePack, and is held to the
return type of the function that was called, since a pull request's code runs beside the agent.
"""

import os
import struct
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, get_type_hints

import msgspec

#: Whether the call raised OSError, and the length of what follows.
HEADER = struct.Struct("<?Q")
MAX_REPLY_BYTES = 1 << 30

_ENCODER = msgspec.msgpack.Encoder(enc_hook=os.fsencode)


def encode_reply(value: object) -> bytes:
    failed = isinstance(value, OSError)
    if isinstance(value, OSError):
        value = value.errno, value.strerror or str(value).encode(errors="replace").decode()
    data = _ENCODER.encode(value)
    return HEADER.pack(failed, len(data)) + data


def decode_reply(function: Callable[..., object], data: bytes, *, failed: bool) -> Any:
    """Raises the call's OSError, or msgspec.DecodeError."""
    if failed:
        number, reason = msgspec.msgpack.decode(data, type=tuple[int | None, str])
        raise OSError(number, reason)
    return _decoder(function).decode(data)


@cache
def _decoder(function: Callable[..., object]) -> msgspec.msgpack.Decoder[Any]:
    returned = get_type_hints(function)["return"]
    return msgspec.msgpack.Decoder(returned, dec_hook=lambda _, name: Path(os.fsdecode(name)))
