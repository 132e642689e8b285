"""Writes answers that were collected elsewhere as an export, which `report` reads like any other."""

from annotation.importing.importer import Imported, import_batches

__all__ = ["Imported", "import_batches"]
