"""Noise to try the verdicts on, the rules of other tools, and the scoring."""
