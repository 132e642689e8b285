"""Mechanical Turk, which Amazon closed on 2026-09-30, and hosts that have its API."""
