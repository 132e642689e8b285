"""A model takes a study, through the same `current` and `submit` as a person."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from django.db.models import Count, Q
from django.utils import timezone

from annotation.core.errors import Refusal
from annotation.core.leases import Work
from annotation.engine.flow import route
from annotation.engine.flow.answers import InvalidAnswers
from annotation.engine.flow.page import Page, displays_in
from annotation.engine.flow.preview import Preview
from annotation.engine.flow.references import blocks_beyond_models, blocks_needed
from annotation.engine.flow.script import Script
from annotation.engine.planning.items import Row
from annotation.engine.planning.plan import Screen, plan_of_the_rest
from annotation.engine.problems import quoted
from annotation.engine.questions.base import Sent
from annotation.engine.spec.model_settings import Models
from annotation.engine.spec.schema import Design
from annotation.llm.exchange import LIMIT_PARAMETERS, ROOM_TO_THINK, Request, limit_in
from annotation.modelruns import gateway, runs
from annotation.modelruns.model_prompts import CLOSED_TOKENS, Transcript, fields_to_ask
from annotation.modelruns.run_costs import Estimate
from annotation.models import Assignment, Job, ModelCall, Response, Run, Study, Version
from annotation.participation.trials import Replied
from annotation.participation.walk import current, is_asked, submit
from annotation.studies.version_cache import as_screens, design_of, latest_design, require_plan, script_of
from annotation.studies.versions import items_of
from studytext.digests import digest

Screens = tuple[Screen, ...]
PURPOSE = "runmodel"
MOST_REHEARSED = 500
ABOUT_COST = {"prices", "chat_budget", "chat_tokens"}  # These change no reply.
BEYOND = "No model takes a block that has a chat, or that uses an answer from a chat's block or an earlier wave."
Outcome = Response.Outcome
Heard = tuple[Replied, Sequence[str]]
UNASKED: Heard = (Replied(Outcome.FAILED), ())

# Hooks. The first gives what a researcher should know before a model takes a version. The second is called when
# `runmodel` has finished, with a function that prints a line and one that does a job in the foreground.
WARNINGS: list[Callable[[Version], list[str]]] = []
FOLLOW_UPS: list[Callable[[Study, Callable[[str], None], Callable[[Job, str], None]], None]] = []


@dataclass(frozen=True, slots=True)
class ModelSession:
    """One conversation's screens. Its cell and arm are blank where several share them."""

    screens: Screens
    cell: str
    arm: str

    def pseudonym(self, run_id: int, sample: int) -> str:
        hashed = hashlib.sha256(repr((list(map(tuple, self.screens)), self.arm)).encode()).hexdigest()[:16]
        return f"m{run_id}-{hashed}-{sample}"


def sessions(version: Version, settings: Models) -> list[ModelSession]:
    script, groups = script_of(version.pk), defaultdict(set)
    if version.state != Version.State.PLANNED:
        require_plan(version.study)
    for screens, cell, arm in _in_plan(version, settings):
        groups[screens, _context(script, settings, arm, screens)].add((cell, arm))
    if not groups:
        remedy = "Name an enabled block in study.toml, under models.blocks."
        raise Refusal(f"The plan has no screen for a model. {BEYOND if blocks_beyond_models(script) else remedy}")
    found = []
    for (screens, context), places in groups.items():
        cells, arms = ({place[index] for place in places} for index in (0, 1))
        shared = len(arms) > 1 and _context(script, settings, "", screens) == context
        found.append(ModelSession(screens, min(cells) if len(cells) == 1 else "", "" if shared else min(arms)))
    return found


def _wanted_blocks(design: Design, settings: Models) -> set[str]:
    return set(settings.blocks) or {block.name for block in design.block if block.shown and not block.check}


def _in_plan(version: Version, settings: Models) -> Iterator[tuple[Screens, str, str]]:
    """A screen that depends on an earlier one is taken with it, as a whole walk."""
    script = script_of(version.pk)
    design, needs = script.design, blocks_needed(script)
    taken = _wanted_blocks(design, settings) - blocks_beyond_models(script)
    while more := {block for name in taken for block in needs.get(name, ())} - taken:
        taken |= more
    is_whole = settings.history or any(needs.get(name) for name in taken)
    slots = version.slots.order_by("rank").values_list("screens", "cell", "arm").iterator()
    walks = chain(((as_screens(stored), cell, arm) for stored, cell, arm in slots), _outside_sample(version, design))
    for walk, cell, arm in walks:
        screens = tuple(screen for screen in walk if screen.block in taken)
        parts = [screens] if is_whole else [(screen,) for screen in screens]
        yield from ((part, cell, arm) for part in parts if part)


def _outside_sample(version: Version, design: Design) -> Iterator[tuple[Screens, str, str]]:
    for slot in plan_of_the_rest(design, list(items_of(version.pk))).slots if design.assign.sample else ():
        yield slot.screens, "", slot.cell.arm


