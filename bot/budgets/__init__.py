"""Holding values to absolute limits, and fitting the limits to values."""
