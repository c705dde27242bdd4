"""Traces of a GPU and samples of a host: reading them, and finding where head lost its time."""
