"""A report's sections. Each is a function from a `Dataset` to a `Section`, or to None where it does not apply."""
