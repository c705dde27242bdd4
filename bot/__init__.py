"""benchbot's implementation. Every name under `bot` is private and may change in any release."""

__version__ = "2.0.0"
