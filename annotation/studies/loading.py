"""Loads a compiled folder: as a new study, as its next version, or as a change that no participant could see."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.db import transaction
from django.db.models import F
from django.utils.text import slugify

from annotation.core import jobs, media_storage
from annotation.core.database import exclusive
from annotation.core.errors import Refusal
from annotation.core.garbage_collection import without_full_collections
from annotation.core.states import lock_study, log
from annotation.engine.compiler import Compiled, compile_files
from annotation.engine.folder import Files
from annotation.engine.spec.schema import Design
from annotation.models import Draft, DraftFile, Job, SourceFile, Study, Version
from annotation.studies import places, preregistration, publishing, sample_changes, stages, staging, wave_checks
from annotation.studies.inheriting import Inheritance
from annotation.studies.owners import is_owner
from annotation.studies.publishing import Overtaken, is_in_use
from annotation.studies.source_storage import storage_of
from annotation.studies.version_cache import design_of, require_not_archived, store_design

# Called, outside any transaction, with the design that is to become a study's next version. Each may refuse it.
BEFORE_EDIT: list[Callable[[Study, Design], None]] = []
# Called, outside any transaction, after a load that may change how a study's existing answers are judged.
AFTER_EDIT: list[Callable[[Study], object]] = []


@dataclass(frozen=True)
class Loaded:
    study: Study
    change: str  # new, replaced, version, analysis, models or none
    kept: int = 0  # Places, finished or under way, that count in the new version.
    reopened: int = 0  # Places, finished or under way, that do not.
    changes: tuple[str, ...] = ()  # To its items and questions, and what becomes of the earlier answers.
    compiled: Compiled | None = None  # The folder with the items that were generated for it, if any were.


@without_full_collections()
def load(compiled: Compiled, user: Any = None, *, keep_completions: bool = False) -> Loaded:
    """Load a folder, all or nothing. It is safe to repeat. Call it outside any transaction.

    No `user` means a command, run by whoever can write the database anyway.
    """
    staging.clear_abandoned()
    with staging.changing(slug_for(compiled)), _one_follow_up_at_a_time(compiled):
        try:
            loaded = _load(compiled, user, keep_completions)
        except Overtaken:  # Neither cause can come twice.
            loaded = _load(compiled, user, keep_completions)
    if loaded.change in ("version", "analysis") and loaded.study.assignments.exists():
        for hook in AFTER_EDIT:
            hook(loaded.study)
    return loaded


def _one_follow_up_at_a_time(compiled: Compiled) -> AbstractContextManager[None]:
    """Two studies that were loaded at once could each come to follow the other."""
    refusal = "Another follow-up is still being loaded. Try again when that has ended."
    return exclusive("follow-ups", staging.WAIT_SECONDS, refusal) if compiled.design.recruit.follows else nullcontext()


def _load(compiled: Compiled, user: Any, keep_completions: bool) -> Loaded:
    study, actor = Study.objects.filter(slug=slug_for(compiled)).first(), user.get_username() if user else ""
    if study and (study.is_rehearsal or (user and not is_owner(user, study))):
        raise Refusal(f'The slug "{study.slug}" is taken. Rename the folder, or set another slug in study.toml.')
    follows = wave_checks.earlier_study(slug_for(compiled), compiled.script, user)
    if study is None:
        return Loaded(_create(compiled, follows, user, actor), "new")
    require_not_archived(study)
    stages.require_same_looks(study, design_of(study.version), compiled.design)
    storage = storage_of(compiled.design)
    is_same, keeps_generated = storage.likeness(study.version, compiled)
    folder, author = storage.with_generated(compiled, study.version) if keeps_generated else (compiled, None)
    if is_same and (folder.needs_generation or study.version.state == Version.State.PLANNED):
        return Loaded(study, _amend(study, folder, follows, actor), compiled=folder)
    for check in BEFORE_EDIT:
        check(study, folder.design)
    return _supersede(study, folder, follows, author, actor, is_same, keep_completions)


def _create(compiled: Compiled, follows: Study | None, user: Any, actor: str) -> Study:
    slug = slug_for(compiled)
    version = publishing.stage(slug, compiled, 1)
    with transaction.atomic():
        study, created = Study.objects.get_or_create(slug=slug)
        if not created:
            raise Overtaken(slug)
        study.owners.set([user] if user else [])
        wave_checks.link(study, follows, compiled.design)
        publishing.publish(study, version, actor)
    return study


def _supersede(
    study: Study,
    compiled: Compiled,
    follows: Study | None,
    author: Version | None,
    actor: str,
    is_same: bool,
    keep_completions: bool,
) -> Loaded:
    """Replace the current version, or add the next if the study is in use."""
    earlier, in_use, has_plan = study.version, is_in_use(study), not compiled.needs_generation
    inheritance = inheritance_of(study, compiled, keep_completions) if in_use and has_plan else None
    compiled = inheritance.compiled if inheritance else compiled
    version = publishing.stage(study.slug, compiled, earlier.number + in_use, author, inheritance)
    with publishing.locked(study, version, in_use, inheritance):
        wave_checks.link(study, follows, compiled.design)
        preregistration.note_load(study, compiled, is_same)
        _note_size(study, earlier, compiled, actor)
        if in_use:
            _review_exclusions(study)
        else:
            staging.discard_current(study, version)
        publishing.publish(study, version, actor)
        if not in_use and author and has_plan:  # This mends a generation that finished, but made no items.
            stopped = Job.objects.filter(run__version=version, kind=publishing.GENERATE, state=Job.State.FAILED)
            stopped.filter(done=F("total"), total__gt=0).update(state=Job.State.DONE, error="")
    if not inheritance:
        return Loaded(study, "version" if in_use else "replaced", compiled=compiled)
    return Loaded(study, "version", inheritance.kept, inheritance.reopened, inheritance.changes, compiled)


def _note_size(study: Study, earlier: Version, compiled: Compiled, actor: str) -> None:
    before, after = places.planned_slots(earlier.pk).count(), len(compiled.plan.slots)
    if before and before != after and not compiled.needs_generation:
        sample_changes.note_change(study, f"The planned places went from {before:,} to {after:,}", actor)


def inheritance_of(study: Study, compiled: Compiled, keep_completions: bool) -> Inheritance | None:
    """Work out what the folder would take over as the study's next version. None if no version has had a plan."""
    earlier = publishing.last_planned(study)
    return Inheritance(earlier, compiled, study.version.number + 1, keep_completions) if earlier else None


