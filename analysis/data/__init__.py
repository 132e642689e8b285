"""Reads an export, and works out who is in the analysis and what each answer is about."""
