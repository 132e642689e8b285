"""`generate`: a model writes each example's rationales and answers from them, and its mistakes decide the plan."""

from collections.abc import Iterator

from django.db import transaction

from annotation.design.examples import Material
from annotation.design.pools import EmptyPool
from annotation.llm.exchange import CHARACTERS_PER_TOKEN, Request
from annotation.models import Generation, Run, Version
from annotation.rationales.examples import BASELINE, Example
from annotation.services import gateway, loading, runs
from annotation.services.errors import Refusal
from annotation.services.frozen import script_of
from annotation.services.generations import Writer
from annotation.services.leases import Work
from annotation.services.originals import originals_of, outputs_of
from annotation.services.states import lock_study

PURPOSE = "generate"
Step, Outcome = Generation.Step, Generation.Outcome
ASKED_AGAIN = (Outcome.FAILED, Outcome.TRUNCATED)
SAMPLED = 120  # An estimate measures so many conversations, and takes the rest to be like them.
Task = tuple[Example, str, Generation | None]  # With its format, and its rationale if it has a usable one.


def material_of(version: Version) -> Material:
    if not script_of(version.pk).design.rationales:
        remedy = "Start one with: studyapp new DIR --from rationale-repair"
        raise Refusal(f"{version.study.slug} is not a study of rationales: it has no [rationales] section. {remedy}")
    material = loading.recompile(version).material
    assert material is not None
    return material


def is_frozen(version: Version) -> bool:
    """Until someone may have seen the plan, more examples or another model can still change it."""
    return version.state == Version.State.PLANNED and loading.is_in_use(version.study)


def estimate(version: Version, material: Material, model: str = "", limit: int | None = None) -> runs.Estimate:
    """Of what is left to ask. Each answering call is taken to hold a rationale of the greatest length."""
    writer = Writer(version)
    left = _left(writer, material, limit, resume=model == version.generated_by != "")
    sample = left[:SAMPLED]
    measured = runs.Estimate.of(request for task in sample for request in _rehearse(writer, *task))
    calls = sum(1 if name == BASELINE or rationale else 2 for _, name, rationale in left)
    scale = calls / (measured.calls or 1)
    return runs.Estimate(calls, round(measured.input_tokens * scale), round(measured.most_output_tokens * scale))


@transaction.atomic
def prepare(version: Version, model: str, limit: int | None = None, actor: str = "") -> Run:
    """Another model's rationales, or those that the study brought, give way to this one's."""
    version, model = lock_study(version.study_id).version, runs.model_name(model)
    refuse_if_frozen(version)
    if version.generated_by != model:
        for other in version.runs.filter(purpose=PURPOSE).select_related("job"):
            runs.cancel(other, actor)
        version = loading.start_again(version, model, actor)
    settings = Writer(version).settings.model_dump(mode="json", exclude={"wrong", "keep", "new_people", "model"})
    return runs.prepare(version, PURPOSE, model, {"recipe": version.recipe_hash}, settings | {"limit": limit})


def carry_out(work: Work) -> None:
    run = runs.begin(work)
    version, limit = run.version, run.settings["limit"]
    _refuse_if_superseded(run)
    material, writer = material_of(version), Writer(version)
    left, total = _left(writer, material, limit), len(material.examples[:limit]) * (len(material.formats) + 1)
    gateway.converse(run, work, (_converse(writer, *task) for task in left), total, total - len(left))
    try:
        compiled = loading.recompile(version, outputs_of(version))
    except EmptyPool as empty:
        raise Refusal(str(empty)) from None
    with transaction.atomic():
        lock_study(run.study_id)
        _refuse_if_superseded(run)
        loading.give_plan(version, compiled)


def _refuse_if_superseded(run: Run) -> None:
    current = Version.objects.filter(pk=run.version_id, study__current=run.version_id, generated_by=run.model).first()
    if current is None:
        raise Refusal("The study has another version, or another model's rationales, by now. Generate again.")
    refuse_if_frozen(current)


def refuse_if_frozen(version: Version) -> None:
    if is_frozen(version):
        raise Refusal(
            f"{version.study.slug} has been launched or taken, so its rationales and plan are frozen. Load a copy of "
            "its folder under another slug, and generate there: the cache answers the calls that were already made."
        )


def _left(writer: Writer, material: Material, limit: int | None, resume: bool = True) -> list[Task]:
    """What was never asked, failed or was cut off. A refusal or an unreadable reply would only come again."""
    stored = {(row.example, row.format, row.step): row for row in originals_of(writer.version)} if resume else {}
    tasks: list[Task] = []
    for example in material.examples[:limit]:
        for name in (*material.formats, BASELINE):
            rationale, answer = (stored.get((example.id, name, step)) for step in (Step.RATIONALE, Step.ANSWER))
            usable = rationale if rationale and writer.is_usable(rationale) else None
            last = answer if usable or name == BASELINE else rationale
            if last is None or last.outcome in ASKED_AGAIN:
                tasks.append((example, name, usable))
    return tasks


def _converse(writer: Writer, example: Example, name: str, rationale: Generation | None) -> gateway.Conversation:
    if name == BASELINE:
        yield from writer.baseline(example)
        return
    if rationale is None:
        request = writer.prompter.rationale(example, name)
        rationale = yield from writer.rationale(request, example, name, step=Step.RATIONALE)
    yield from writer.answer(example, rationale)


def _rehearse(writer: Writer, example: Example, name: str, rationale: Generation | None) -> Iterator[Request]:
    if name == BASELINE:
        yield writer.prompter.baseline(example)
        return
    if rationale is None:
        yield writer.prompter.rationale(example, name)
    longest = "x" * CHARACTERS_PER_TOKEN * writer.settings.rationale_tokens
    yield writer.prompter.answer(example, name, rationale.text if rationale else longest)
