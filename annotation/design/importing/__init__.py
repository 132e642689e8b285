"""Reads a table of answers, such as MTurk's batch results, through a mapping of its columns."""
