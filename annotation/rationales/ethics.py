"""What the ethics packet says about a study of rationales."""

from dataclasses import replace

from annotation.privacy.ethics import Disclosure, Review
from annotation.rationales.design.settings import rationales_of
from annotation.rationales.plugins.feedback import Feedback
from annotation.rationales.templates import templates_of

PLACEHOLDER = "The explanations have not been generated yet, so a placeholder stands in for them."
GENERATION = Disclosure(
    items_sent="The study's passages and questions are sent to the model that writes the explanations, unless those "
    "are supplied."
)
REVISION = replace(
    GENERATION,
    stored="A model's revisions from their feedback, its requests and replies, and judges' labels",
    answers_sent="Participants' feedback is sent to a language model:",
    answers_sent_details="the steps and kinds of error that they choose, and the description and suggestion that they "
    "write. The model revises its explanation from it, and then answers again from that revision. A researcher can "
    "also have a model judge each revision, which sends the feedback again. No id, pseudonym, time or other answer "
    "goes with it, and an id, email address or phone number in it is masked first.",
)


def disclosure(review: Review) -> Disclosure | None:
    if not (settings := rationales_of(review.design)):
        return None
    revises = any(isinstance(question, Feedback) for question in review.questions)
    prompts = templates_of(review.compiled.script.texts).prompts
    names = ("revision", "judge") if revises else ()
    return replace(
        REVISION if revises else GENERATION,
        models=[settings.model] if settings.model else [],
        prompts={name: f"{prompts[name].system}\n\n{prompts[name].user}".strip() for name in names if name in prompts},
        samples_note=PLACEHOLDER if review.compiled.needs_generation else "",
    )
