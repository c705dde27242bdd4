"""`benchbot init`: finding a project's benchmarks, and writing its first config and workflows."""
