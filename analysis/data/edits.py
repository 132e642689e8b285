"""Names that `exclusions` now defines."""

from analysis.data.exclusions import could_meet

__all__ = ["could_meet"]
