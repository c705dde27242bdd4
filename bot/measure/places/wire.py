"""What travels between a place and its agent.

A request is a pickle, since the runner is trusted. A reply is MessagePack, checked against the
return type of the function that was called, since a pull request's code runs beside the agent.
"""

import os
import struct
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, get_type_hints

import msgspec

#: Every message starts with its channel. A reply goes on with whether the call raised OSError.
CHANNEL = struct.Struct("<H")
MAX_REPLY_BYTES = 1 << 30

_ENCODER = msgspec.msgpack.Encoder(enc_hook=os.fsencode)


def encode_reply(value: object) -> bytes:
    failed = isinstance(value, OSError)
    if isinstance(value, OSError):
        value = value.errno, value.strerror or str(value).encode(errors="replace").decode()
    return bytes([failed]) + _ENCODER.encode(value)


def decode_reply(function: Callable[..., object], reply: memoryview) -> Any:
    """Raises the call's OSError, or msgspec.DecodeError."""
    data = reply[1:]
    if any(reply[:1]):
        number, reason = msgspec.msgpack.decode(data, type=tuple[int | None, str])
        raise OSError(number, reason)
    return _decoder(function).decode(data)


@cache
def _decoder(function: Callable[..., object]) -> msgspec.msgpack.Decoder[Any]:
    returned = get_type_hints(function)["return"]
    return msgspec.msgpack.Decoder(returned, dec_hook=lambda _, name: Path(os.fsdecode(name)))
