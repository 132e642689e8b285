"""Starts a new study from the files of another."""

from typing import Any

from django.db import transaction

from annotation.authoring import drafts
from annotation.authoring.builder import document
from annotation.core.errors import Refusal
from annotation.core.states import lock_study
from annotation.engine.folder import comparable
from annotation.engine.spec.studyfile import NAME
from annotation.engine.tables.decoding import decode
from annotation.models import Draft, Study
from annotation.studies.loading import files_of
from annotation.studies.rehearsal import free_slug

LONGEST_STEM = 50


def suggest_name(author: Any, study: Study) -> str:
    return free_slug(f"{study.slug[:LONGEST_STEM]}-copy", set(author.drafts.values_list("name", flat=True)))


def copy_as_draft(author: Any, study: Study, name: str, title: str) -> Draft:
    """Make a draft of the study's current files, which becomes a study of its own. A repeat finds the same draft."""
    files = drafts.copy_of(study.version)
    study_file = next(path for path in files if comparable(path) == NAME)
    text = decode(study_file, files[study_file])
    settings = document.read(text) | {"title": title}
    settings.pop("slug", None)  # With it, loading the copy would edit the original.
    files[study_file] = document.write(text, settings).encode()
    with transaction.atomic():
        lock_study(study.pk)
        namesake = Draft.objects.filter(author=author, name=name).first()
        if Study.objects.filter(slug=name).exists() or (namesake and dict(files_of(namesake)) != files):
            raise Refusal(f'A study or one of your drafts is called "{name}" already. Choose another name.')
        return namesake or drafts.from_files(author, name, files)
