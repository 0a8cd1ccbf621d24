"""Cells run in a copy of what was frozen, so that no other file of the project can reach them.

`tree` makes the copy, `folders` gives each running cell a working folder of its own, and `hook` runs inside a
cell's Python to notice what it opens elsewhere. `site` is what a stage sees of all this.
"""
