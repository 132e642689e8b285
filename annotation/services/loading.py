"""Freezes a compiled folder as a study, or as its next version."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from django.db import transaction
from django.db.models import F
from django.utils.text import slugify

from annotation.design import Compiled
from annotation.design import items as design_items
from annotation.design.compiler import compile_files
from annotation.design.plan import Plan
from annotation.design.pools import EmptyPool, Output
from annotation.models import Item, Job, Slot, SourceFile, Study, Version
from annotation.services import exclusions, plans
from annotation.services.errors import Refusal
from annotation.services.frozen import design_of, store_design
from annotation.services.generations import store_supplied
from annotation.services.inheriting import Inheritance
from annotation.services.originals import copy_originals, fit_within, outputs_of
from annotation.services.owners import is_owner
from annotation.services.states import lock_study, log, move

BATCH = 2_000


@dataclass(frozen=True)
class Loaded:
    study: Study
    change: str  # new, replaced, version, analysis, models or none
    kept: int = 0  # Places, finished or under way, that count in the new version.
    reopened: int = 0  # Places, finished or under way, that do not.
    changes: tuple[str, ...] = ()  # To its items and questions, and what becomes of the earlier answers.
    compiled: Compiled | None = None  # The folder with the rationales that were generated for it, if any were.


@transaction.atomic
def load(compiled: Compiled, user: Any = None, *, keep_completions: bool = False) -> Loaded:
    """All or nothing, and safe to repeat. No `user` means a command, run by whoever can write the database anyway."""
    study, created = Study.objects.get_or_create(slug=slug_for(compiled), defaults={"title": compiled.design.title})
    study, actor = lock_study(study.pk), user.get_username() if user else ""
    if created:
        study.owners.set([user] if user else [])
        _freeze(study, compiled, compiled.plan, 1, actor)
        return Loaded(study, "new")
    if study.is_rehearsal or (user and not is_owner(user, study)):
        raise Refusal(f'The slug "{study.slug}" is taken. Rename the folder, or set another slug in study.toml.')
    is_same, keeps_rationales = likeness(study.version, compiled)
    plans.note_load(study, compiled, is_same)
    compiled, author = _with_generated(compiled, study.version) if keeps_rationales else (compiled, None)
    if is_same and (compiled.waits or study.version.state == Version.State.PLANNED):
        loaded = Loaded(study, _amend(study.version, compiled, actor))
    else:
        loaded = _follow(study, compiled, author, actor, keep_completions)
    if loaded.change in ("version", "analysis") and study.assignments.exists():
        exclusions.refresh(study)  # New rules or keys can change who is usable.
    return replace(loaded, compiled=compiled)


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


def _follow(study: Study, compiled: Compiled, author: Version | None, actor: str, keep_completions: bool) -> Loaded:
    earlier = study.version
    if not is_in_use(study):
        _replace(study, earlier, compiled, actor, author)
        return Loaded(study, "replaced")
    if compiled.waits:
        _freeze(study, compiled, compiled.plan, earlier.number + 1, actor, author)
        return Loaded(study, "version")
    inheritance = inheritance_of(study, compiled, keep_completions)
    plan = inheritance.plan if inheritance else compiled.plan
    version = _freeze(study, compiled, plan, earlier.number + 1, actor, author)
    if not inheritance:
        return Loaded(study, "version")
    version.is_minor_edit = keep_completions
    version.save(update_fields=["is_minor_edit"])
    inheritance.hand_over(version)
    return Loaded(study, "version", inheritance.kept, inheritance.reopened, inheritance.changes)


def inheritance_of(study: Study, compiled: Compiled, keep_completions: bool) -> Inheritance | None:
    """What the folder would take over as the study's next version. None if no version has had a plan."""
    earlier = _last_planned(study)
    return Inheritance(earlier, compiled, study.version.number + 1, keep_completions) if earlier else None


def is_in_use(study: Study) -> bool:
    return study.recruitments.exists() or study.assignments.exists()


def recompile(version: Version, outputs: Sequence[Output] | None = None) -> Compiled:
    return compile_files({file.name: bytes(file.content) for file in version.files.all()}, outputs, is_stored=True)


def start_again(version: Version, model: str, actor: str) -> Version:
    """A version with no rationales, for `model` to write. Call it under the study's lock.

    A planned one is replaced, and not emptied, because running processes remember its items.
    """
    if version.state == Version.State.PLANNED:
        version = _replace(version.study, version, replace(recompile(version), waits=True), actor)
    version.generations.all().delete()
    version.generated_by = model
    version.save(update_fields=["generated_by"])
    return version


