"""Reads MTurk's batch results through a mapping of their columns."""