def _context(script: Script, settings: Models, arm: str, screens: Screens) -> tuple[object, ...]:
    """What an arm changes of the model's view: its steps, the instructions that it reads, and its verdicts."""
    heard = {"instructions": settings.instructions, "reveal": settings.history, "screen": script.design.responds}
    return tuple(
        (step.kind, step.screen, script.filled.get(step.instructions) if step.kind == "instructions" else step.part)
        for step in route.start(script, arm, screens).steps
        if heard.get(step.kind)
    )


def warnings(version: Version) -> list[str]:
    design = design_of(version)
    wanted = _wanted_blocks(design, design.models).union(design.chats)
    left_out = sorted(wanted & blocks_beyond_models(script_of(version.pk)))
    own = [f"The model skips {quoted(left_out)}. {BEYOND}"] if left_out else []
    return own + [warning for hook in WARNINGS for warning in hook(version)]


def prepare(version: Version, model: str) -> Run:
    settings = design_of(version).models
    if settings.pick == "likelihood" and not gateway.backend_for(model).ranks:
        raise Refusal(
            f"This study compares the likelihood of texts, which {model} does not give. "
            'Use a local model, as hf:NAME, or set pick = "ask" under [models].'
        )
    _require_media(version, settings, model)
    if run := _run_for(version, model, settings):
        return runs.relabel(run, _as_identity(settings), _as_stored(settings))
    return runs.prepare(version, PURPOSE, model, _as_identity(settings), _as_stored(settings))


def _require_media(version: Version, settings: Models, model: str) -> None:
    """Refuse a model that could not be sent what people see or hear, since its answers would be guesses."""
    script = script_of(version.pk)
    planned = sessions(version, settings) if script.media else []
    for session in {(one.arm, *(screen.block for screen in one.screens)): one for one in planned}.values():
        for step in route.start(script, session.arm, session.screens).steps:
            block = script.design.blocks[session.screens[step.screen].block]
            if step.kind == "instructions":
                kinds = {
                    one.kind
                    for one in script.media_in(script.filled.get(step.instructions, ""))
                    if settings.instructions
                }
                where, remedy = step.instructions, "set instructions = false"
            else:
                text = script.design.parts[block.name][step.part].text
                kinds = {*(one.kind for one in script.media_in(text)), *displays_in(script.design, block.name).values()}
                where, remedy = f'The block "{block.name}"', "name other blocks"
            if kinds & {"image", "audio"} and not gateway.backend_for(model).takes_media:
                what = f"{where} {'plays sound' if 'audio' in kinds else 'shows images'}, which {model} cannot be sent"
                raise Refusal(f"{what}. Use a model on a server, as openai:NAME, or under [models], {remedy}.")
            if "audio" in kinds and not settings.audio:
                remedy = f"Under [models], set audio = true if this model takes sound, or {remedy}."
                raise Refusal(f"{where} plays sound, which most models cannot hear. {remedy}")


def follow_study(run: Run) -> None:
    """Before a run is resumed: give it the study's present settings if they continue it, or else their limit."""
    own, latest = Models.model_validate(run.settings), latest_design(run.study_id).models
    limits = {name: value for name, value in latest.parameters.items() if name in LIMIT_PARAMETERS}
    changes = {"max_tokens": latest.max_tokens, "parameters": _without_limit(own).parameters | limits}
    for settings in (latest.model_copy(update={"samples": own.samples}), own.model_copy(update=changes)):
        if _run_for(run.version, run.model, settings) == run:
            runs.relabel(run, _as_identity(settings), _as_stored(settings))
            return


def estimate(version: Version, model: str = "") -> Estimate:
    """Estimate all that a model is asked, or what this model's run has left to do."""
    settings = design_of(version).models
    alike = defaultdict(list)  # Such sessions make as many calls each, so a spread of them stands for all.
    for session, _ in _left(version, settings, _run_for(version, model, settings) if model else None)[0]:
        alike[session.arm, tuple(screen.block for screen in session.screens)].append(session)
    rows = dict(version.items.values_list("key", "columns"))
    return Estimate.sampled(alike.values(), MOST_REHEARSED, lambda one: _rehearse(version, settings, one, rows))


def carry_out(work: Work) -> None:
    run = runs.of_job(work)
    settings = Models.model_validate(run.settings)
    left, total = _left(run.version, settings, run)
    begun = set(run.assignments.values_list("pseudonym", flat=True))
    # What was never asked goes first, so that a run which stopped on its first cut-offs can get past them.
    left.sort(key=lambda pair: bool(begun) and pair[0].pseudonym(run.pk, pair[1]) in begun)
    walks = (_ModelWalk(run, settings, session, sample, begun).converse() for session, sample in left)
    gateway.converse(run, work, walks, total, total - len(left))


def outcomes(run: Run) -> Counter[str]:
    answers = Response.objects.filter(trial__assignment__study=run.study_id, trial__assignment__run=run)
    return Counter(dict(answers.values_list("outcome").annotate(Count("pk"))))


def _run_for(version: Version, model: str, settings: Models) -> Run | None:
    """Find the run with these settings, or else the latest that can go on with them."""
    alike = version.runs.filter(purpose=PURPOSE, model=runs.model_name(model)).select_related("job").order_by("-pk")
    exact = alike.filter(fingerprint=digest(_as_identity(settings), sort_keys=True)).first()
    return exact or next((run for run in alike if _continues(run, settings)), None)


