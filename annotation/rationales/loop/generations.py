"""Turns a model's replies into Generation rows, for originals and revisions alike."""

from collections.abc import Generator, Iterator
from typing import Any

from annotation.llm.exchange import CHARACTERS_PER_TOKEN, Request
from annotation.llm.reasoning import without_thinking
from annotation.modelruns.gateway import Conversation
from annotation.models import ModelCall, Version
from annotation.rationales.design.material import Material, item_key
from annotation.rationales.design.settings import USUAL_LIMITS, Rationales, rationales_of
from annotation.rationales.examples import BASELINE, Example
from annotation.rationales.loop.originals import store_generations
from annotation.rationales.models import Generation
from annotation.rationales.prompting import Prompter
from annotation.rationales.quotes import count_quotes
from annotation.rationales.reading import read_exemplars
from annotation.rationales.scoring import score
from annotation.rationales.templates import Format, templates_of
from annotation.studies.version_cache import design_of, latest_design, row_of, script_of

Step, Outcome = Generation.Step, Generation.Outcome
Fields = dict[str, Any]
# The step of an answer, by that of the rationale that it is made from.
ANSWER_STEPS: dict[str, str] = {
    Step.RATIONALE: Step.ANSWER,
    Step.REVISED_RATIONALE: Step.REVISED_ANSWER,
    Step.CONTROL_RATIONALE: Step.CONTROL_ANSWER,
}


def rationale_fields(text: str, example: Example, form: Format, outcome: str = Outcome.ANSWERED) -> Fields:
    """Parse a rationale, without the model's thoughts: they may retell the passage, which the answerer must not see."""
    if not (text := without_thinking(text).strip()):
        return {"text": "", "outcome": Outcome.UNDECIDED if outcome == Outcome.ANSWERED else outcome}
    rationale = form.parse(text)
    quotes, invented = count_quotes(rationale, example.passage, example.question)
    return {"text": text, "outcome": outcome, "parsed": rationale.parsed, "quotes": quotes, "invented_quotes": invented}


def answer_fields(text: str, example: Example, outcome: str = Outcome.ANSWERED) -> Fields:
    scored = score(text if outcome == Outcome.ANSWERED else "", example)
    outcome = Outcome.UNDECIDED if outcome == Outcome.ANSWERED and not scored.answer else outcome
    return {"text": text, "outcome": outcome, "gold": str(example.gold), **vars(scored)}


def store_supplied(version: Version, material: Material) -> None:
    def row(example: str, name: str, **fields: Any) -> Generation:
        return Generation(version=version, example=example, format=name, source=Generation.Source.SUPPLIED, **fields)

    rationales, answers = [], []
    for given in material.given:
        example, parent = material.by_id[given.example], None
        if given.format != BASELINE:
            fields = rationale_fields(given.rationale, example, material.templates.formats[given.format])
            rationales.append(parent := row(example.id, given.format, step=Step.RATIONALE, **fields))
        fields = answer_fields(given.answer, example)
        answers.append(row(example.id, given.format, step=Step.ANSWER, parent=parent, **fields))
    store_generations(rationales)
    store_generations(answers)


def settings_of(version_id: int) -> Rationales:
    settings = rationales_of(script_of(version_id).design)
    assert settings is not None
    return settings


def example_behind(rationale: Generation) -> Example:
    """Find the example of a rationale that is one of its version's items."""
    return Example.from_row(row_of(rationale.version_id, item_key(rationale.example, rationale.format)))


def reviser_of(version: Version) -> str:
    """Name the model that revises: the rationales' author, or for supplied ones any that the study file names now."""
    settings = rationales_of(design_of(version.study.version))
    return version.generated_by or (settings and settings.model) or ""


class Writer:
    """Asks with one version's prompts and settings and the study's latest limits. A reply replaces any earlier try."""

    def __init__(self, version: Version) -> None:
        self.version, self.templates = version, templates_of(script_of(version.pk).texts)
        latest, own = latest_design(version.study.pk), settings_of(version.pk)
        self.models, limits_now = latest.models, (rationales_of(latest) or own).model_dump(include=set(USUAL_LIMITS))
        self.settings = own.model_copy(update=limits_now)
        name = (own.exemplars or "").replace("\\", "/").removeprefix("./")
        files = version.files.filter(name__iexact=name)
        pool = read_exemplars(name, bytes(files[0].content), own.has_datasets) if name else None
        self.prompter = Prompter(self.templates, self.settings, pool)

    @property
    def stored_settings(self) -> dict[str, Any]:
        """The settings that a run records."""
        of_the_study = {"wrong", "keep", "new_people", "model", "control", "by_dataset", "datasets"}
        return self.settings.model_dump(mode="json", exclude=of_the_study)

    def rationale(
        self, request: Request, example: Example, name: str, **place: Any
    ) -> Generator[Request, ModelCall, Generation]:
        call = yield request
        fields = rationale_fields(call.text, example, self.templates.formats[name], outcome_of(call))
        return self._store(example, name, call, **place, **fields)

    def answer(self, example: Example, rationale: Generation) -> Conversation:
        """Ask for an answer from the question and the rationale alone, and store it."""
        if not self.is_usable(rationale):
            return
        call = yield self.prompter.answer(example, rationale.format, rationale.text)
        place = {"step": ANSWER_STEPS[rationale.step], "parent": rationale, "feedback_id": rationale.feedback_id}
        self._store(example, rationale.format, call, **place, **answer_fields(call.text, example, outcome_of(call)))

    def baseline(self, example: Example) -> Conversation:
        call = yield self.prompter.baseline(example)
        self._store(example, BASELINE, call, step=Step.ANSWER, **answer_fields(call.text, example, outcome_of(call)))

    def rehearse(self, request: Request, example: Example, name: str, stored: Generation | None) -> Iterator[Request]:
        """Give the requests for a rationale, unless it is `stored`, and for its answer, for an estimate.

        A rationale that is yet to be written is taken to have the usual top length.
        """
        if stored and self.is_usable(stored):
            text = stored.text
        else:
            yield request
            text = "x" * CHARACTERS_PER_TOKEN * min(request.max_tokens, USUAL_LIMITS["rationale_tokens"])
        yield self.prompter.answer(example, name, text)

    def is_usable(self, rationale: Generation) -> bool:
        cut_off = rationale.outcome == Outcome.TRUNCATED and self.settings.use_cut_off and bool(rationale.text)
        return cut_off or rationale.outcome == Outcome.ANSWERED

    def _store(self, example: Example, name: str, call: ModelCall, **fields: Any) -> Generation:
        row = Generation(version=self.version, example=example.id, format=name, call=call, model=call.model, **fields)
        same = self.version.generations.filter(example=example.id, format=name, step=row.step, feedback=row.feedback_id)
        row.pk = same.values_list("pk", flat=True).first()
        if row.pk:
            row.children.filter(feedback=row.feedback_id).delete()  # An answer to a rationale that is now replaced.
        row.save()
        return row


def outcome_of(call: ModelCall) -> str:
    return Outcome.ANSWERED if call.outcome == ModelCall.Outcome.REPLIED else call.outcome
