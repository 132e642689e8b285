"""Environment variables. Each is declared beside the code that reads it, and `make docs` lists them all."""

import os
from dataclasses import dataclass


@dataclass(frozen=True)
class Variable:
    name: str
    meaning: str  # What it sets, and what happens without it.

    def read(self) -> str:
        """Give its value without the spaces around it, or a blank if it is not set."""
        return os.environ.get(self.name, "").strip()
