"""Finds the mistakes in a study file, and the flaws in its design."""
