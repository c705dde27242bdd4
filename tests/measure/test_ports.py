"""Seeing ports, and telling a fixed one from those that the kernel chose."""

import os
import socket

import pytest

from bot.measure.places import sockets
from bot.measure.ports import is_fixed


@pytest.mark.parametrize("has_netlink", [True, False])
def test_a_listener_is_seen_until_it_closes(monkeypatch, has_netlink):
    if not has_netlink:
        monkeypatch.setattr(sockets, "_SOCK_DIAG", 1000)
    with socket.create_server(("127.0.0.1", 0)) as own:
        name = f"socket:[{os.fstat(own.fileno()).st_ino}]"
        assert sockets.listening()[name] == own.getsockname()[1]
    assert name not in sockets.listening()


@pytest.mark.parametrize(
    ("times", "total", "fixed"), [(1, 1, False), (2, 2, True), (2, 200, False), (5, 200, True)]
)
def test_among_many_ports_a_few_come_up_twice_by_chance(times, total, fixed):
    assert is_fixed(times, total) == fixed
