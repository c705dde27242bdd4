"""The GPU kernels in built files, what changed between two builds, and where time was lost.

`inventory` walks the files, and is the place to start reading. `containers` finds the code objects
in one file, and `amd` or `nvidia` reads the kernels of each. `changes` compares two inventories,
and `traces` two traced launches.
The files are a pull request's output, so every size and offset in them is checked.
"""
