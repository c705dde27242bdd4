"""The TCP sockets of a place, as the kernel lists them. Nothing here connects to one."""

import os
import socket
import struct
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from bot.measure.places import strays

_LISTENING = 10
# From linux/netlink.h, sock_diag.h and inet_diag.h.
_SOCK_DIAG, _BY_FAMILY, _DUMP_REQUEST, _DONE = 4, 20, 0x301, 3
_REQUEST, _HEADER = struct.Struct("=IHH8xBB2xI48x"), struct.Struct("=IH10x")
#: Of an answer, the port in network order and the inode.
_ANSWER = struct.Struct("=4x2s62xI")


class _Socket(NamedTuple):
    #: As /proc/PID/fd shows it.
    name: str
    listens: bool
    #: Each an address and a port, in hexadecimal.
    local: str
    remote: str


#: By name, whether each listening socket is one of this side's.
_is_own: dict[str, bool] = {}


def listening() -> dict[str, int]:
    """The port of each listening socket, by its name."""
    try:
        return dict([*_ask_kernel(socket.AF_INET), *_ask_kernel(socket.AF_INET6)])
    except OSError:
        return {each.name: _port(each.local) for each in _sockets() if each.listens}


def own_listening() -> dict[str, int]:
    """Those that this side's processes hold, in any lane. They all descend from the agent."""
    found = listening()
    if new := found.keys() - _is_own.keys():
        held = strays.held_by(os.getppid())
        _is_own.update({name: name in held for name in new})
    return {name: port for name, port in found.items() if _is_own[name]}


def listens(process: int) -> bool:
    """Whether it, or a descendant, has a port open."""
    return not strays.held_by(process).isdisjoint(listening())


def local_connections() -> dict[str, int]:
    """The port that each connection within this place leads to. A closed one stays for a minute."""
    every = list(_sockets())
    ports = {_port(each.local) for each in every if each.listens}
    ends = (pair for e in every for pair in ((e.local, e.remote), (e.remote, e.local)))
    return {
        f"{client} {server}": _port(server)
        for client, server in ends
        if _port(server) in ports and _port(client) and client[:-5] == server[:-5]
    }


def _ask_kernel(family: int) -> Iterator[tuple[str, int]]:
    """Much quicker than /proc, which goes through the whole table of connections."""
    wanted = family, socket.IPPROTO_TCP, 1 << _LISTENING
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _SOCK_DIAG) as kernel:
        kernel.send(_REQUEST.pack(_REQUEST.size, _BY_FAMILY, _DUMP_REQUEST, *wanted))
        data = b""
        while True:
            data = data or kernel.recv(1 << 16)
            size, kind = _HEADER.unpack_from(data)
            if kind != _BY_FAMILY:
                if kind == _DONE and not any(data[_HEADER.size : size]):
                    return
                raise OSError("the kernel does not list its sockets")
            port, inode = _ANSWER.unpack_from(data, _HEADER.size)
            yield f"socket:[{inode}]", int.from_bytes(port, "big")
            data = data[size:]


def _sockets() -> Iterator[_Socket]:
    for table in "tcp", "tcp6":
        with suppress(OSError):
            for words in map(str.split, Path("/proc/net", table).read_text().splitlines()[1:]):
                name, state = f"socket:[{words[9]}]", int(words[3], 16)
                yield _Socket(name, state == _LISTENING, words[1], words[2])


def _port(end: str) -> int:
    return int(end[-4:], 16)
