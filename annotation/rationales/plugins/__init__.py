"""What the rationale loop adds to the engine. Every module here is imported at start, and none needs Django."""
