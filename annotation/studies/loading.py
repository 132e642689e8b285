"""Freezes a compiled folder as a study, or as its next version.

Each change is worked out and staged while people go on answering, and then published under the study's lock.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

from django.db import transaction
from django.db.models import F
from django.utils.text import slugify

from annotation.core import jobs
from annotation.core.errors import Refusal
from annotation.core.garbage_collection import without_full_collections
from annotation.core.states import lock_study, log
from annotation.engine.compiler import Compiled, compile_files
from annotation.engine.planning import items as design_items
from annotation.engine.planning.plan import Plan
from annotation.models import Item, Job, Slot, SourceFile, Study, Version
from annotation.rationales.design.pools import EmptyPool, Output
from annotation.rationales.loop.generations import store_supplied
from annotation.rationales.loop.originals import copy_originals, fit_within, outputs_of
from annotation.results import exclusions
from annotation.studies import places, preregistration, staging
from annotation.studies.inheriting import Inheritance
from annotation.studies.owners import is_owner
from annotation.studies.version_cache import design_of, store_design


class Overtaken(Refusal):
    """The study came into use, or its slug was taken, while a change to it was being staged."""

    def __init__(self, slug: str) -> None:
        super().__init__(f"{slug} was launched or taken while this was being prepared, so nothing was changed.")


@dataclass(frozen=True)
class Loaded:
    study: Study
    change: str  # new, replaced, version, analysis, models or none
    kept: int = 0  # Places, finished or under way, that count in the new version.
    reopened: int = 0  # Places, finished or under way, that do not.
    changes: tuple[str, ...] = ()  # To its items and questions, and what becomes of the earlier answers.
    compiled: Compiled | None = None  # The folder with the rationales that were generated for it, if any were.


@without_full_collections()
def load(compiled: Compiled, user: Any = None, *, keep_completions: bool = False) -> Loaded:
    """All or nothing, and safe to repeat. Call it outside any transaction.

    No `user` means a command, run by whoever can write the database anyway.
    """
    staging.clear_abandoned()
    with staging.changing(slug_for(compiled)):
        try:
            loaded = _load(compiled, user, keep_completions)
        except Overtaken:  # Neither cause can come twice.
            loaded = _load(compiled, user, keep_completions)
    if loaded.change in ("version", "analysis") and loaded.study.assignments.exists():
        exclusions.refresh(loaded.study)  # New rules or keys can change who is usable.
    return loaded


def _load(compiled: Compiled, user: Any, keep_completions: bool) -> Loaded:
    study, actor = Study.objects.filter(slug=slug_for(compiled)).first(), user.get_username() if user else ""
    if study is None:
        return Loaded(_create(compiled, user, actor), "new")
    if study.is_rehearsal or (user and not is_owner(user, study)):
        raise Refusal(f'The slug "{study.slug}" is taken. Rename the folder, or set another slug in study.toml.')
    is_same, keeps_rationales = likeness(study.version, compiled)
    folder, author = _with_generated(compiled, study.version) if keeps_rationales else (compiled, None)
    if is_same and (folder.needs_generation or study.version.state == Version.State.PLANNED):
        return Loaded(study, _amend(study, folder, actor), compiled=folder)
    return _follow(study, folder, author, actor, is_same, keep_completions)


def _create(compiled: Compiled, user: Any, actor: str) -> Study:
    slug = slug_for(compiled)
    version = _stage(slug, compiled, 1)
    with transaction.atomic():
        study, created = Study.objects.get_or_create(slug=slug)
        if not created:
            raise Overtaken(slug)
        study.owners.set([user] if user else [])
        _publish(study, version, actor)
    return study


def likeness(earlier: Version, compiled: Compiled) -> tuple[bool, bool]:
    """Whether the folder is the same study as this version, and whether its generated rationales still hold.

    The version's own files are compiled again, so that both are hashed by the same rules.
    """
    if not (compiled.material and earlier.recipe_hash):
        return earlier.design_hash == compiled.design_hash, False
    if not fit_within(earlier, compiled.material.settings):
        return False, False
    hashes = (earlier.design_hash, earlier.recipe_hash)
    if hashes[0] != compiled.design_hash and (stored := recompile(earlier)).material:
        hashes = (stored.design_hash, stored.material.recipe_hash)
    return hashes[0] == compiled.design_hash, bool(earlier.generated_by) and hashes[1] == compiled.material.recipe_hash


def _follow(
    study: Study, compiled: Compiled, author: Version | None, actor: str, is_same: bool, keep_completions: bool
) -> Loaded:
    """Replace the current version, or add the next if the study is in use."""
    earlier, in_use = study.version, is_in_use(study)
    inheritance = (
        inheritance_of(study, compiled, keep_completions) if in_use and not compiled.needs_generation else None
    )
    version = _stage(study.slug, compiled, earlier.number + in_use, author, inheritance)
    with _publishing(study, version, in_use, inheritance):
        preregistration.note_load(study, compiled, is_same)
        if in_use:
            _review_exclusions(study)
        else:
            staging.discard_current(study, version)
        _publish(study, version, actor)
        if (
            not in_use and author and not compiled.needs_generation
        ):  # The empty pool that stopped a finished generation is mended.
            stopped = Job.objects.filter(run__version=version, kind="generate", state=Job.State.FAILED)
            stopped.filter(done=F("total"), total__gt=0).update(state=Job.State.DONE, error="")
    if not inheritance:
        return Loaded(study, "version" if in_use else "replaced", compiled=compiled)
    return Loaded(study, "version", inheritance.kept, inheritance.reopened, inheritance.changes, compiled)


def inheritance_of(study: Study, compiled: Compiled, keep_completions: bool) -> Inheritance | None:
    """What the folder would take over as the study's next version. None if no version has had a plan."""
    earlier = _last_planned(study)
    return Inheritance(earlier, compiled, study.version.number + 1, keep_completions) if earlier else None


