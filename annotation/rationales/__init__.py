"""Rationales: their data, formats, prompts and checks. Nothing here needs Django."""
