"""Writes answers that were collected elsewhere as an export, which `report` reads like any other."""
