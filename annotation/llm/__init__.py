"""Language models: what is asked, the backends that answer, and reading what they say. Nothing here needs Django."""
