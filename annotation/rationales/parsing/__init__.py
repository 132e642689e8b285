"""Parses the text of a rationale into steps."""
