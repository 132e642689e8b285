"""Replaces a study's current version before and after `generate`. Hold `staging.changing` for either."""

from dataclasses import replace

from annotation.core.garbage_collection import without_full_collections
from annotation.core.states import log
from annotation.engine.compiler import Compiled
from annotation.models import Study, Version
from annotation.studies import loading, publishing, staging
from annotation.studies.inheriting import Inheritance

KEPT_FIELDS = ("design", "texts", "design_hash", "analysis_hash", "loaded_at")


def start_again(study: Study, model: str, actor: str) -> None:
    """Leave the study with a version that has no rationales, for `model` to write."""
    earlier, in_use = study.version, _waits_while_in_use(study)
    if earlier.state == Version.State.LOADED and not earlier.generations.exists():
        earlier.generated_by = model
        earlier.save(update_fields=["generated_by"])
        return
    folder = replace(loading.recompile(earlier), needs_generation=True)
    version = publishing.stage(study.slug, folder, earlier.number, generated_by=model)
    with publishing.locked(study, version, in_use):
        staging.discard_current(study, version)
        publishing.publish(study, version, actor)


@without_full_collections()
def give_plan(study: Study, compiled: Compiled) -> None:
    """Replace the current version by one with the items and slots that its rationales make."""
    waiting, in_use = study.version, _waits_while_in_use(study)
    earlier = publishing.last_planned(study, before=waiting.number)
    inheritance = Inheritance(earlier, compiled, waiting.number, keep_completions=False) if earlier else None
    folder = replace(compiled, files=loading.files_of(waiting))
    same = {name: getattr(waiting, name) for name in KEPT_FIELDS}
    version = publishing.stage(study.slug, folder, waiting.number, waiting, inheritance, **same)
    with publishing.locked(study, version, in_use, inheritance):
        staging.discard_current(study, version)
        staging.publish(version, study)
        log(version, waiting.state, version.state, reason=f"rationales by {version.generated_by}")


def _waits_while_in_use(study: Study) -> bool:
    """Only a version that has no plan yet may be replaced in a study that is in use, since nobody can have begun it."""
    return study.version.state == Version.State.LOADED and publishing.is_in_use(study)
