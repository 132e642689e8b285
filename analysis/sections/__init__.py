"""The report's sections. Each is a function from a `Dataset` to a `Section`, and is listed in `registry.py`."""
