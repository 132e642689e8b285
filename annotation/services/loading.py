"""Freezes a compiled folder as a study, or as its next version."""

from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.utils.text import slugify

from annotation.design import Compiled
from annotation.design.plan import Plan
from annotation.models import Item, Slot, SourceFile, Study, Version
from annotation.services.errors import Refusal
from annotation.services.frozen import store_design
from annotation.services.inheriting import Inheritance
from annotation.services.owners import is_owner
from annotation.services.states import lock_study, log

BATCH = 2_000


@dataclass(frozen=True)
class Loaded:
    study: Study
    change: str  # new, replaced, version, analysis or none
    kept: int = 0  # Places, finished or under way, that count in the new version.
    reopened: int = 0  # Places, finished or under way, that do not.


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
    earlier = study.version
    if earlier.design_hash == compiled.design_hash:
        return Loaded(study, _amend(earlier, compiled, actor))
    if not study.recruitments.exists() and not study.assignments.exists():
        earlier.delete()
        _freeze(study, compiled, compiled.plan, earlier.number, actor)
        return Loaded(study, "replaced")
    inheritance = Inheritance(earlier, compiled, keep_completions)
    inheritance.hand_over(_freeze(study, compiled, inheritance.plan, earlier.number + 1, actor))
    return Loaded(study, "version", inheritance.kept, inheritance.reopened)


def slug_for(compiled: Compiled) -> str:
    if slug := compiled.design.slug or slugify(compiled.name)[:60]:
        return slug
    raise Refusal(f'The folder\'s name, "{compiled.name}", makes no slug. Add slug = "my-study" to study.toml.')


def _freeze(study: Study, compiled: Compiled, plan: Plan, number: int, actor: str) -> Version:
    items = compiled.items.values()
    version = Version.objects.create(
        study=study,
        number=number,
        design=store_design(compiled.design),
        texts=compiled.script.texts,
        design_hash=compiled.design_hash,
        analysis_hash=compiled.analysis_hash,
        columns=list(dict.fromkeys(column for item in items for column in item.columns)),
    )
    _store_files(version, compiled)
    Item.objects.bulk_create(
        (Item(version=version, key=item.key, columns=item.columns, source=item.source) for item in items), BATCH
    )
    slots = (
        Slot(version=version, rank=rank, cell=s.cell.name, arm=s.cell.arm, replicate=s.replicate, screens=s.screens)
        for rank, s in enumerate(plan.slots, 1)
    )
    Slot.objects.bulk_create(slots, BATCH)
    study.current, study.title = version, compiled.design.title
    study.save(update_fields=["current", "title"])
    log(version, "", version.state, actor=actor, reason=f"version {number}, design {version.design_hash}")
    return version


def _amend(version: Version, compiled: Compiled, actor: str) -> str:
    """Take in a folder that participants could not tell from the frozen one."""
    earlier = version.analysis_hash
    version.design, version.analysis_hash = store_design(compiled.design), compiled.analysis_hash
    version.save(update_fields=["design", "analysis_hash"])
    version.files.all().delete()
    _store_files(version, compiled)
    if earlier == version.analysis_hash:
        return "none"
    after_launch = version.study.recruitments.exists()
    reason = "deviation: the analysis settings changed after launch" if after_launch else "analysis settings changed"
    log(version, earlier, version.analysis_hash, actor=actor, reason=reason)
    return "analysis"


def _store_files(version: Version, compiled: Compiled) -> None:
    for name, content in compiled.files.items():
        SourceFile.objects.create(version=version, name=name, content=content)
