"""Generates rationales, stores critiques of them, and has them revised and judged."""
