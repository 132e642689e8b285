"""Masks and erases what people wrote in chats, with the replies and the calls that can repeat it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from analysis.data.contacts import Contact, find_contacts
from annotation.models import Assignment, Message, ModelCall, Participant, Response, Study, statements
from annotation.results.erasure import StoredTexts
from annotation.results.masking import Mask, Masker

BATCH = 200


def masks_for(assignments: Iterable[int], masker: Masker) -> dict[int, Mask]:
    """Make each attempt's mask, for any text or JSON that can repeat what its person wrote.

    It hides known ids, and the contact details that this person typed in a message or an answer, in this wave or an
    earlier one. So a link that a model gives, or that is in the researcher's prompt, stays as written.
    """
    people = Assignment.objects.filter(pk__in=list(assignments)).values_list("pk", "participant__platform_id")
    own_ids, contacts = dict(people), defaultdict[int, list[Contact]](list)
    for pk, text in () if masker.keeps_contacts else _typed(list(own_ids)):
        contacts[pk] += find_contacts(text)
    return {
        pk: partial(masker.mask_all, own_id=own_id, contacts=sorted(contacts[pk], key=lambda one: -len(one.text)))
        for pk, own_id in own_ids.items()
    }


def without_own_id(assignment: Assignment, messages: Any) -> Any:
    """Hide a person's id, link and code from a model's provider. Any other change would alter the conversation."""
    own_id = next(
        (found for (found,) in statements.read(Participant, ("platform_id",), pk=assignment.participant_id)), None
    )
    masker = Masker(filter(None, (assignment.token, assignment.submission_id)), [assignment.code])
    return [one | {"content": masker.mask(one["content"], own_id)} for one in messages]


def _typed(assignments: list[int]) -> Iterator[tuple[int, str]]:
    messages = Message.objects.filter(assignment__in=assignments)
    yield from messages.filter(side="").values_list("assignment", "text")
    yield from ((pk, text or "") for pk, text in messages.exclude(report=None).values_list("assignment", "report"))
    heirs = {pk: pk for pk in assignments}
    while heirs:
        answers = Response.objects.filter(trial__assignment__in=heirs, is_rating=False).exclude(answer="")
        yield from ((heirs[pk], text) for pk, text in answers.values_list("trial__assignment", "answer"))
        earlier = Assignment.objects.filter(pk__in=heirs).exclude(earlier=None).values_list("earlier", "pk")
        heirs = {before: heirs[pk] for before, pk in earlier}


def call_masks(study: Study, masker: Masker) -> dict[int, Mask]:
    whose = dict(_calls(study).values_list("pk", "message__assignment"))
    people, masks = sorted(set(whose.values())), dict[int, Mask]()
    for start in range(0, len(people), BATCH):
        masks |= masks_for(people[start : start + BATCH], masker)
    return {call: masks[person] for call, person in whose.items()}


def erase(assignment: Assignment) -> None:
    """Delete a person's messages, with their replies and calls. With these locked, no worker can add to them."""
    list(assignment.messages.select_for_update().order_by("pk").values_list("pk"))
    assignment.messages.all().delete()


def stored_texts(study: Study) -> Iterator[StoredTexts]:
    yield StoredTexts(Message.objects.filter(assignment__study=study), ["text", "report", "error"], "assignment")
    yield StoredTexts(_calls(study), ["request", "reply", "text", "error"], "message__assignment")


def _calls(study: Study) -> Any:
    return ModelCall.objects.filter(message__assignment__study=study)
