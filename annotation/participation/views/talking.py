"""What a page's template is given of a live chat."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from annotation.engine.displays.base import Html
from annotation.engine.displays.markup import reply_html
from annotation.engine.flow.talk import Talk
from studytext.placeholders import fill

REPLY_HEADING = 3


def talk_context(talk: Talk, words: Mapping[str, str]) -> dict[str, Any]:
    count = ("talk_needed", talk.messages_needed) if talk.messages_needed else ("talk_left", talk.messages_left)
    reportable = [(turn, reply) for turn in reversed(talk.turns) for reply in turn.replies if reply.text]
    return {
        "talk": talk,
        "turns": [(turn, [(reply, _html(reply.text)) for reply in turn.replies]) for turn in talk.turns],
        "count": fill(words[count[0]], {"count": str(count[1])}) if talk.messages_left else "",
        "reportable": reportable,
        "is_side_by_side": talk.at_once > 1,
    }


@lru_cache(maxsize=4096)
def _html(reply: str) -> Html:
    return reply_html(reply, REPLY_HEADING)
