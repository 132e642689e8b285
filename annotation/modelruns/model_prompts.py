"""Puts a Page into words for a model, and reads the reply. Nothing here changes a stimulus."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from annotation.core import media_storage
from annotation.engine.displays import DISPLAYS, Stimulus
from annotation.engine.flow.page import Page
from annotation.engine.flow.script import Script
from annotation.engine.media import Media
from annotation.engine.questions.base import Field
from annotation.engine.questions.closed import Closed
from annotation.engine.spec.model_settings import Models
from annotation.llm.exchange import Clip, Image, Message, Request, estimate_tokens
from annotation.llm.reasoning import without_thinking
from annotation.models import ModelCall, Response

Outcome = Response.Outcome
CLOSED_TOKENS, OPEN_TOKENS = 256, 1024


class Transcript:
    """One conversation so far. What a person would have read waits here until a question is put."""

    def __init__(self, settings: Models, script: Script, sample: int = 1) -> None:
        self.settings, self.script, self.sample = settings, script, sample
        self.opening = [Message(role="system", content=settings.system)] if settings.system else []
        self.messages, self.screen = list(self.opening), 0
        self.unread: list[str | Media] = []
        self.instructions: list[str | Media] = []

    def show(self, page: Page) -> None:
        """Without `history`, each screen starts a fresh conversation, which its steps then share."""
        if page.progress != self.screen and not self.settings.history:
            self.messages, self.unread, self.screen = list(self.opening), list(self.instructions), page.progress
        if page.kind == "instructions":
            read: list[str | Media] = [page.filled_text.strip(), *page.media] if self.settings.instructions else []
            self.unread, self.instructions = self.unread + read, self.instructions + read
        elif page.kind == "reveal":
            self.unread += self._verdicts(page)
        else:
            shown = (part for one in page.stimuli for part in _captioned(one))
            self.unread += [page.filled_text.strip(), *page.media, *shown]

    def ask(self, page: Page, field: Field) -> Request:
        """Make the request for a field, or for its whole group. A lone question can be left to the stimulus."""
        kind, bare = field.kind_class, not self.settings.question and len(page.fields) == 1 and page.stimuli
        parts, self.unread = [*self.unread, "" if bare else kind.prompt(field)], []
        self.messages.append(_message(list(filter(None, parts))))
        if own := kind.own_conversation(page, self.script):  # Later questions still have this one in view.
            return self._request(own, field)
        if self._by_likelihood(field):  # In one order, so that the cache answers for the other sides.
            texts = sorted(set(_sides(page).values()))
            return Request(messages=[], max_tokens=max(map(estimate_tokens, texts)), options=texts)
        schema = kind.reply_schema(field) if self.settings.json_schema and not bare else None
        return replace(self._request(self.messages, field), schema=schema)

    def hear(self, text: str) -> None:
        self.messages.append(Message(role="assistant", content=without_thinking(text)))

    def read(self, page: Page, field: Field, call: ModelCall) -> dict[str, tuple[str, Sequence[str]]]:
        """For each field that the call was about, the outcome and the values that a browser would have sent."""
        names = [one.name for one in page.fields if one.group == field.group] if field.group else [field.name]
        if call.outcome != ModelCall.Outcome.REPLIED:
            return dict.fromkeys(names, (call.outcome, ()))
        if self._by_likelihood(field):
            likeliest = [side for side, shown in _sides(page).items() if shown == call.text]
            said: Mapping[str, Sequence[str]] = {field.name: likeliest} if len(likeliest) == 1 else {}
        else:
            said = field.kind_class.read_group(field, call.text, page, self.script)
        missing = Outcome.SKIPPED if said else Outcome.UNDECIDED
        return {name: (Outcome.ANSWERED, said[name]) if name in said else (missing, ()) for name in names}

    def _request(self, messages: Sequence[Message], field: Field) -> Request:
        settings, is_single = self.settings, issubclass(field.kind_class, Closed) and not field.many
        return Request(
            messages=list(messages),
            max_tokens=settings.max_tokens or (CLOSED_TOKENS if is_single else OPEN_TOKENS),
            temperature=settings.temperature or 0,
            options=[option.label for option in field.options] if is_single else [],
            sample=self.sample,
            parameters=settings.parameters,
            insists_on=[name for name in ("temperature", "max_tokens") if getattr(settings, name) is not None],
            read_media=media_storage.served,
        )

    def _by_likelihood(self, field: Field) -> bool:
        return (
            field.kind_class.compares_texts
            and issubclass(field.kind_class, Closed)
            and self.settings.pick == "likelihood"
        )

    def _verdicts(self, page: Page) -> Iterator[str]:
        words = self.script.words
        for verdict in page.verdicts:
            lines = (words["correct" if verdict.correct else "incorrect"], verdict.label * (len(page.verdicts) > 1))
            yield "\n".join(filter(None, (*lines, f"{words['your_answer']} {verdict.answer}")))


def fields_to_ask(page: Page) -> list[Field]:
    """The fields that each take a request. The first of a group stands for all of it."""
    first = {field.group: field for field in reversed(page.fields)}
    return [field for field in page.fields if not field.group or field is first[field.group]]


def _captioned(stimulus: Stimulus) -> Iterator[str | Media]:
    display = DISPLAYS[stimulus.display]
    text = display.for_model(stimulus)
    yield f"{stimulus.caption}:\n{text}" if stimulus.caption else text
    yield from filter(None, [display.media(stimulus)])


def _message(parts: Sequence[str | Media]) -> Message:
    message = Message(role="user", content="\n\n".join(part for part in parts if isinstance(part, str)))
    if any(isinstance(part, Media) for part in parts):
        message["parts"] = [part if isinstance(part, str) else _reference(part) for part in parts]
    return message


def _reference(media: Media) -> Image | Clip:
    if media.kind == "audio":
        return Clip(digest=media.digest, type=media.type, seconds=media.seconds)
    return Image(digest=media.digest, type=media.type, pixels=media.width * media.height)


def _sides(page: Page) -> dict[str, str]:
    return {one.side: DISPLAYS[one.display].for_model(one) for one in page.stimuli if one.side}
