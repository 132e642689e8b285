"""The pages on which a researcher plays the part of a worker."""

from studyapp.marketplace.pages.routes import answer
from studyapp.marketplace.pages.visits import Site

__all__ = ["Site", "answer"]
