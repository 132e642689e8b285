"""The `[rationales]` section of a study file, and the items that it makes. Nothing here needs Django."""