def is_in_use(study: Study) -> bool:
    return study.recruitments.exists() or study.assignments.exists()


def recompile(version: Version, outputs: Sequence[Output] | None = None) -> Compiled:
    return compile_files(files_of(version), outputs, is_stored=True)


def files_of(version: Version) -> dict[str, bytes]:
    return {file.name: bytes(file.content) for file in version.files.all()}


def start_again(study: Study, model: str, actor: str) -> None:
    """Leave the study with a version that has no rationales, for `model` to write. Hold `staging.changing`."""
    earlier, in_use = study.version, _waits_while_in_use(study)
    if earlier.state == Version.State.LOADED and not earlier.generations.exists():
        earlier.generated_by = model
        earlier.save(update_fields=["generated_by"])
        return
    version = _stage(study.slug, replace(recompile(earlier), needs_generation=True), earlier.number, generated_by=model)
    with _publishing(study, version, in_use):
        staging.discard_current(study, version)
        _publish(study, version, actor)


@without_full_collections()
def give_plan(study: Study, compiled: Compiled) -> None:
    """Replace the current version by one with the items and slots that its rationales make. Hold `staging.changing`."""
    waiting, in_use = study.version, _waits_while_in_use(study)
    earlier = _last_planned(study, before=waiting.number)
    inheritance = Inheritance(earlier, compiled, waiting.number, keep_completions=False) if earlier else None
    same = {name: getattr(waiting, name) for name in ("design", "texts", "design_hash", "analysis_hash", "loaded_at")}
    folder = replace(compiled, files=files_of(waiting))
    version = _stage(study.slug, folder, waiting.number, waiting, inheritance, **same)
    with _publishing(study, version, in_use, inheritance):
        staging.discard_current(study, version)
        staging.publish(version, study)
        log(version, waiting.state, version.state, reason=f"rationales by {version.generated_by}")


def _waits_while_in_use(study: Study) -> bool:
    """Only a version that has no plan yet may be replaced in a study that is in use, since nobody can have begun it."""
    return study.version.state == Version.State.LOADED and is_in_use(study)


def _last_planned(study: Study, before: int | None = None) -> Version | None:
    planned = study.versions.filter(state=Version.State.PLANNED).order_by("number")
    return (planned.filter(number__lt=before) if before else planned).last()


def _with_generated(compiled: Compiled, earlier: Version) -> tuple[Compiled, Version | None]:
    """The folder with the rationales that a model wrote for `earlier`, and that version if they are kept."""
    with suppress(EmptyPool):
        return compile_files(compiled.files, outputs_of(earlier)), earlier
    return compiled, earlier if compiled.needs_generation else None


