"""Checkouts, builds, launches and rounds."""
