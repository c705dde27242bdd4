"""The parts of `benchmarks.history`."""
