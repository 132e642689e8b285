"""`generate`: a model writes each example's rationales and answers from them, and its mistakes decide the plan."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

from annotation.core.errors import Refusal
from annotation.core.garbage_collection import without_full_collections
from annotation.core.leases import Work
from annotation.core.states import log
from annotation.engine.compiler import Compiled
from annotation.engine.planning.sources import NoItems
from annotation.llm.exchange import Request
from annotation.modelruns import gateway, runs
from annotation.modelruns.run_costs import Estimate
from annotation.models import Run, Study, Version
from annotation.rationales.design.material import Material, material_in
from annotation.rationales.design.settings import USUAL_LIMITS, rationales_of
from annotation.rationales.examples import BASELINE, Example
from annotation.rationales.loop.generations import Writer
from annotation.rationales.loop.originals import originals_of, outputs_of
from annotation.rationales.models import Generation
from annotation.studies import loading, publishing, staging
from annotation.studies.inheriting import Inheritance
from annotation.studies.version_cache import script_of
from studytext.wording import counted

KEPT_FIELDS = ("design", "texts", "design_hash", "analysis_hash", "loaded_at")
PURPOSE = "generate"
Step, Outcome = Generation.Step, Generation.Outcome
SAMPLED = 20  # An estimate measures so many conversations of each format, and takes the rest to be like them.
Task = tuple[Example, str, Generation | None]  # With its format, and its rationale if it has a usable one.


def _start_again(study: Study, model: str, actor: str) -> None:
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
def _give_plan(study: Study, compiled: Compiled) -> None:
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


def material_of(version: Version) -> Material:
    if not rationales_of(script_of(version.pk).design):
        remedy = "Start one from the example rationale-repair."
        raise Refusal(f"{version.study.slug} is not a study of rationales: it has no [rationales] section. {remedy}")
    return material_in(loading.recompile(version))


def is_frozen(version: Version) -> bool:
    """Tell whether someone may have seen the plan. Until then, more examples or another model can change it."""
    return version.state == Version.State.PLANNED and publishing.is_in_use(version.study)


def estimate(version: Version, material: Material, model: str = "", limit: int | None = None) -> Estimate:
    """Estimate the calls that are left. Each answering call is taken to hold a rationale of the usual top length."""
    writer, alike = Writer(version), defaultdict(list)
    for task in _left(writer, material, limit, resume=model == version.generated_by != ""):
        alike[task[1], task[2] is None].append(task)
    return Estimate.sampled(alike.values(), SAMPLED, lambda task: _rehearse(writer, *task))


def prepare(version: Version, model: str, limit: int | None = None, actor: str = "") -> Run:
    """Make or find the run. Another model's rationales, or those that the study supplied, are discarded."""
    model = runs.model_name(model)
    with staging.changing(version.study.slug):
        study = Study.objects.get(pk=version.study.pk)
        refuse_if_frozen(study.version)
        if study.version.generated_by != model:
            for other in study.version.runs.filter(purpose=PURPOSE).select_related("job"):
                runs.cancel(other, actor)
            _start_again(study, model, actor)
        extent = Writer(study.version).stored_settings | {"limit": limit}
        return runs.prepare(study.version, PURPOSE, model, {"recipe": study.version.recipe_hash}, extent)


def carry_out(work: Work) -> None:
    run = runs.of_job(work)
    refuse_if_superseded(run)
    version, limit = run.version, run.settings["limit"]
    material, writer = material_of(version), Writer(version)
    runs.relabel(run, {"recipe": version.recipe_hash}, writer.stored_settings | {"limit": limit})
    left, total = _left(writer, material, limit), len(material.examples[:limit]) * (len(material.formats) + 1)
    gateway.converse(run, work, (_converse(writer, *task) for task in left), total, total - len(left))
    try:
        compiled = loading.recompile(version, outputs_of(version))
    except NoItems as empty:
        raise Refusal(str(empty)) from None
    with staging.changing(run.study.slug):
        refuse_if_superseded(run)
        _give_plan(Study.objects.get(pk=run.study_id), compiled)


def outcomes(run: Run) -> Counter[str]:
    """Count the outcomes of the answers, and of the rationales that led to none."""
    return Counter(originals_of(run.version).filter(children=None).values_list("outcome", flat=True))


