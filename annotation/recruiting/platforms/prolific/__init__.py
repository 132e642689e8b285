"""Prolific: its traits, its client, and the studies and filters that it is sent."""
