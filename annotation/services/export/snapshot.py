"""A study as it is at one moment, read while people go on answering."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from django.db.models import QuerySet

from annotation.design.rescoring import Readings
from annotation.models import Assignment, Exclusion, SourceFile, Study, Version
from annotation.services import slots
from annotation.services.database import reading
from annotation.services.exclusions import exclusion_reasons
from annotation.services.export.masking import Masker, masker_of
from annotation.services.frozen import design_of
from annotation.services.versions import readings_of


class Snapshot:
    """What several files need, read once. It is only good inside `snapshot_of`."""

    first_group = ""  # For a later page of a table: the value of its `grouped_by` column at which to start.

    def __init__(self, study_id: int, identifiers: bool) -> None:
        self.study = Study.objects.get(pk=study_id)
        self.identifiers = identifiers
        self.versions = {version.pk: version for version in self.study.versions.order_by("number")}
        self.designs = {pk: design_of(version) for pk, version in self.versions.items()}

    def attempts(self) -> QuerySet[Assignment]:
        """In order of arrival, from the one whose pseudonym is `first_group`."""
        everyone = self.study.assignments.order_by("pk")
        first = everyone.filter(pseudonym=self.first_group).values("pk")[:1]
        return everyone.filter(pk__gte=first) if self.first_group else everyone

    @cached_property
    def reasons(self) -> dict[int, str]:
        reasons = exclusion_reasons(self.study)
        worded = Exclusion.objects.filter(assignment__study=self.study, rule=Exclusion.BY_RESEARCHER)
        if whose := dict(worded.values_list("assignment", "assignment__participant__platform_id")):
            people = self.study.assignments.exclude(participant=None)
            masker = Masker(people.values_list("participant__platform_id", flat=True).iterator())
            reasons |= {pk: masker.mask(reasons[pk], own) for pk, own in whose.items() if pk in reasons}
        return reasons

    @cached_property
    def masker(self) -> Masker:
        """It reads every person's ids, so ask for it only when there is a text to mask."""
        return masker_of(self.study.pk)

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

    def frozen_files(self) -> dict[str, int]:
        """The id of each version's every file, by its path in the export."""
        return {
            f"{self.folder_of(version)}/{name}": pk
            for version in self.versions.values()
            for name, pk in sorted(version.files.values_list("name", "pk"))
        }

    def content_of(self, source_id: int) -> bytes:
        return bytes(SourceFile.objects.get(pk=source_id).content)


@contextmanager
def snapshot_of(study: Study, *, identifiers: bool = False) -> Iterator[Snapshot]:
    slots.expire_overdue(study)
    with reading():
        yield Snapshot(study.pk, identifiers)
