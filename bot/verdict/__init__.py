"""From samples to verdicts, budgets and steps. Nothing here does I/O."""
