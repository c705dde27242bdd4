"""One side of a comparison: its folders, its environment and its builds.

`identity` says when two builds are one, `workspace` gives each its folder, `builds` makes them, and
a `side` turns the config's commands into those of its place.
"""
