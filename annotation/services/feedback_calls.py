"""Every request that holds a participant's feedback goes through here: masked first, and linked to the feedback."""

from collections.abc import Callable, Iterator, Sequence

from django.db.models import QuerySet

from annotation.models import Feedback, ModelCall, Run, Study
from annotation.rationales.examples import Example
from annotation.rationales.feedback import Critique
from annotation.services import gateway
from annotation.services.export.masking import Masker
from annotation.services.frozen import row_of
from annotation.services.leases import Work

Talk = Callable[[Feedback, Example, Critique], gateway.Conversation]


def feedback_in(study: Study | int) -> QuerySet[Feedback]:
    return Feedback.objects.filter(trial__assignment__study=study)


def masker_for(study_id: int) -> Masker:
    people = Study.objects.get(pk=study_id).assignments.exclude(participant=None)
    ids = people.values_list("participant__platform_id", "submission_id").iterator()
    return Masker(one for pair in ids for one in pair if one)


def masked(feedback: Feedback, masker: Masker) -> Critique:
    person = feedback.trial.assignment.participant
    texts = (masker.mask(text, person and person.platform_id) for text in (feedback.description, feedback.suggestion))
    return Critique(tuple(feedback.location), tuple(feedback.issue), *texts)


def example_of(feedback: Feedback) -> Example:
    return Example.from_row(row_of(feedback.trial.assignment.version_id, feedback.trial.item))


def whole(rows: QuerySet[Feedback]) -> QuerySet[Feedback]:
    """With all that `masked` and `example_of` read."""
    return rows.select_related("rationale", "trial__assignment__participant").defer("trial__assignment__screens")


def converse(run: Run, work: Work, critiques: Sequence[Feedback], talk: Talk) -> None:
    """Each try is linked, failed ones too, so that erasing a participant can find every copy of their words."""
    masker, subjects, link = masker_for(run.study_id), {}, Feedback.calls.through

    def conversations() -> Iterator[gateway.Conversation]:
        for feedback in critiques:
            conversation = talk(feedback, example_of(feedback), masked(feedback, masker))
            subjects[conversation] = feedback.pk
            yield conversation

    def witness(conversation: gateway.Conversation, call: ModelCall) -> None:
        link.objects.bulk_create(
            [link(feedback_id=subjects[conversation], modelcall_id=call.pk)], ignore_conflicts=True
        )

    gateway.converse(run, work, conversations(), len(critiques), witness=witness)
