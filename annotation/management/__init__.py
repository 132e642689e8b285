"""The commands: each parses its options and calls a feature."""
