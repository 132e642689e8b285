"""Puts a Page into words for a model, and reads the reply. Nothing here changes a stimulus."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from annotation.engine.displays import DISPLAYS, Stimulus
from annotation.engine.flow.page import Field, Page
from annotation.engine.flow.script import Script
from annotation.engine.spec.model_settings import Models
from annotation.llm.exchange import Message, Request, estimate_tokens, one_of, schema_of
from annotation.llm.reasoning import without_thinking
from annotation.llm.replies import read_choice
from annotation.models import ModelCall, Response
from annotation.rationales.critic import critic_messages, critique_in

Outcome = Response.Outcome
CLOSED_TOKENS, OPEN_TOKENS = 256, 1024


class Transcript:
    """One conversation so far. What a person would have read waits here until a question is put."""

    def __init__(self, settings: Models, words: Mapping[str, str], sample: int = 1) -> None:
        self.settings, self.words, self.sample = settings, words, sample
        self.messages = [Message(role="system", content=settings.system)] if settings.system else []
        self.unread: list[str] = []

    def show(self, page: Page) -> None:
        if page.kind == "instructions":
            self.unread += [page.text.strip()] if self.settings.instructions else []
        elif page.kind == "reveal":
            self.unread += self._feedback(page)
        else:
            stimuli = map(_in_words, page.stimuli)
            self.unread += [page.text.strip(), *stimuli]

    def ask(self, page: Page, field: Field) -> Request:
        """The question is left out only where the stimulus can stand for it."""
        bare = not self.settings.question and len(page.fields) == 1 and page.stimuli
        parts, self.unread = [*self.unread, "" if bare else _question(field)], []
        self.messages.append(Message(role="user", content="\n\n".join(filter(None, parts))))
        if self._weighs(field):  # In one order, so that the cache answers for the other sides.
            texts = sorted(set(_sides(page).values()))
            return Request(messages=[], max_tokens=max(map(estimate_tokens, texts)), options=texts)
        is_shaped = self.settings.json_schema and field.options and not bare
        return replace(self.request(self.messages, field), schema=_schema(field) if is_shaped else None)

    def ask_for_critique(self, page: Page, field: Field, script: Script) -> Request:
        """All four parts at once, in a conversation of its own, from what the page shows and nothing else."""
        self.ask(page, field)  # So that a later question, such as how easy this was, has it in view.
        return self.request(critic_messages(page, script), field)

    def hear(self, text: str) -> None:
        self.messages.append(Message(role="assistant", content=without_thinking(text)))

    def read(self, page: Page, field: Field, call: ModelCall) -> tuple[str, Sequence[str]]:
        """The outcome, and the values that a browser would have sent."""
        if call.outcome != ModelCall.Outcome.REPLIED:
            return call.outcome, ()
        options, text = {option.value: option.label for option in field.options}, without_thinking(call.text).strip()
        if self._weighs(field):
            likeliest = [side for side, shown in _sides(page).items() if shown == call.text]
            values: Sequence[str] | None = likeliest if len(likeliest) == 1 else ()
        else:
            values = read_choice(call.text, options, field.many) if options else [text] * bool(text)
        return (Outcome.ANSWERED, values) if values else (Outcome.UNDECIDED, ())

    def request(self, messages: Sequence[Message], field: Field) -> Request:
        settings, is_single = self.settings, bool(field.options) and not field.many
        return Request(
            messages=list(messages),
            max_tokens=settings.max_tokens or (CLOSED_TOKENS if is_single else OPEN_TOKENS),
            temperature=settings.temperature or 0,
            options=[option.label for option in field.options] if is_single else [],
            sample=self.sample,
            parameters=settings.parameters,
            insists_on=[name for name in ("temperature", "max_tokens") if getattr(settings, name) is not None],
        )

    def _weighs(self, field: Field) -> bool:
        return field.kind == "pick" and self.settings.pick == "likelihood"

    def _feedback(self, page: Page) -> Iterator[str]:
        for verdict in page.verdicts:
            lines = (
                self.words["correct" if verdict.correct else "incorrect"],
                verdict.label * (len(page.verdicts) > 1),
            )
            yield "\n".join(filter(None, (*lines, f"{self.words['your_answer']} {verdict.answer}")))


def read_parts(page: Page, call: ModelCall, script: Script) -> dict[str, tuple[str, Sequence[str]]]:
    """As `Transcript.read`, for each part of a critique."""
    replied = call.outcome == ModelCall.Outcome.REPLIED
    critique = critique_in(call.text, page, script) if replied else None
    said = {field.name: getattr(critique, field.name, ()) for field in page.fields if field.critique}
    values = {name: [part] if isinstance(part, str) else part for name, part in said.items() if part}
    missing = Outcome.SKIPPED if critique else Outcome.UNDECIDED if replied else call.outcome
    return {name: (Outcome.ANSWERED, values[name]) if name in values else (missing, ()) for name in said}


def _in_words(stimulus: Stimulus) -> str:
    text = DISPLAYS[stimulus.display].for_model(stimulus)
    return f"{stimulus.caption}:\n{text}" if stimulus.caption else text


def _schema(field: Field) -> dict[str, object]:
    """The prompt does not mention it, so a server that ignores it gets an answer in plain words."""
    option = one_of(list(dict.fromkeys(option.label for option in field.options)))
    return schema_of(answer={"type": "array", "items": option, "minItems": 1} if field.many else option)


def _sides(page: Page) -> dict[str, str]:
    return {stimulus.side: stimulus.text for stimulus in page.stimuli if stimulus.side}


def _question(field: Field) -> str:
    lines = [field.label, field.part, field.help]
    if field.options:
        lines += ["Options:", *(f"- {o.label} ({o.hint})" if o.hint else f"- {o.label}" for o in field.options)]
        which = "every option that applies, separated by commas" if field.many else "exactly one of the options"
        lines.append(f"Reply with {which}, and nothing else.")
    elif field.min_length:
        lines.append(f"Write at least {field.min_length} characters.")
    return "\n".join(filter(None, lines))
