"""benchbot's implementation. Every name under `bot` is private and may change in any release."""

__version__ = "1.0.0"
