"""Where a side's commands run: here, in a container, or through a Slurm allocation.

A `place` is the runner's end of a pipe, and the `agent` its other end. `commands` and `files` hold
what the agent is asked to do. A `shell` adds the deadline, the GPU and the logs.
"""
