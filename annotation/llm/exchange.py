"""What passes between the gateway and a backend."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NotRequired, Protocol, TypedDict

CHARACTERS_PER_TOKEN = 3  # Fewer than English needs, so that estimates err upwards.
ROOM_TO_THINK = 8192  # Tokens that are added to a limit which the study left open, once a reply has been cut off.
LIMIT_PARAMETERS = ("max_completion_tokens", "max_tokens")
# PostgreSQL refuses NUL, and half of a surrogate pair cannot be encoded at all.
UNSTORABLE = re.compile("[\0\ud800-\udfff]")
DEEPEST = 30
PIXELS_PER_TOKEN, LEAST_IMAGE_TOKENS = 750, 1_100  # Providers differ, and most charge less.
CLIP_TOKENS_PER_SECOND, LEAST_CLIP_TOKENS = 40, 750  # Likewise. Some servers pad a clip to 30 seconds.


class Image(TypedDict):
    """Stands for an image in a request, in its cache key and in its record."""

    digest: str
    type: str
    pixels: int


class Clip(TypedDict):
    """Stands for a sound clip in the same way."""

    digest: str
    type: str
    seconds: float


class Message(TypedDict):
    role: str
    content: str
    parts: NotRequired[list[str | Image | Clip]]  # Only if it has media: those and the pieces of `content`, in order.


@dataclass(frozen=True)
class Request:
    """All that decides a reply, apart from the model."""

    messages: Sequence[Message]  # With none, the options are whole texts, each ranked by its own likelihood.
    max_tokens: int
    temperature: float = 0
    options: Sequence[str] = ()  # If given, a backend that can rank them replies with the likeliest.
    sample: int = 1
    parameters: Mapping[str, Any] = field(default_factory=dict)  # Sent to an API as they are.
    insists_on: Sequence[str] = ()  # Settings that the study chose itself, which a backend may not drop or change.
    schema: Mapping[str, Any] | None = None  # The JSON to reply in, if the server can hold a model to it.
    limit_setting: str = "models.max_tokens"  # Where in study.toml `max_tokens` can be raised.
    may_be_cut: bool = False  # Whether a reply that is cut off is still of use.
    read_media: Callable[[str], bytes] | None = field(default=None, compare=False)  # Given its digest.
    # If set, the reply is streamed, and this is given all its text so far each time that more comes.
    on_text: Callable[[str], object] | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        """Let a token limit among the study's own parameters override `max_tokens`."""
        if limit := limit_in(self.parameters):
            object.__setattr__(self, "max_tokens", limit)
            object.__setattr__(self, "insists_on", sorted({*self.insists_on, "max_tokens"}))

    @property
    def highest_limit(self) -> int:
        return self.max_tokens + (0 if "max_tokens" in self.insists_on else ROOM_TO_THINK)

    def limited_to(self, limit: int) -> "Request":
        parameters = {name: limit if name in LIMIT_PARAMETERS else value for name, value in self.parameters.items()}
        return replace(self, max_tokens=limit, parameters=parameters)

    @property
    def estimated_input_tokens(self) -> int:
        texts = [message["content"] for message in self.messages] or self.options
        return sum(estimate_tokens(text) + 4 for text in texts) + sum(map(_media_tokens, self.media))

    @property
    def media(self) -> list[Image | Clip]:
        return [part for message in self.messages for part in message.get("parts", ()) if not isinstance(part, str)]

    def most_output_tokens(self, is_ranked: bool) -> int:
        return max(map(estimate_tokens, self.options)) + 2 if is_ranked and self.options else self.max_tokens


def limit_in(parameters: Mapping[str, Any]) -> int | None:
    limits = (parameters.get(name) for name in LIMIT_PARAMETERS)
    return next((limit for limit in limits if type(limit) is int and 0 < limit <= 10**8), None)


def schema_of(**fields: Mapping[str, Any]) -> dict[str, Any]:
    """A JSON object with exactly these fields."""
    return {"type": "object", "properties": fields, "required": list(fields), "additionalProperties": False}


def one_of(labels: Sequence[str]) -> dict[str, Any]:
    return {"type": "string", "enum": list(labels)}


def estimate_tokens(text: str) -> int:
    """Estimate a text's tokens from its bytes, because non-Latin scripts take about a token for each character."""
    return -(-len(text.encode()) // CHARACTERS_PER_TOKEN)


def _media_tokens(media: Mapping[str, Any]) -> int:
    if "seconds" in media:
        return max(LEAST_CLIP_TOKENS, math.ceil(media["seconds"] * CLIP_TOKENS_PER_SECOND))
    return max(LEAST_IMAGE_TOKENS, media["pixels"] // PIXELS_PER_TOKEN)


@dataclass(frozen=True)
class Reply:
    outcome: Literal["replied", "refused", "truncated", "failed"]
    text: str = ""
    sent: Mapping[str, Any] = field(default_factory=dict)  # What the model was really given.
    raw: Any = None  # What really came back, as JSON.
    served_model: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
    error: str = ""
    # What a failure calls for: asking again at once in an adapted form, again after a wait, again after holding back
    # every call, again because the server cannot be reached, or stopping the whole run.
    remedy: Literal["", "adapt", "retry", "slow_down", "reconnect", "stop"] = ""
    retry_after_seconds: float | None = None
    thinks: bool = False  # The failure shows that the model reasons before it answers.
    is_over_limit: bool = False  # The request was turned down for its size, so a lower `max_tokens` may pass.
    note: str = ""  # Ways in which the backend departed from the request, one on each line, for the researcher to see.
    probabilities: Mapping[str, float] = field(default_factory=dict)  # Of the request's options, where known.


class Unavailable(Exception):
    """A backend cannot be used. The message gives the cause and the remedy."""


class Backend(Protocol):
    """A way to call a model. Making one loads and contacts nothing, and raises Unavailable if a need is unmet."""

    identity: str  # What tells this model from any other of the same name, such as its server. It holds no secret.
    ranks: bool  # Whether it reads `Request.options`.
    takes_media: bool  # Whether it can send images and clips.
    batch_size: int  # The most requests in one `complete`.
    most_at_once: int  # The most `complete` calls at one time.

    def complete(self, requests: Sequence[Request]) -> list[Reply]:
        """One try, and one reply for each request. Safe to call from several threads."""
        ...


def storable(value: Any, edit: Callable[[str], str] = str, depth: int = 0) -> Any:
    """A copy of JSON-like data that every database takes, with `edit` applied to each text."""
    if isinstance(value, str):
        return edit(UNSTORABLE.sub("\ufffd", value))
    if depth > DEEPEST:
        return "(nested too deeply to keep)"
    if isinstance(value, Mapping):
        return {storable(key, edit): storable(inner, edit, depth + 1) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [storable(inner, edit, depth + 1) for inner in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
