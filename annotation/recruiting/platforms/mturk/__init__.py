"""Mechanical Turk, which Amazon closed on 2026-09-30, and hosts that have its API.

A HIT of under 10 places cannot grow to 10, so places that would take it there go into a new one.
"""
