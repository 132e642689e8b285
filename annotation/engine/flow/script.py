"""A design with its texts, from which the consent and each screen's page are made."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property

from annotation.engine.displays import DISPLAYS
from annotation.engine.displays.markup import files_named_in
from annotation.engine.flow.conditions import answers_named_in
from annotation.engine.flow.page import Page, asked_on, stimuli_of
from annotation.engine.media import Media, media_among
from annotation.engine.planning.items import Row
from annotation.engine.planning.plan import Screen
from annotation.engine.spec.parts import Part
from annotation.engine.spec.schema import Design
from annotation.llm.backends import provider_of
from studytext.matching import fold
from studytext.placeholders import fill

CONSENT, INSTRUCTIONS, DEBRIEF = "consent.md", "instructions.md", "debrief.md"
MOST_CACHED_PAGES = 1024


@dataclass(frozen=True)
class Terms:
    """All that a person agrees to: the study's consent text, and what every study discloses. Its repr is hashed."""

    facts: tuple[str, ...]  # The time and the pay.
    consent: str  # Markdown.
    heading: str
    disclosures: tuple[str, ...]
    time_limit: str

    @property
    def text(self) -> str:
        """As Markdown, in the order of the page."""
        facts = "\n".join(f"- {fact}" for fact in self.facts)
        return "\n\n".join([facts, self.consent.strip(), f"## {self.heading}", *self.disclosures, self.time_limit])


@dataclass(frozen=True)
class Script:
    design: Design
    texts: Mapping[str, str]
    # Not an lru_cache, because a Script is pickled.
    _pages: dict[object, Page] = field(default_factory=dict, init=False, repr=False, compare=False)

    @cached_property
    def facts(self) -> dict[str, str]:
        """The values that a text or phrase can name in braces, so that it cannot drift from the study file."""
        pay = self.design.pay
        amounts = {name: self._money(getattr(pay, name)) for name in ("base", "per_correct", "screen_out")}
        return amounts | {"minutes": f"{self.design.minutes:g}", "time_limit": f"{self.design.hold_minutes:g}"}

    def _money(self, amount: Decimal) -> str:
        pay, (whole, cents) = self.design.pay, f"{amount:.2f}".split(".")
        parts = {"amount": pay.format(amount), "whole": whole, "cents": cents, "currency": pay.currency}
        return fill(self.design.words["money"], parts)

    @cached_property
    def words(self) -> dict[str, str]:
        return {name: fill(phrase, self.facts) for name, phrase in self.design.words.items()}

    @cached_property
    def filled(self) -> dict[str, str]:
        return {name: fill(text, self.facts) for name, text in self.texts.items()}

    @property
    def consent(self) -> str:
        return self.filled.get(CONSENT, self.words["consent"])

    @cached_property
    def terms(self) -> Terms:
        design, words = self.design, self.words
        stated = {"about_minutes": True, "payment": design.pay.base, "bonus": design.pay.per_correct}
        asked = (question for block in design.block if block.enabled for question in design.asked[block.name])
        cookie, sent_to_model = not design.shared_computers, any(question.is_sent_to_a_model for question in asked)
        disclosed = {"recorded": True, "audio_recorded": "audio" in design.items.display.values(), "cookie": cookie}
        disclosed |= {"sent_to_model": sent_to_model, "wave_linked": design.is_follow_up}
        facts, disclosures = (tuple(words[name] for name in each if each[name]) for each in (stated, disclosed))
        disclosures += (*self._about_chats(), words["may_withdraw"])
        return Terms(facts, self.consent, words["recorded_title"], disclosures, words["time_limit"])

    @cached_property
    def providers(self) -> tuple[str, ...]:
        """Who gets people's words in a chat. A scripted model sends them to nobody."""
        chats = self.design.every_chat
        named = ((chat, provider_of(model)) for chat in chats for model in chat.models)
        found = (chat.providers or name or self.words["talk_own_server"] for chat, name in named if name is not None)
        return tuple(sorted(set(found)))

    def _about_chats(self) -> list[str]:
        chats, words = self.design.every_chat, self.words
        sends_answers = any(answers_named_in(chat.system, chat.opening) for chat in chats)
        sent = fill(words["talk_sent"], {"providers": ", ".join(self.providers)})
        said: dict[str, object] = {sent: self.providers, words["talk_answers_sent"]: self.providers and sends_answers}
        said |= {words["talk_scripted"]: any(chat.is_scripted for chat in chats), words["talk_may_stop"]: chats}
        return [text for text, applies in said.items() if applies]

    @cached_property
    def consent_hash(self) -> str:
        """A hash of all that a person agrees to: the text, the pay and the time."""
        shown = (media.digest for media in self.media_in(self.consent))
        return hashlib.sha256(repr((self.terms, self.facts, *shown)).encode()).hexdigest()[:16]

    @cached_property
    def media(self) -> dict[str, Media]:
        """The version's images and clips, by the names that its cells and texts give them."""
        return media_among(self.texts)

    @cached_property
    def media_by_digest(self) -> dict[str, Media]:
        return {media.digest: media for media in self.media.values()}

    def media_in(self, markdown: str) -> tuple[Media, ...]:
        return tuple(self.media[name] for name in files_named_in(markdown) if name in self.media)

    @property
    def debrief(self) -> str:
        return self.filled.get(DEBRIEF, "")

    @cached_property
    def recalled(self) -> frozenset[str]:
        """The folded names of the answers that a condition or a text depends on."""
        design = self.design
        texts = [text for name, text in self.texts.items() if name in self.pages_of_text]
        texts += [part.text for parts in design.parts.values() for part in parts]
        texts += [text for question in design.question for text in question.templates.values()]
        tested = (name for when in design.conditions for name in when)
        return frozenset([*map(fold, tested), *answers_named_in(*texts)])

    def recalls(self, stored_as: str) -> bool:
        """Whether anything depends on the answers with this stored name, or on those of its whole question."""
        name = fold(stored_as)
        return name in self.recalled or any(name.startswith(f"{whole}.") for whole in self.recalled)

    @cached_property
    def pages_of_text(self) -> set[str]:
        """The files that people read after their consent."""
        named = [arm.instructions for arm in self.design.arm] + [block.instructions for block in self.design.block]
        return {INSTRUCTIONS, DEBRIEF, *filter(None, named)} & self.texts.keys()

    def page(self, screen: Screen, row: Row, part: Part | None = None) -> Page:
        """The content of a screen or of one part, before any earlier answer changes it. So it is cached."""
        part = part or self.design.whole[screen.block]
        key = screen, part.number, part.shown, len(part.questions), tuple(row.items())
        if (page := self._pages.get(key)) is None:
            if len(self._pages) >= MOST_CACHED_PAGES:
                self._pages.clear()
            page = self._pages[key] = self._make_page(screen, row, part)
        return page

    def _make_page(self, screen: Screen, row: Row, part: Part) -> Page:
        block, shown = self.design.blocks[screen.block], stimuli_of(self.design, screen, row, part)
        page = Page(
            kind="chat" if part.is_chat else "trial" if part.shown or part.step or part.replies else "survey",
            text=(text := fill(part.text, self.facts)),
            media=self.media_in(text),
            stimuli=tuple(DISPLAYS[one.display].prepare(one, row, self) for one in shown),
            fields=tuple(asked.field for asked in asked_on(self.design, screen, row, part)),
        )
        return replace(page, play_to_end=True) if block.play_to_end and page.clips else page
