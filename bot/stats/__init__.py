"""From samples to verdicts. docs/method.md gives the reasoning."""
