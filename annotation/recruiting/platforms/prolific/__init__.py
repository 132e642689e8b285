"""Prolific: its traits, its client, and the studies and filters that it is sent.

Its demographics include the answers to a study's first 15 prescreeners. It allows two selections of them, and we use
one.
"""
