"""The `chat` display: a conversation, in OpenAI's layout or ShareGPT's.

The list of turns can be inside an object, under `messages`, `conversations` or `conversation`. Each turn is Markdown,
and tool calls and their results are code. No other field of a turn is shown, since it may name the model. An image
inside a turn is replaced by a note, and `validate` warns of it.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from annotation.engine.displays.base import Display, Stimulus, StudyTexts
from annotation.engine.displays.markdown import STYLES
from annotation.engine.displays.markup import reply_html
from annotation.engine.tables.nested import structure_in
from annotation.engine.tables.records import as_text
from annotation.llm.exchange import storable

ROLES = {
    **dict.fromkeys(("system", "developer"), "system"),
    **dict.fromkeys(("user", "human", "prompter"), "user"),
    **dict.fromkeys(
        ("assistant", "gpt", "chatgpt", "model", "bot", "ai", "bard", "bing", "function_call"), "assistant"
    ),
    **dict.fromkeys(("tool", "function", "observation"), "tool"),
}
WRAPPERS = ("messages", "conversations", "conversation")
NOT_SHOWN = "[{} not shown]"
SHAPE = 'Write a list of turns, such as [{"role": "user", "content": "..."}] or [{"from": "human", "value": "..."}].'


class Turn(NamedTuple):
    role: str  # One of `ROLES`, or else a speaker's name as it is written.
    content: str  # Markdown.


def turns_in(cell: str) -> list[Turn]:
    """Read a conversation, without any field that may name its model. Empty for any other cell."""
    found = structure_in(cell)
    found = next((found[key] for key in WRAPPERS if key in found), None) if isinstance(found, dict) else found
    turns = [_turn(entry) for entry in found] if isinstance(found, list) else []
    return [turn for turn in turns if turn] if all(turns) else []


def _turn(entry: Any) -> Turn | None:
    if not isinstance(entry, dict) or not entry.keys() & {"content", "value", "tool_calls"}:
        return None
    if not isinstance(speaker := entry.get("role", entry.get("from")), str):
        return None
    role, content = ROLES.get(speaker.strip().lower(), speaker), entry.get("content", entry.get("value"))
    said = "\n\n".join(map(_part, content)) if isinstance(content, list) else as_text(content)
    calls = entry["tool_calls"] if isinstance(entry.get("tool_calls"), list) else []
    is_data = role == "tool" or structure_in(said) is not None
    parts = [_fenced(said) if said and is_data else said, *map(_call, calls)]
    return Turn(storable(role), storable("\n\n".join(filter(None, parts))))


def _part(part: Any) -> str:
    if not isinstance(part, dict):
        return as_text(part)
    return as_text(part["text"]) if "text" in part else NOT_SHOWN.format(as_text(part.get("type", "part")))


def _call(call: Any) -> str:
    function = call.get("function", call) if isinstance(call, dict) else call
    if not isinstance(function, dict):
        return _fenced(as_text(function))
    return _fenced(f"{as_text(function.get('name'))}({as_text(function.get('arguments'))})")


def _fenced(data: str) -> str:
    fence = "~" * (3 + data.count("~"))
    return f"{fence}\n{data}\n{fence}"


class ChatDisplay(Display):
    """Shows each turn under its speaker, as Markdown."""

    template = "participation/displays/chat.html"
    assets = STYLES
    phrases = "chat_"
    shows_json = True

    def suits(self, cell: str) -> bool:
        return bool(turns_in(cell))

    def fault(self, cell: str) -> tuple[str, str] | None:
        return ("it is no conversation", SHAPE) if cell.strip() not in ("", "[]") and not self.suits(cell) else None

    def caveat(self, cell: str) -> tuple[str, str] | None:
        if any(" not shown]" in turn.content for turn in turns_in(cell)):
            return "has a turn with a part that is not text", "People see a note in its place. Show images in a column."
        return None

    def prepare(self, stimulus: Stimulus, row: Mapping[str, str], study: StudyTexts) -> Stimulus:
        turns = turns_in(stimulus.text)
        data = tuple((role, study.words[f"chat_{role}"] if role in ROLES else role, said) for role, said in turns)
        return replace(stimulus, text="\n\n".join(f"{speaker}: {said}" for _, speaker, said in data), data=data)

    def context(self, stimulus: Stimulus) -> dict[str, Any]:
        turns: Any = stimulus.data
        return {"turns": [(role, who, reply_html(said, stimulus.top_heading)) for role, who, said in turns]}
