"""NVIDIA's GPUs, through the driver's management library."""
