"""What the blocks of a codebook's design show and ask, over all their pages."""

from collections.abc import Container, Sequence
from itertools import dropwhile

from analysis.data.traits import Json


def shown_in(block: Json) -> list[str]:
    return [column for page in (block, *block.get("step", ())) for column in page.get("show", ())]


def same_columns(now: Sequence[str], then: Sequence[str], in_both: Container[str]) -> list[tuple[str, str]]:
    """Pair the columns in which an item of one wave equals the same item of an earlier one, given what each shows.

    An id cannot say that, since it may have gone to other content. With no pair, no item is the same.
    """
    shared = [(name, name) for name in dict.fromkeys([*now, *then]) if name in in_both]
    new, old = ([name for name in own if name not in in_both] for own in (now, then))
    return shared + (list(zip(new, old, strict=True)) if len(new) == len(old) else [])  # Those were renamed.


def chats_of(design: Json) -> dict[str, Json]:
    """Find the settings of each live chat, by its name."""
    return {question["name"]: question for question in design.get("question", ()) if question.get("models")}


def asked_in(design: Json, block: Json) -> list[str]:
    """List a block's questions in order. One that names none asks those that nothing else names."""
    each_turn = {name: chat.get("after_each", ()) for name, chat in chats_of(design).items()}
    if not (names := _named_in(block)):
        taken = {name for own in (*map(_named_in, design.get("block", ())), *each_turn.values()) for name in own}
        names = [question["name"] for question in design.get("question", ()) if question["name"] not in taken]
    return [own for name in names for own in (name, *each_turn.get(name, ()))]


def from_first_chat(design: Json, block: Json) -> list[str]:
    """List a block's first chat, and all that it asks after that."""
    chats = chats_of(design)
    return list(dropwhile(lambda name: name not in chats, asked_in(design, block))) if chats else []


def has_several_pages(design: Json, block: Json) -> bool:
    return bool(block.get("step") or from_first_chat(design, block))


def _named_in(block: Json) -> list[str]:
    return [name for page in (block, *block.get("step", ())) for name in page.get("ask", ())]
