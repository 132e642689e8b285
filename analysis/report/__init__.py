"""Turns an export's sections into files: HTML, JSON, tables and figures."""
