"""Every request that holds a participant's feedback goes through here: masked first, and linked to the feedback."""

from collections.abc import Callable, Iterator, Sequence

from annotation.core.leases import Work
from annotation.modelruns import gateway
from annotation.models import ModelCall, Run
from annotation.rationales.critique import Critique
from annotation.rationales.examples import Example
from annotation.rationales.models import Feedback
from annotation.rationales.privacy import delete_unused_calls, masked
from annotation.results.masking import masker_of
from annotation.studies.version_cache import row_of

Talk = Callable[[Feedback, Example, Critique], gateway.Conversation]


def example_of(feedback: Feedback) -> Example:
    return Example.from_row(row_of(feedback.trial.assignment.version_id, feedback.trial.item))


def converse(run: Run, work: Work, critiques: Sequence[Feedback], talk: Talk) -> None:
    """Make the calls about these critiques. Even a failed one is linked, so that a withdrawal finds every copy."""
    masker, subjects = masker_of(run.study_id), {}

    def conversations() -> Iterator[gateway.Conversation]:
        for feedback in critiques:
            conversation = _until_erased(feedback, talk(feedback, example_of(feedback), masked(feedback, masker)))
            subjects[conversation] = feedback.pk
            yield conversation

    def witness(askers: Sequence[gateway.Conversation], call: ModelCall) -> None:
        standing = Feedback.objects.filter(pk__in=[subjects[asker] for asker in askers]).values_list("pk", flat=True)
        if standing:
            call.critiques.add(*standing)
        else:
            delete_unused_calls([call.pk])

    gateway.converse(run, work, conversations(), len(critiques), witness=witness)


def _until_erased(feedback: Feedback, conversation: gateway.Conversation) -> gateway.Conversation:
    """Pass on a conversation, and end it once the critic has withdrawn."""
    call = None
    while Feedback.objects.filter(pk=feedback.pk).exists():
        try:
            request = conversation.send(call) if call else next(conversation)
        except StopIteration:
            return
        call = yield request
