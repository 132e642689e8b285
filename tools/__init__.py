"""Writes the files that are generated from the code. `make docs` runs it."""
