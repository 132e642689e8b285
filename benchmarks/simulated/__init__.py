"""Simulated studies with a known truth, for the coverage benchmark."""
