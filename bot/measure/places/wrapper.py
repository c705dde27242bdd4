"""Apart from shell.py, so that a tool's worker need not load the config and the devices."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Wrapper:
    """What a tool, such as a profiler, adds to a command."""

    #: The command becomes its last arguments.
    argv: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
