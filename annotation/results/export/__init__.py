"""A study's data as files, from which every number can be worked out again without the database."""

from annotation.results.export.exporting import export_study

__all__ = ["export_study"]
