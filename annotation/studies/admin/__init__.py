"""The admin pages that every study has, and the bases of those that other features add."""
