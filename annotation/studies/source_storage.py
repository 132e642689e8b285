"""The database's half of a source of items. `engine.planning.sources` has the half that reads a folder."""

from annotation.engine.compiler import Compiled
from annotation.engine.spec.schema import Design
from annotation.models import Version


class SourceStorage:
    """Keeps what was generated for a version. This base keeps nothing, as suits items that are a table's rows."""

    def likeness(self, earlier: Version, compiled: Compiled) -> tuple[bool, bool]:
        """Say whether the folder is the same study as this version, and whether what was generated for it holds."""
        return earlier.design_hash == compiled.design_hash, False

    def with_generated(self, compiled: Compiled, earlier: Version) -> tuple[Compiled, Version | None]:
        """Compile the folder with what was generated for `earlier`. Also returns that version, if that is kept."""
        return compiled, None

    def store(self, version: Version, compiled: Compiled, author: Version | None) -> None:
        """Add its own rows to a staged version: those of `author`, or else any that the folder brings."""

    def copy(self, source: Version, target: Version) -> None:
        """Give a staged rehearsal copy the rows of its original."""

    def delete(self, version: Version) -> None:
        """Delete its rows of a staged version, in short transactions."""

    def related_studies(self, version_id: int) -> list[int]:
        """List the ids of other studies whose participants this version turns away."""
        return []


STORAGES: dict[str, SourceStorage] = {}  # By the name of the source's section.


def storage_of(design: Design) -> SourceStorage:
    return STORAGES.get(design.source_section, SourceStorage())
