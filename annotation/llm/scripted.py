"""A stand-in for a chat model, with fixed replies. It needs no key, and sends nothing anywhere."""

import re
import time
from collections.abc import Sequence

from annotation.llm.exchange import Reply, Request, estimate_tokens

MARK = "*Scripted reply: no model wrote this for you.*"
SECONDS_A_WORD = 0.03
# Model-written.
REPLIES = (
    "That is a fair point. What would change your mind about it?",
    "Here are three things to weigh:\n\n1. **The evidence** on each side.\n2. **Who is affected**, and how much.\n"
    "3. **What it costs** to be wrong.\n\nWhich matters most to you?",
    "I see it a little differently. Could you give me an example from your own life?",
    "| Option | Good | Bad |\n|---|---|---|\n| Act now | Quick | Hard to undo |\n| Wait | Safe | Slow |\n\n"
    "I would start with the smallest step that teaches you something.",
    "Thank you, that is clear. Is there a part of it that you are less sure about?",
)


def scripted_reply(name: str, turn: int) -> str:
    """Each name goes through the same replies, from a start that its first letter gives."""
    return f"{MARK}\n\n{REPLIES[(ord(name[0]) + turn) % len(REPLIES)]}"


class ScriptedBackend:
    identity = "scripted"
    ranks = takes_media = False
    batch_size, most_at_once = 1, 1_000

    def __init__(self, name: str) -> None:
        self.name = name

    def prepare(self) -> None:
        pass

    def complete(self, requests: Sequence[Request]) -> list[Reply]:
        return [self._complete(request) for request in requests]

    def _complete(self, request: Request) -> Reply:
        text = scripted_reply(self.name, sum(message["role"] == "user" for message in request.messages))
        if request.on_text:
            for space in re.finditer(" ", text):
                time.sleep(SECONDS_A_WORD)
                request.on_text(text[: space.start()])
        used = request.estimated_input_tokens, min(request.max_tokens, estimate_tokens(text))
        return Reply("replied", text, {"messages": list(request.messages)}, None, self.identity, *used)