def recompile(version: Version, outputs: Sequence[Any] | None = None) -> Compiled:
    return compile_files(files_of(version), outputs, is_stored=True)


def files_of(folder: Draft | Version) -> Files:
    rows: Iterable[Any] = folder.files.order_by("name")
    return Files({row.name: _content_of(row) for row in rows})


def _content_of(file: DraftFile | SourceFile) -> bytes | Callable[[], bytes]:
    digest = getattr(file, "digest", "")
    return partial(media_storage.original, file.name, digest) if digest else bytes(file.content)


def _review_exclusions(study: Study) -> None:
    """Queue the exclusion rules, in case this load is killed before `AFTER_EDIT` applies them."""
    if study.assignments.exists():
        jobs.enqueue_shared("exclude", study.pk)


def slug_for(compiled: Compiled) -> str:
    if slug := compiled.design.slug or slugify(compiled.name)[:60]:
        return slug
    raise Refusal(f'The folder\'s name, "{compiled.name}", makes no slug. Add slug = "my-study" to study.toml.')


def _amend(study: Study, compiled: Compiled, follows: Study | None, actor: str) -> str:
    """Update the current version from a folder that differs in nothing that people see. Returns what changed."""
    version = study.version
    earlier, before = version.analysis_hash, design_of(version)
    stored = {file.name: (file.pk, file.digest, bytes(file.content)) for file in version.files.all()}
    files = publishing.source_files(version, compiled)
    changed = [file for file in files if stored.get(file.name, ())[1:] != (file.digest, file.content)]
    gone = stored.keys() - {file.name for file in files}.difference(file.name for file in changed)
    with transaction.atomic():
        lock_study(study.pk)
        wave_checks.link(study, follows, compiled.design)
        preregistration.note_load(study, compiled, is_same_design=True)
        if before != compiled.design or earlier != compiled.analysis_hash:  # Rehearsal copies are found by this text.
            wanted = stages.people_wanted(version.pk)
            version.design, version.analysis_hash = store_design(compiled.design), compiled.analysis_hash
            version.save(update_fields=["design", "analysis_hash"])
            places.offer_up_to(version.pk, wanted)
        version.files.filter(pk__in=[stored[name][0] for name in gone]).delete()
        SourceFile.objects.bulk_create(changed)
        if earlier == version.analysis_hash:
            is_same = (before.models, before.source) == (compiled.design.models, compiled.design.source)
            return "none" if is_same else "models"
        launched = study.recruitments.exists()
        reason = "deviation: the analysis settings changed after launch" if launched else "analysis settings changed"
        log(version, earlier, version.analysis_hash, actor=actor, reason=reason)
        _review_exclusions(study)
    return "analysis"
