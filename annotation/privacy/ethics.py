"""What a review board asks about a study, worked out from its settings."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from annotation.engine import summary
from annotation.engine.compiler import Compiled
from annotation.engine.flow.script import Script
from annotation.engine.planning.cells import Cell
from annotation.engine.planning.items import Item
from annotation.engine.planning.plan import Plan, Slot
from annotation.engine.spec.schema import Block, Design
from annotation.llm.openai_server import named_host
from annotation.models import Study, Version
from annotation.studies import loading
from annotation.studies.version_cache import as_screens, design_of
from studytext.wording import counted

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
        return cls(
            _as_planned(version) if version.state == Version.State.PLANNED else loading.recompile(version), study
        )

    @property
    def design(self) -> Design:
        return self.compiled.design

    @cached_property
    def blocks(self) -> list[Block]:
        return [block for block in self.design.block if any(map(block.runs_in, self.design.arm_names))]

    @cached_property
    def platforms(self) -> list[str]:
        """Those that it has been launched on."""
        launched = self.study.recruitments.all() if self.study else ()
        return sorted({recruitment.get_recruiter_display() for recruitment in launched})

    @property
    def has_feedback(self) -> bool:
        return any(self.design.feedback_in(block.name) for block in self.blocks)

    @property
    def has_free_text(self) -> bool:
        asked = (question for block in self.blocks for question in self.design.asked[block.name])
        return any(question.kind in ("text", "feedback") for question in asked)

    @property
    def redirects(self) -> list[str]:
        return [url for url in (self.design.recruit.completion_url, self.design.recruit.screen_out_url) if url]

    @property
    def prompts(self) -> dict[str, str]:
        """Each that holds a participant's words, before it is filled in."""
        kit = self.compiled.script.kit.prompts if self.has_feedback else {}
        return {
            name: f"{kit[name].system}\n\n{kit[name].user}".strip() for name in ("revision", "judge") if name in kit
        }

    def procedure(self) -> Facts:
        design, slots = self.design, self.compiled.plan.slots
        eligibility, lengths = design.recruit.eligibility.words, [len(slot.screens) for slot in slots]
        yield (
            "People",
            f"{'At most ' * self.compiled.needs_generation}{len(slots):,} to finish. Whoever drops out is replaced.",
        )
        yield "Recruited by", ", ".join(self.platforms) or "Not launched yet. It can use Prolific, MTurk or a link."
        yield "Eligibility", eligibility and f"People must {eligibility}. A platform checks this, and a link does not."
        yield "Time", f"About {design.minutes:g} minutes. A place is held for {design.hold_minutes:g}."
        yield (
            "Screens",
            " to ".join(f"{n:,}" for n in dict.fromkeys((min(lengths), max(lengths)))) + " for each person.",
        )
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
        yield "Hourly rate", f"{self._span(cost.hourly_least, cost.hourly_most)}, at {self.design.minutes:g} minutes."
        yield "If a check ends the study", (pay.format(pay.screen_out) if pay.screen_out else "Nothing.") * ends_early
        yield "For stopping part-way", "Nothing, unless a researcher adds a payment."
        yield "After withdrawing", "What was earned stays owed, with any bonus for correct answers so far."
        yield (
            "In all",
            f"{'At most ' * self.compiled.needs_generation}"
            f"{self._span(cost.least, cost.most)}, before fees and top-ups.",
        )

    def models(self) -> Facts:
        """Those that the study names or has used, and where each runs."""
        settings, used = self.design.rationales, self.study.runs.values_list("model", flat=True) if self.study else ()
        for model in sorted({*used, *filter(None, [settings.model if settings else ""])}):
            server = model.partition(":")[0].strip().lower()
            yield (
                model,
                "On this server. Nothing is sent." if server == "hf" else f"Sent to {named_host(server)}, as now set.",
            )

    def _span(self, least: Decimal, most: Decimal) -> str:
        return " to ".join(map(self.design.pay.format, dict.fromkeys((least, most))))


def _as_planned(version: Version) -> Compiled:
    items = {key: Item(key, columns) for key, columns in version.items.values_list("key", "columns")}
    stored = version.slots.order_by("rank").values_list("cell", "arm", "replicate", "screens")
    slots = [Slot(Cell(cell, arm, ()), replicate, as_screens(screens)) for cell, arm, replicate, screens in stored]
    return Compiled(version.study.slug, Script(design_of(version), version.texts), items, Plan((), slots), {}, ())
