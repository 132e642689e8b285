"""A study as it is at one moment, read while people go on answering."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from django.db.models import QuerySet

from annotation.core import media_storage
from annotation.core.database import reading
from annotation.models import Assignment, Exclusion, SourceFile, Study, Version
from annotation.participation import slots
from annotation.results.exclusions import exclusion_reasons
from annotation.results.masking import Masker, masker_of, without_listed_ids
from annotation.studies.edits.rescoring import Readings
from annotation.studies.version_cache import design_of
from annotation.studies.versions import readings_of


class Snapshot:
    """What several files need, read once. It is only good inside `snapshot_of`."""

    first_group = ""  # For a later page of a table: the value of its `grouped_by` column at which to start.

    def __init__(self, study_id: int, identifiers: bool, for_viewer: bool) -> None:
        self.study = Study.objects.get(pk=study_id)
        self.identifiers, self.for_viewer = identifiers, for_viewer
        self.versions = {version.pk: version for version in self.study.versions.order_by("number")}
        self.designs = {pk: design_of(version) for pk, version in self.versions.items()}

    def attempts(self) -> QuerySet[Assignment]:
        """Select the attempts in order of arrival, from the one whose pseudonym is `first_group`."""
        everyone = self.study.assignments.order_by("pk")
        first = everyone.filter(pseudonym=self.first_group).values("pk")[:1]
        return everyone.filter(pk__gte=first) if self.first_group else everyone

    @cached_property
    def reasons(self) -> dict[int, str]:
        """A researcher's own words can name or quote a person, so they are masked, and a viewer gets none."""
        reasons = exclusion_reasons(self.study)
        decided = Exclusion.objects.filter(assignment__study=self.study, rule=Exclusion.BY_RESEARCHER)
        for pk, words, own_id in decided.values_list("assignment", "reason", "assignment__participant__platform_id"):
            if words and reasons.get(pk, "").endswith(f": {words}"):
                shown = "" if self.for_viewer else f": {self.masker.typed(words, own_id)}"
                reasons[pk] = reasons[pk].removesuffix(f": {words}") + shown
        return reasons

    @cached_property
    def masker(self) -> Masker:
        """It reads every person's ids, so ask for it only when there is a text to mask."""
        return masker_of(self.study.pk, keeps_contacts=self.identifiers)

    @cached_property
    def readings(self) -> Readings:
        return readings_of(self.study.pk)

    @cached_property
    def item_columns(self) -> list[str]:
        return list(dict.fromkeys(column for version in self.versions.values() for column in version.columns))

    @cached_property
    def key_names(self) -> list[str]:
        questions = (question for design in self.designs.values() for question in design.question)
        return list(dict.fromkeys(name for question in questions for name in question.keys))

    def folder_of(self, version: Version) -> str:
        return "study" if version.pk == self.study.current_id else f"versions/{version.number}"

    def frozen_files(self, with_media: bool) -> dict[str, int]:
        """Give the id of every file of each version, by its path in the export."""
        return {
            f"{self.folder_of(version)}/{name}": pk
            for version in self.versions.values()
            for name, pk, digest in sorted(version.files.values_list("name", "pk", "digest"))
            if with_media or not digest
        }

    def content_of(self, source_id: int) -> bytes:
        source = SourceFile.objects.get(pk=source_id)
        if source.digest:
            return media_storage.original(source.name, source.digest)
        content = bytes(source.content)
        return content if self.identifiers else without_listed_ids(content, self.designs[source.version_id])


@contextmanager
def snapshot_of(study: Study, *, identifiers: bool = False, for_viewer: bool = False) -> Iterator[Snapshot]:
    slots.expire_overdue(study)
    with reading():
        yield Snapshot(study.pk, identifiers, for_viewer)