def give_plan(version: Version, compiled: Compiled) -> None:
    """Give a version that nobody has begun the items and slots that its rationales make. Lock the study first."""
    earlier = _last_planned(version.study, before=version.number)
    inheritance = Inheritance(earlier, compiled, version.number, keep_completions=False) if earlier else None
    version.slots.all().delete()
    version.items.all().delete()
    _store_plan(version, compiled.items.values(), inheritance.plan if inheritance else compiled.plan)
    if inheritance:
        inheritance.hand_over(version)
    move(version, Version.State.values, Version.State.PLANNED, reason=f"rationales by {version.generated_by}")


def _last_planned(study: Study, before: int | None = None) -> Version | None:
    planned = study.versions.filter(state=Version.State.PLANNED).order_by("number")
    return (planned.filter(number__lt=before) if before else planned).last()


def _with_generated(compiled: Compiled, earlier: Version) -> tuple[Compiled, Version | None]:
    """The folder with the rationales that a model wrote for `earlier`, and that version if they are kept."""
    with suppress(EmptyPool):
        return compile_files(compiled.files, outputs_of(earlier)), earlier
    return compiled, earlier if compiled.waits else None


def _replace(study: Study, earlier: Version, compiled: Compiled, actor: str, author: Version | None = None) -> Version:
    Version.objects.filter(pk=earlier.pk).update(number=0)  # It frees its number, and stays until it is copied from.
    version = _freeze(study, compiled, compiled.plan, earlier.number, actor, author)
    earlier.runs.update(version=version)  # They are the record of what was spent.
    if author and not compiled.waits:  # The empty pool that stopped a finished generation is mended.
        stopped = Job.objects.filter(run__version=version, kind="generate", state=Job.State.FAILED)
        stopped.filter(done=F("total"), total__gt=0).update(state=Job.State.DONE, error="")
    earlier.delete()
    return version


def slug_for(compiled: Compiled) -> str:
    if slug := compiled.design.slug or slugify(compiled.name)[:60]:
        return slug
    raise Refusal(f'The folder\'s name, "{compiled.name}", makes no slug. Add slug = "my-study" to study.toml.')


def _freeze(
    study: Study, compiled: Compiled, plan: Plan, number: int, actor: str, author: Version | None = None
) -> Version:
    """`author` is a version whose generated rationales this one takes over."""
    items, material = compiled.items.values(), compiled.material
    version = Version.objects.create(
        study=study,
        number=number,
        design=store_design(compiled.design),
        texts=compiled.script.texts,
        design_hash=compiled.design_hash,
        analysis_hash=compiled.analysis_hash,
        columns=list(dict.fromkeys(column for item in items for column in item.columns)),
        state=Version.State.LOADED if compiled.waits else Version.State.PLANNED,
        examples_hash=material.examples_hash if material else "",
        recipe_hash=author.recipe_hash if author else material.recipe_hash if material else "",
        generated_by=author.generated_by if author else "",
    )
    _store_files(version, compiled)
    if material and compiled.waits:
        _store_plan(version, [design_items.Item(one.id, one.as_row()) for one in material.examples], None)
    else:
        _store_plan(version, items, plan)
    if author:
        copy_originals(author, version)
    elif material and not compiled.waits:
        store_supplied(version, material)
    study.current, study.title = version, compiled.design.title
    study.save(update_fields=["current", "title"])
    log(version, "", version.state, actor=actor, reason=f"version {number}, design {version.design_hash}")
    return version


def _store_plan(version: Version, items: Iterable[design_items.Item], plan: Plan | None) -> None:
    Item.objects.bulk_create(
        (Item(version=version, key=item.key, columns=item.columns, source=item.source) for item in items), BATCH
    )
    slots = (
        Slot(version=version, rank=rank, cell=s.cell.name, arm=s.cell.arm, replicate=s.replicate, screens=s.screens)
        for rank, s in enumerate(plan.slots if plan else (), 1)
    )
    Slot.objects.bulk_create(slots, BATCH)


def _amend(version: Version, compiled: Compiled, actor: str) -> str:
    """Take in a folder that participants could not tell from the frozen one."""
    earlier, before = version.analysis_hash, design_of(version)
    version.design, version.analysis_hash = store_design(compiled.design), compiled.analysis_hash
    version.save(update_fields=["design", "analysis_hash"])
    version.files.all().delete()
    _store_files(version, compiled)
    if earlier == version.analysis_hash:
        is_same = (before.models, before.rationales) == (compiled.design.models, compiled.design.rationales)
        return "none" if is_same else "models"
    after_launch = version.study.recruitments.exists()
    reason = "deviation: the analysis settings changed after launch" if after_launch else "analysis settings changed"
    log(version, earlier, version.analysis_hash, actor=actor, reason=reason)
    return "analysis"


def _store_files(version: Version, compiled: Compiled) -> None:
    for name, content in compiled.files.items():
        SourceFile.objects.create(version=version, name=name, content=content)
