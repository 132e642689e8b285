"""Keeps a study's original rationales with its versions and rehearsal copies."""

from contextlib import suppress

from annotation.core import batches
from annotation.engine.compiler import Compiled, compile_files
from annotation.engine.planning.sources import NoItems
from annotation.models import Version
from annotation.rationales.design.material import material_in
from annotation.rationales.loop.generations import settings_of, store_supplied
from annotation.rationales.loop.originals import copy_originals, fit_within, outputs_of
from annotation.studies.loading import recompile
from annotation.studies.source_storage import STORAGES, SourceStorage


class RationaleStorage(SourceStorage):
    def likeness(self, earlier: Version, compiled: Compiled) -> tuple[bool, bool]:
        """The version's own files are compiled again, because release 0.1.0 hashed the limits on replies too."""
        if not earlier.recipe_hash:
            return super().likeness(earlier, compiled)
        material, design_hash, recipe_hash = material_in(compiled), earlier.design_hash, earlier.recipe_hash
        if not fit_within(earlier, material.settings):
            return False, False
        if design_hash != compiled.design_hash:
            stored = recompile(earlier)
            design_hash, recipe_hash = stored.design_hash, material_in(stored).recipe_hash
        return design_hash == compiled.design_hash, bool(earlier.generated_by) and recipe_hash == material.recipe_hash

    def with_generated(self, compiled: Compiled, earlier: Version) -> tuple[Compiled, Version | None]:
        with suppress(NoItems):
            return compile_files(compiled.files, outputs_of(earlier)), earlier
        return compiled, earlier if compiled.needs_generation else None

    def store(self, version: Version, compiled: Compiled, author: Version | None) -> None:
        material = material_in(compiled)
        version.examples_hash, version.recipe_hash = material.examples_hash, (author or material).recipe_hash
        if author:
            version.generated_by = author.generated_by
            copy_originals(author, version)
        elif not compiled.needs_generation:
            store_supplied(version, material)
        version.save(update_fields=["examples_hash", "recipe_hash", "generated_by"])

    def copy(self, source: Version, target: Version) -> None:
        copy_originals(source, target)

    def delete(self, version: Version) -> None:
        batches.delete(version.generations.all(), "text")

    def related_studies(self, version_id: int) -> list[int]:
        """If it wants new people, these are the other real studies of the same examples."""
        if not settings_of(version_id).new_people:
            return []
        version = Version.objects.filter(pk=version_id)
        same = Version.objects.filter(examples_hash__in=version.values("examples_hash"), study__rehearsal_of=None)
        return list(same.exclude(study__in=version.values("study")).values_list("study", flat=True).distinct())


STORAGES["rationales"] = RationaleStorage()
