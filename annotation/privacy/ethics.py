"""What a review board asks about a study, worked out from its settings."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from annotation.engine import summary
from annotation.engine.compiler import Compiled
from annotation.engine.flow.conditions import answers_named_in
from annotation.engine.flow.script import Script
from annotation.engine.planning.cells import Cell
from annotation.engine.planning.plan import Plan, Slot
from annotation.engine.platforms import PLATFORMS
from annotation.engine.questions import Question
from annotation.engine.questions.chat import Chat
from annotation.engine.spec.blocks import Block
from annotation.engine.spec.schema import Design
from annotation.llm.backends import LOCAL, SCRIPTED
from annotation.llm.openai_server import named_host
from annotation.models import Study, Version
from annotation.studies import loading
from annotation.studies.version_cache import as_screens, design_of
from annotation.studies.versions import items_of
from studytext.platforms import LISTING_LABELS
from studytext.wording import counted, listed

Facts = Iterator[tuple[str, str]]
CHECKS = {
    "screener": "A wrong answer ends the study.",
    "comprehension": "Failing it {tries} ends the study.",
    "attention": "A wrong answer does not end the study, or reduce its pay.",
}


@dataclass(frozen=True)
class Review:
    compiled: Compiled
    study: Study | None = None  # Once it is loaded.

    @classmethod
    def of(cls, study: Study) -> "Review":
        version = study.version
        is_planned = version.state == Version.State.PLANNED
        return cls(_as_planned(version) if is_planned else loading.recompile(version), study)

    @property
    def design(self) -> Design:
        return self.compiled.design

    @cached_property
    def blocks(self) -> list[Block]:
        return [block for block in self.design.block if any(map(block.runs_in, self.design.arm_names))]

    @cached_property
    def platforms(self) -> list[str]:
        """The labels of the platforms that the study has been launched on."""
        launched = self.study.recruitments.all() if self.study else ()
        return sorted({recruitment.get_recruiter_display() for recruitment in launched})

    @property
    def uses_only_links(self) -> bool:
        return bool(self.platforms) and set(self.platforms).isdisjoint(LISTING_LABELS)

    @property
    def demographics_from(self) -> list[str]:
        """The platforms that it uses, or could use, which export demographics."""
        exporting = [platform.label for platform in PLATFORMS.values() if platform.has_demographics]
        return [label for label in exporting if label in self.platforms or not self.platforms]

    @property
    def questions(self) -> list[Question]:
        return [question for block in self.blocks for question in self.design.asked[block.name]]

    @property
    def has_free_text(self) -> bool:
        return bool(self.design.chats) or any(question.holds_free_text for question in self.questions)

    @property
    def sends_answers(self) -> bool:
        return bool(self.compiled.script.providers) or any(one.is_sent_to_a_model for one in self.questions)

    @cached_property
    def disclosures(self) -> list["Disclosure"]:
        return [found for describe in (_of_chats, *DISCLOSURES) if (found := describe(self))]

    @property
    def redirects(self) -> list[str]:
        return [url for url in (self.design.recruit.completion_url, self.design.recruit.screen_out_url) if url]

    def procedure(self) -> Facts:
        design, slots = self.design, self.compiled.plan.slots
        eligibility, lengths = design.recruit.eligibility.words, [len(slot.screens) for slot in slots]
        yield "People", f"{self._at_most}{len(slots):,} to finish. Whoever drops out is replaced."
        possible = f"Not launched yet. It can use {', '.join(LISTING_LABELS)} or a link."
        yield "Recruited by", ", ".join(self.platforms) or possible
        yield "Eligibility", eligibility and f"People must {eligibility}. A platform checks this, and a link does not."
        yield "Time", f"About {design.minutes:g} minutes. A place is held for {design.hold_minutes:g}."
        yield (
            "Screens",
            " to ".join(f"{n:,}" for n in dict.fromkeys((min(lengths), max(lengths)))) + " for each person.",
        )
        if follows := design.recruit.follows:
            who = f"Only its finishers take part, {follows.after_days:g} days after they finished."
            linked = "Their answers to both are linked, and a withdrawal covers both."
            yield "Follows", f'The study "{follows.study}". {who} {linked}'
        yield "Language", design.language
        yield "Conditions", ", ".join(arm.name for arm in design.arm) + ". No page names one." * bool(design.arm)
        for block in (block for block in self.blocks if block.check):
            effect = CHECKS[str(block.check)].format(tries=counted(block.tries, "time"))
            yield f'{str(block.check).capitalize()} check "{block.name}"', effect
        yield "Debrief", "On the last page." if self.compiled.script.debrief else "None."
        yield "Exclusion rules", (rules := ", ".join(design.analysis.exclude)) and f"{rules}. They never change pay."
        yield "Contact shown", design.contact or "None. The pages name no contact, unless the consent text does."

    def pay(self) -> Facts:
        pay, cost = self.design.pay, summary.cost_of(self.compiled)
        ends_early = any(block.check in ("screener", "comprehension") for block in self.blocks)
        top_up = f"Up to {pay.format(pay.most_top_up)}, to bring slower people to {pay.format(pay.hourly)} an hour."
        yield "For finishing", pay.format(pay.base) if pay.base else "Nothing."
        yield "Bonus", f"{pay.format(pay.per_correct)} for each correct answer." if pay.per_correct else ""
        yield "Top-up", top_up if pay.hourly else ""
        yield "Hourly rate", f"{pay.span(cost.hourly_least, cost.hourly_most)}, at {self.design.minutes:g} minutes."
        yield "If a check ends the study", (pay.format(pay.screen_out) if pay.screen_out else "Nothing.") * ends_early
        yield "For stopping part-way", "Nothing, unless a researcher adds a payment."
        yield "If a chat fails, or they report a reply", "As for finishing." * bool(self.design.chats)
        yield "After withdrawing", "What was earned stays owed, with any bonus for correct answers so far."
        yield "In all", f"{self._at_most}{pay.span(cost.least, cost.most)}, before fees and top-ups."

    def models(self) -> Facts:
        """List the models that the study names or has used, and where each runs."""
        used = self.study.runs.values_list("model", flat=True) if self.study else ()
        for model in sorted({*used, *(model for one in self.disclosures for model in one.models)}):
            server = model.partition(":")[0].strip().lower()
            sent = "" if server in (LOCAL, SCRIPTED) else f"Sent to {named_host(server)}, as now set."
            yield model, sent or "On this server. Nothing is sent."

    @property
    def _at_most(self) -> str:
        return "At most " if self.compiled.needs_generation else ""


@dataclass(frozen=True)
class Disclosure:
    """What a feature adds to the packet, as plain text."""

    stored: str = ""  # What it makes from people's answers. A withdrawal must erase that: see `results.erasure`.
    answers_sent: str = ""  # The statement that people's answers go to a model, in a few words.
    answers_sent_details: str = ""
    items_sent: str = ""
    models: Sequence[str] = ()  # Those that the study file names.
    prompts: Mapping[str, str] = field(default_factory=dict)  # Each that holds a participant's words, by name.
    samples_note: str = ""  # How the sample screens differ from the real ones.


DISCLOSURES: list[Callable[[Review], Disclosure | None]] = []


def _of_chats(review: Review) -> Disclosure | None:
    script, chats = review.compiled.script, [one for one in review.questions if isinstance(one, Chat)]
    if not chats:
        return None
    prompts = {f"{chat.name} {kind}": getattr(chat, kind) for chat in chats for kind in ("system", "opening")}
    answers = listed(f'"{name}"' for name in answers_named_in(*prompts.values()))
    return Disclosure(
        stored="The messages of their chats, the models' replies and requests, and any report of a reply",
        answers_sent="What participants write in a chat is sent to a language model." * bool(script.providers),
        answers_sent_details=f"It is run by: {', '.join(script.providers)}. "
        + f"Their answers to {answers} are sent too. " * bool(answers)
        + "No id, pseudonym or time goes with it, and their own id is masked if they type it. Anything else is sent as "
        "they wrote it. Replies are shown unchecked. People can report one and stop, with full pay.",
        models=[model for chat in chats for model in chat.models],
        prompts={name: text for name, text in prompts.items() if text},
        samples_note="The chats in them have scripted replies.",
    )


def _as_planned(version: Version) -> Compiled:
    items = {item.key: item for item in items_of(version.pk)}
    stored = version.slots.order_by("rank").values_list("cell", "arm", "replicate", "screens")
    slots = [Slot(Cell(cell, arm, ()), replicate, as_screens(screens)) for cell, arm, replicate, screens in stored]
    return Compiled(version.study.slug, Script(design_of(version), version.texts), items, Plan((), slots), {}, ())
