"""Compiles a study folder into its plan and pages. Nothing here needs Django."""
