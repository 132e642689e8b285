"""Works on an export's columns, and knows nothing of the database. What is listed here is the public Python API."""

from analysis.exclusions import speeder_cutoff

__all__ = ["speeder_cutoff"]
