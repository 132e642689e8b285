"""Study folders that are edited in the browser. A draft is saved even with errors, which only stop it from loading."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import F
from django.db.models.functions import Length
from django.utils import timezone
from django.utils.text import slugify

from annotation.authoring import archive, uploaded
from annotation.authoring.examples import Upload
from annotation.core import media_storage
from annotation.core.errors import Refusal
from annotation.engine.compiler import Compiled
from annotation.engine.folder import comparable, inner_name, write_files
from annotation.engine.media import digest_of
from annotation.engine.problems import DesignError, Problem
from annotation.engine.tables import Saved
from annotation.models import Draft, DraftFile, Study, Version
from annotation.studies import loading
from annotation.studies.loading import files_of
from annotation.studies.owners import is_owner
from annotation.studies.publishing import is_in_use
from annotation.studies.rehearsal import free_slug
from annotation.studies.source_storage import storage_of

LONGEST_NAME = 50
CONFLICT = "This draft was saved in another window since you opened it. Save again to overwrite that."


@dataclass(frozen=True)
class Message:
    problem: Problem
    is_error: bool

    @property
    def line(self) -> str:
        return found[1] if (found := re.search(r", line (\d+)$", self.problem.place)) else ""

    def is_about(self, name: str) -> bool:
        return comparable(self.problem.place.partition(",")[0]) == comparable(name)


@dataclass(frozen=True)
class Checked:
    """What `studyapp validate` says of a draft."""

    compiled: Compiled | None
    errors: tuple[Problem, ...] = ()

    @property
    def warnings(self) -> tuple[Problem, ...]:
        return self.compiled.warnings if self.compiled else ()

    @property
    def messages(self) -> list[Message]:
        return [*(Message(one, True) for one in self.errors), *(Message(one, False) for one in self.warnings)]


@dataclass(frozen=True)
class Outlook:
    """What loading a draft would do to the study that has its slug."""

    study: Study
    same_design: bool
    launched: bool
    outdated: bool  # The study's folder has changed since the draft was copied from it.
    kept: int = 0
    reopened: int = 0
    changes: tuple[str, ...] = ()


def from_table(author: Any, upload: Upload, goal: str = "", example: str = "") -> Draft:
    """Start a draft, which has no files until its columns are chosen. Raise DesignError for an unreadable table."""
    uploaded.table_of(upload)
    table = {"upload_name": upload.name, "upload": upload.content, "choices": asdict(upload.saved) | {"goal": goal}}
    return Draft.objects.create(author=author, name=free_name(Path(upload.name).stem), example=example, **table)


@transaction.atomic
def from_files(author: Any, name: str, files: Mapping[str, bytes], **fields: Any) -> Draft:
    save(draft := Draft.objects.create(author=author, name=name, **fields), files)
    return draft


def upload_of(draft: Draft) -> Upload | None:
    saved = Saved(draft.choices.get("encoding", ""), tuple(draft.choices.get("header", ())))
    return Upload(draft.upload_name, bytes(draft.upload), saved) if draft.upload_name else None


def read_again(draft: Draft, upload: Upload) -> None:
    """Keep how the draft's table was saved. Raises DesignError if it cannot be read that way."""
    uploaded.table_of(upload)
    draft.choices |= asdict(upload.saved)
    draft.save(update_fields=["choices"])


def from_zip(author: Any, upload: Upload) -> Draft:
    name, files = archive.unpack(upload.name, upload.content)
    return from_files(author, slugify(name)[:60].strip("-_") or free_name(""), files)


def from_study(author: Any, study: Study) -> Draft:
    """Get the author's draft of this study, or start one as a copy of its current folder.

    An older draft is replaced if nothing in it was edited.
    """
    if study.is_rehearsal:
        raise Refusal("A rehearsal cannot be edited. Edit its study, and rehearse again.")
    files = copy_of(study.version)
    copied = {"name": study.slug, "based_on": _digest(study.version)}
    with transaction.atomic():
        draft, created = Draft.objects.get_or_create(author=author, study=study, defaults=copied)
        if created or draft.based_on == _digest(draft) != copied["based_on"]:
            _write(draft, dict.fromkeys(names_in(draft)) | files, based_on=copied["based_on"])
    return draft


def is_outdated(draft: Draft) -> bool:
    """Tell whether its study's folder has changed since the draft was copied from it."""
    return bool(draft.study and draft.based_on != _digest(draft.study.version))


def names_in(draft: Draft) -> list[str]:
    return list(draft.files.order_by("name").values_list("name", flat=True))


