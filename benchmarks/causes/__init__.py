"""Projects with a planted slowdown on the host, for `python -m benchmarks why`."""
