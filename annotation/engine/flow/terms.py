"""All that a person agrees to: the study's consent text, and what every study discloses."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from annotation.engine.flow.script import Script


@dataclass(frozen=True)
class Terms:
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


def terms_of(script: "Script") -> Terms:
    design, words = script.design, script.words
    stated = {"about_minutes": True, "payment": design.pay.base, "bonus": design.pay.per_correct}
    critiques = any(design.feedback_in(block.name) for block in design.block if block.enabled)
    cookie = not design.shared_computers
    disclosed = {"recorded": True, "cookie": cookie, "sent_to_model": critiques, "may_withdraw": True}
    facts, disclosures = (tuple(words[name] for name in each if each[name]) for each in (stated, disclosed))
    return Terms(facts, script.consent, words["recorded_title"], disclosures, words["time_limit"])
