"""Limits on the size of traces and profiles. docs/why.md states these figures."""

#: One file, unpacked.
MAX_TRACE_BYTES = 2 << 30
#: The objects in a JSON file, and the dispatches and copies in any other.
MAX_EVENTS = 20_000_000
MAX_FILES = 256
MAX_KERNEL_NAMES = 100_000
#: An event that seems to take longer has a damaged timestamp.
MAX_EVENT_SECONDS = 86_400
#: What a sampler writes, and the text that is made of it.
MAX_SAMPLE_BYTES = 1 << 30
MAX_STACKS = 200_000
#: A deeper stack loses its middle.
MAX_DEPTH = 256


class TraceError(Exception):
    """A trace or a profile is cut short, corrupt or past a limit. The message says how."""
