"""Masks critiques and whatever can repeat them, and erases them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from django.db.models import Exists, OuterRef

from analysis.data.contacts import Contact, find_contacts
from annotation.models import Assignment, ModelCall, Study
from annotation.rationales.critique import Critique
from annotation.rationales.models import Feedback, Generation
from annotation.results.erasure import StoredTexts
from annotation.results.masking import Mask, Masker
from annotation.studies.version_cache import row_of, script_of


def masked(feedback: Feedback, masker: Masker) -> Critique:
    hide = mask_for([feedback], masker)
    return Critique(tuple(feedback.location), tuple(feedback.issue), *hide([feedback.description, feedback.suggestion]))


def mask_for(critiques: Sequence[Feedback], masker: Masker) -> Mask:
    """Make a function that masks any text or JSON which can repeat these critiques, such as a model's revision.

    Only their own contact details are hidden, so the researcher's prompts stay as written.
    """
    contacts = [] if masker.keeps_contacts else [one for feedback in critiques for one in _contacts_in(feedback)]
    people = (feedback.trial.assignment.participant for feedback in critiques)
    own_id = next((person.platform_id for person in people if person), None)
    return partial(masker.mask_all, own_id=own_id, contacts=sorted(contacts, key=lambda one: -len(one.text)))


def call_masks(study: Study, masker: Masker) -> dict[int, Mask]:
    """Make a mask for each model call that holds a critique. Several people can have written the same one."""
    critiques, led_to = Feedback.objects.in_study(study), defaultdict(list)
    by_id = {row.pk: row for row in critiques.with_context().iterator(500)}
    for call, feedback in critiques.exclude(calls=None).values_list("calls", "pk"):
        led_to[call].append(by_id[feedback])
    return {call: mask_for(held, masker) for call, held in led_to.items()}


def erase_critiques(assignment: Assignment) -> None:
    """Delete a person's critiques, with their revisions, labels and model calls."""
    theirs = Feedback.objects.filter(trial__assignment=assignment)
    # With these locked, a worker that has just had a reply about one can no longer commit it.
    critiques = list(theirs.select_for_update(of=["self"]).order_by("pk").values_list("pk", flat=True))
    calls = list(ModelCall.objects.filter(critiques__in=critiques).values_list("pk", flat=True))
    theirs.delete()
    delete_unused_calls(calls)


def delete_unused_calls(ids: list[int]) -> None:
    """Delete these calls, unless another critique or a study's own rationale led to the very same request."""
    in_use = Exists(Generation.objects.filter(call=OuterRef("pk")))
    ModelCall.objects.filter(~in_use, pk__in=ids, critiques=None).delete()


def stored_texts(study: Study) -> Iterator[StoredTexts]:
    critiques = Feedback.objects.in_study(study)
    revisions = Generation.objects.filter(feedback__in=critiques)
    yield StoredTexts(critiques, ["description", "suggestion"], "trial__assignment")
    yield StoredTexts(revisions, ["text", "answer"], "feedback__trial__assignment")
    yield StoredTexts(ModelCall.objects.filter(critiques__in=critiques), ["request", "reply", "text", "error"])


def _contacts_in(feedback: Feedback) -> list[Contact]:
    trial = feedback.trial
    if trial.assignment.kind == Assignment.Kind.MODEL:
        return []

    def shown() -> list[str]:
        version_id = trial.assignment.version_id
        row = row_of(version_id, trial.item)
        return [row.get(column, "") for column in script_of(version_id).design.blocks[trial.block].shown]

    return [one for text in (feedback.description, feedback.suggestion) for one in find_contacts(text, shown)]
