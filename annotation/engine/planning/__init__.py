"""Makes a study's items, cells and slots from its design and seed."""
