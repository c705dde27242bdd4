"""Measurements of benchbot itself, beside its peers."""
