"""Keeps exclusions up to date with what happens in the features below."""
