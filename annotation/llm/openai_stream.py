"""Puts a streamed chat completion together, so that it is read as any other."""

from collections.abc import Callable, Iterable
from typing import Any

LONGEST_REPLY = 1_000_000  # Characters. No limit on tokens allows so many, so a server that sends more ignores it.


class Assembly:
    def __init__(self, on_text: Callable[[str], object]) -> None:
        self.on_text, self.text, self.refusal = on_text, "", ""
        self.finish_reason: Any = None
        self.about: dict[str, Any] = {}

    def take(self, chunks: Iterable[Any]) -> None:
        for chunk in (chunk for chunk in chunks if isinstance(chunk, dict)):
            self.about |= {name: chunk[name] for name in ("id", "model", "usage") if chunk.get(name)}
            match chunk.get("choices"):
                case [dict(choice), *_]:
                    self._add(choice)
            if len(self.text) + len(self.refusal) > LONGEST_REPLY:
                self.finish_reason = "length"
                return

    def _add(self, choice: dict[str, Any]) -> None:
        self.finish_reason = choice.get("finish_reason") or self.finish_reason
        delta = choice["delta"] if isinstance(choice.get("delta"), dict) else {}
        self.refusal += more if isinstance(more := delta.get("refusal"), str) else ""
        if isinstance(more := delta.get("content"), str) and more:
            self.text += more
            self.on_text(self.text)

    @property
    def completion(self) -> dict[str, Any]:
        """A stream that never said why it ended was broken off, and counts as one that the server gave up on."""
        message = {"role": "assistant", "content": self.text, "refusal": self.refusal or None}
        return self.about | {"choices": [{"message": message, "finish_reason": self.finish_reason or "error"}]}