def read(draft: Draft, names: Iterable[str]) -> dict[str, bytes]:
    """Read those of these files that the draft has, under its own spelling of their names."""
    wanted = {comparable(name.replace("\\", "/").removeprefix("./")) for name in names}
    rows = draft.files.filter(name__in=[name for name in names_in(draft) if comparable(name) in wanted])
    return {row.name: bytes(row.content) for row in rows.order_by("name")}


def copy_of(version: Version) -> dict[str, bytes]:
    """Read a version's folder into memory. Refuses if its images and clips are more than the browser's pages take."""
    media = version.files.exclude(digest="").values_list("name", "digest")
    if len(media) > archive.MOST_FILES or sum(media_storage.size_of(*one) for one in media) > archive.MOST_FOLDER_BYTES:
        raise Refusal(
            f"This study has over {archive.MOST_FILES:,} images and clips, or {archive.MOST_FOLDER_BYTES // 10**6} MB "
            "of them, which is the limit in the browser. Its export holds its folder. Edit that, and use studyapp load."
        )
    return dict(files_of(version))


def free_name(title: str) -> str:
    return free_slug(slugify(title)[:LONGEST_NAME].strip("-_") or "study")


@transaction.atomic
def save(draft: Draft, changes: Mapping[str, bytes | None], **fields: Any) -> None:
    """Write these files, and remove those given as None. Refuses if the draft was saved since it was read."""
    _write(draft, {inner_name(name): content for name, content in changes.items()}, **fields)
    sizes = draft.files.values_list(Length("content"), flat=True)
    archive.check_folder(draft.name, list(sizes))


def check(draft: Draft) -> Checked:
    return _check(draft.pk, draft.name, draft.saved_at)


def outlook(draft: Draft, compiled: Compiled, keep_completions: bool = False) -> Outlook | None:
    """Work out what loading would do, without writing. Return None for a new study."""
    study = Study.objects.filter(slug=loading.slug_for(compiled)).first()
    if study is None:
        return None
    if study.is_rehearsal or not is_owner(draft.author, study):
        raise Refusal(f'The name "{study.slug}" is taken. Give the draft another, or set a slug in study.toml.')
    same, _ = storage_of(compiled.design).likeness(study.version, compiled)
    found = Outlook(study, same, is_in_use(study), draft.study_id == study.pk and is_outdated(draft))
    if same or not found.launched or compiled.needs_generation:
        return found
    if not (inheritance := loading.inheritance_of(study, compiled, keep_completions)):
        return found
    return replace(found, kept=inheritance.kept, reopened=inheritance.reopened, changes=inheritance.changes)


def load(draft: Draft, compiled: Compiled, keep_completions: bool = False) -> loading.Loaded:
    """Load a draft as `studyapp load` would, and then delete it, unless it was changed meanwhile."""
    unchanged = Draft.objects.filter(pk=draft.pk, revision=draft.revision)
    if not unchanged.exists():
        raise Refusal("This draft was changed in another window. Check it again.")
    loaded = loading.load(compiled, draft.author, keep_completions=keep_completions)
    unchanged.delete()
    return loaded


def _write(draft: Draft, changes: Mapping[str, bytes | None], **fields: Any) -> None:
    unchanged = Draft.objects.filter(pk=draft.pk, revision=draft.revision)
    if not unchanged.update(revision=F("revision") + 1, saved_at=timezone.now(), **fields):
        raise Refusal(CONFLICT)
    replaced = set(map(comparable, changes))
    old = [pk for pk, name in draft.files.values_list("pk", "name") if comparable(name) in replaced]
    DraftFile.objects.filter(pk__in=old).delete()
    for name, content in changes.items():
        if content is not None:
            DraftFile.objects.create(draft=draft, name=name, content=content)
    draft.refresh_from_db(fields=["revision", "saved_at", *fields])


@lru_cache(maxsize=1)
def _check(draft_id: int, name: str, saved_at: datetime) -> Checked:
    """Validate a draft as it was saved. The result is cached, because each page of a preview needs it."""
    with TemporaryDirectory(dir=settings.DATA_DIR) as scratch:
        folder = Path(scratch).resolve() / name
        try:
            write_files(folder, files_of(Draft(pk=draft_id)))
            return Checked(uploaded.compiled_from(folder))
        except DesignError as error:
            problems = (replace(p, what=p.what.replace(str(folder), "the folder")) for p in error.problems)
            return Checked(None, tuple(problems))


def _digest(folder: Draft | Version) -> str:
    """A version's images and clips are not read, since their own digests are stored."""
    rows: Iterable[Any] = folder.files.order_by("name").iterator()
    each = [(row.name, bytes.fromhex(getattr(row, "digest", "") or digest_of(row.content))) for row in rows]
    return hashlib.sha256(repr(each).encode()).hexdigest()
