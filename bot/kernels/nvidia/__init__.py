"""NVIDIA's binaries: fat binaries, the cubins in them, and the chips they are for."""
