"""A GitHub on loopback: its REST API and git over HTTP, for one repository."""

from tests.support.github.hub import BOT, REPOSITORY, TOKEN, Event, Hub, Pull
from tests.support.github.server import Fault, serve

__all__ = ["BOT", "REPOSITORY", "TOKEN", "Event", "Fault", "Hub", "Pull", "serve"]