@contextmanager
def _publishing(study: Study, version: Version, in_use: bool, inheritance: Inheritance | None = None) -> Iterator[None]:
    """The transaction in which to publish a staged version. `in_use` is what that version took the study to be."""
    with transaction.atomic():
        lock_study(study.pk)
        if not in_use:  # A model that has just begun on this version must store no first answer to it.
            for job in study.jobs.filter(state=Job.State.RUNNING, run__isnull=False).exclude(kind="generate"):
                jobs.cancel(job)
            if is_in_use(study):
                raise Overtaken(study.slug)
        if inheritance:  # Before the study's row changes: on PostgreSQL, an answer that it waits for may wait for that.
            inheritance.hand_over(version)
        yield
        if inheritance:
            places.settle(version.pk)


def _publish(study: Study, version: Version, actor: str) -> None:
    study.title = design_of(version).title
    staging.publish(version, study)
    log(version, "", version.state, actor=actor, reason=f"version {version.number}, design {version.design_hash}")


def _review_exclusions(study: Study) -> None:
    """`load` does it at once. The job is for a load that is killed before that."""
    if study.assignments.exists():
        exclusions.ask_for(study.pk)


def slug_for(compiled: Compiled) -> str:
    if slug := compiled.design.slug or slugify(compiled.name)[:60]:
        return slug
    raise Refusal(f'The folder\'s name, "{compiled.name}", makes no slug. Add slug = "my-study" to study.toml.')


def _stage(
    slug: str,
    compiled: Compiled,
    number: int,
    author: Version | None = None,
    inheritance: Inheritance | None = None,
    **fields: Any,
) -> Version:
    """`author` is a version whose generated rationales this one takes over. `fields` override the folder's."""
    items, material = list(compiled.items.values()), compiled.material
    version = Version(
        staged_for=slug,
        number=number,
        design=store_design(compiled.design),
        texts=compiled.script.texts,
        design_hash=compiled.design_hash,
        analysis_hash=compiled.analysis_hash,
        columns=list(dict.fromkeys(column for item in items for column in item.columns)),
        state=Version.State.LOADED if compiled.needs_generation else Version.State.PLANNED,
        examples_hash=material.examples_hash if material else "",
        recipe_hash=author.recipe_hash if author else material.recipe_hash if material else "",
        generated_by=author.generated_by if author else "",
        is_minor_edit=bool(inheritance and inheritance.is_minor_edit),
    )
    vars(version).update(fields)
    version.save()
    if material and compiled.needs_generation:
        items = [design_items.Item(one.id, one.as_row()) for one in material.examples]
    slots = _slots(
        version, Plan((), ()) if compiled.needs_generation else inheritance.plan if inheritance else compiled.plan
    )
    staging.store(
        _source_files(version, compiled.files),
        (Item(version=version, key=item.key, columns=item.columns, source=item.source) for item in items),
        map(inheritance.with_heir, slots) if inheritance else slots,
    )
    if author:
        copy_originals(author, version)
    elif material and not compiled.needs_generation:
        store_supplied(version, material)
    if inheritance:
        inheritance.catch_up(version)
    return version


def _slots(version: Version, plan: Plan) -> Iterator[Slot]:
    for rank, s in enumerate(plan.slots, 1):
        yield Slot(
            version=version, rank=rank, cell=s.cell.name, arm=s.cell.arm, replicate=s.replicate, screens=s.screens
        )


def _source_files(version: Version, files: Mapping[str, bytes]) -> list[SourceFile]:
    return [SourceFile(version=version, name=name, content=content) for name, content in files.items()]


def _amend(study: Study, compiled: Compiled, actor: str) -> str:
    """Take in a folder that participants could not tell from the frozen one."""
    version = study.version
    earlier, before = version.analysis_hash, design_of(version)
    kept = {name for name, content in files_of(version).items() if compiled.files.get(name) == content}
    changed = {name: content for name, content in compiled.files.items() if name not in kept}
    with transaction.atomic():
        lock_study(study.pk)
        preregistration.note_load(study, compiled, is_same_design=True)
        version.design, version.analysis_hash = store_design(compiled.design), compiled.analysis_hash
        version.save(update_fields=["design", "analysis_hash"])
        version.files.exclude(name__in=kept).delete()
        SourceFile.objects.bulk_create(_source_files(version, changed))
        if earlier == version.analysis_hash:
            is_same = (before.models, before.rationales) == (compiled.design.models, compiled.design.rationales)
            return "none" if is_same else "models"
        launched = study.recruitments.exists()
        reason = "deviation: the analysis settings changed after launch" if launched else "analysis settings changed"
        log(version, earlier, version.analysis_hash, actor=actor, reason=reason)
        _review_exclusions(study)
    return "analysis"