def _continues(run: Run, settings: Models) -> bool:
    """Whether a run can go on with these settings: it has no answers, or only the limit differs and its replies fit."""
    if run.state == Job.State.FAILED and not run.assignments.exists():
        return True
    limit = limit_in(settings.parameters) or settings.max_tokens or CLOSED_TOKENS + ROOM_TO_THINK
    own, wanted = (_as_identity(_without_limit(one)) for one in (Models.model_validate(run.settings), settings))
    return own == wanted and not run.model_calls.longer_than(limit).exists()


def _without_limit(settings: Models) -> Models:
    parameters = {name: value for name, value in settings.parameters.items() if name not in LIMIT_PARAMETERS}
    return settings.model_copy(update={"max_tokens": None, "parameters": parameters})


def _as_stored(settings: Models) -> dict[str, Any]:
    return settings.model_dump(mode="json", exclude=ABOUT_COST)


def _as_identity(settings: Models) -> dict[str, Any]:
    """Dump the settings that identify a run, without defaults, so that it is found after a setting is added."""
    return settings.model_dump(mode="json", exclude={"samples", *ABOUT_COST}, exclude_defaults=True)


def _left(version: Version, settings: Models, run: Run | None) -> tuple[list[tuple[ModelSession, int]], int]:
    """The sessions and samples that are not finished, or hold a failure, and how many there are in all."""
    planned = sessions(version, settings)
    every = [(session, sample) for sample in range(1, settings.samples + 1) for session in planned]
    if run is None:
        return every, len(every)
    whole = Q(state=Assignment.State.COMPLETED) & ~Q(trials__responses__outcome__in=runs.ASKED_AGAIN)
    finished = set(run.assignments.filter(whole).values_list("pseudonym", flat=True))
    return [pair for pair in every if pair[0].pseudonym(run.pk, pair[1]) not in finished], len(every)


def _rehearse(version: Version, settings: Models, session: ModelSession, rows: Mapping[str, Row]) -> Iterator[Request]:
    """The requests of a session, as they would be if each reply were one word and no condition skipped any."""
    script = script_of(version.pk)
    transcript = Transcript(settings, script)
    preview = Preview(script, session.arm, session.screens, rows.__getitem__)
    for page in (preview.sample(number) for number, step in enumerate(preview.steps) if step.try_number == 1):
        transcript.show(page)
        for field in fields_to_ask(page):
            yield transcript.ask(page, field)
            transcript.hear("Word")


def _values(heard: Mapping[str, Heard]) -> Sent:
    return {name: values for name, (_, values) in heard.items()}


class _ModelWalk:
    """One session. It always starts from its first screen, and what was already replied comes from the cache."""

    def __init__(self, run: Run, settings: Models, session: ModelSession, sample: int, begun: set[str]) -> None:
        now, pseudonym = timezone.now(), session.pseudonym(run.pk, sample)
        who = {"kind": Assignment.Kind.MODEL, "run": run, "sample": sample, "pseudonym": pseudonym}
        what = {"cell": session.cell, "arm": session.arm, "screens": [list(screen) for screen in session.screens]}
        self.assignment = Assignment(
            study_id=run.study_id, version_id=run.version_id, started_at=now, shown_at=now, **who, **what
        )
        self.transcript, self.replaces = Transcript(settings, script_of(run.version_id), sample), pseudonym in begun
        self.broken = False  # After a failure the transcript has a gap, so nothing later in it is asked.

    def converse(self) -> gateway.Conversation:
        page = current(self.assignment)
        while page.kind not in ("done", "closed"):
            self.transcript.show(page)
            heard = dict.fromkeys((field.name for field in page.fields), UNASKED)
            for field in fields_to_ask(page):
                if not self.broken and (not field.when or is_asked(self.assignment, field.name, _values(heard))):
                    call = yield self.transcript.ask(page, field)
                    self.transcript.hear(call.text)
                    self.broken = call.outcome == ModelCall.Outcome.FAILED
                    for name, (outcome, values) in self.transcript.read(page, field, call).items():
                        heard[name] = Replied(outcome, call.pk), values
            page = self._submit(page, heard)

    def _submit(self, page: Page, heard: dict[str, Heard]) -> Page:
        assignment = self.assignment
        # Not before it has to be, so that a stopped run leaves no empty rows.
        if assignment.pk is None and (page.kind != "instructions" or self.transcript.script.design.has_conditions):
            if self.replaces:
                Assignment.objects.filter(study=assignment.study_id, pseudonym=assignment.pseudonym).delete()
            assignment.save()
        sent, replies = _values(heard), {name: replied for name, (replied, _) in heard.items()}
        try:
            return submit(assignment, page.step, sent, replies=replies)
        except InvalidAnswers as invalid:  # A text that is too short or too long would not be taken from a person.
            unfit = {name: (replace(replies[name], outcome=Outcome.UNDECIDED), ()) for name in invalid.errors}
            return self._submit(page, heard | unfit)
