"""The stand-in for Prolific."""
