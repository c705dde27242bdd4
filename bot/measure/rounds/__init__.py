"""Launching a benchmark's sides in turns until its rows are decided.

These modules see sides and limits. They know neither the job nor the config as a whole.
"""