def count_answers(run: Run) -> int:
    """Count the run's replies that are still in use as answers."""
    written = Generation.objects.filter(version__study=run.study_id, call__runs=run, correct__isnull=False)
    return 0 if is_replaced(run) else written.values("call").distinct().count()


def is_replaced(run: Run) -> bool:
    """Tell whether rationales from another model, or from other settings, have replaced the run's own."""
    wrote = (run.model, run.settings.get("recipe"))
    return "recipe" in run.settings and wrote != (run.version.generated_by, run.version.recipe_hash)


def replacement_notice(run: Run) -> str:
    notice = "Other rationales have replaced the ones that this run wrote. It is kept as a record of what was spent."
    return notice if is_replaced(run) else ""


def obstacle(run: Run) -> str:
    """Say why the run cannot be resumed, or nothing."""
    try:
        refuse_if_superseded(run)
    except Refusal as refusal:
        return str(refusal)
    return ""


def launch_warning(version: Version) -> str:
    """Warn that a launch would freeze an incomplete generation. Blank if it is complete."""
    run = version.study.runs.filter(purpose=PURPOSE, settings__recipe=version.recipe_hash, model=version.generated_by)
    if is_frozen(version) or not (latest := run.order_by("pk").last()):
        return ""
    if not (left := _left(Writer(version), material_of(version), latest.settings["limit"], only_lacking=True)):
        return ""
    examples = counted(len({example.id for example, *_ in left}), "example")
    return (
        f"The generation is not complete: {counted(len(left), 'answer')} for {examples} failed, were cut off or were "
        "never asked for. People see no example that lacks a format, and once the rationales are frozen that cannot be "
        "mended. Retry the generation first."
    )


def run_warnings(version: Version) -> list[str]:
    """List the warnings to show before a model takes a study whose rationales can still change."""
    if not version.recipe_hash or publishing.is_in_use(version.study):
        return []
    frozen = (
        "A model's first answer freezes this study's rationales and plan, as a launch does. After that you cannot "
        "retry the generation, add examples to it, or have another model write them."
    )
    return list(filter(None, [frozen, launch_warning(version)]))


def refuse_if_superseded(run: Run) -> None:
    now = Run.objects.select_related("version").filter(pk=run.pk, version=run.version_id).first()
    if now is None or is_replaced(now) or now.version.study.current_id != now.version_id:
        raise Refusal("The study has another version, or another model's rationales, by now. Generate again.")
    refuse_if_frozen(now.version)


def refuse_if_frozen(version: Version) -> None:
    if is_frozen(version):
        raise Refusal(
            f"{version.study.slug} has been launched or taken, so its rationales and plan are frozen. Load a copy of "
            "its folder under another slug, and generate there: the cache answers the calls that were already made."
        )


def _left(
    writer: Writer, material: Material, limit: int | None, resume: bool = True, only_lacking: bool = False
) -> list[Task]:
    """List what was never asked, then what failed or was cut off. A refused or unreadable reply would only recur.

    A cut-off rationale that is in use is asked again under a higher limit, unless `only_lacking`.
    """
    rows, longest = originals_of(writer.version), writer.settings.rationale_tokens or USUAL_LIMITS["rationale_tokens"]
    stored = {(row.example, row.format, row.step): row for row in rows} if resume else {}
    cut_short = set() if only_lacking else set(rows.filter(outcome=Outcome.TRUNCATED, call__max_tokens__lt=longest))
    new: list[Task] = []
    again: list[Task] = []
    for example in material.examples[:limit]:
        for name in (*material.formats, BASELINE):
            rationale, answer = (stored.get((example.id, name, step)) for step in (Step.RATIONALE, Step.ANSWER))
            usable = rationale if rationale and writer.is_usable(rationale) and rationale not in cut_short else None
            last = answer if usable or name == BASELINE else rationale
            if last is None or last.outcome in runs.ASKED_AGAIN:
                (again if last else new).append((example, name, usable))
    return new + again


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
    else:
        yield from writer.rehearse(writer.prompter.rationale(example, name), example, name, rationale)
