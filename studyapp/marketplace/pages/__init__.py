"""The pages on which a researcher plays the part of a worker."""
