"""The fields that a screen's questions ask, and the side on which each compared text is shown."""

from collections.abc import Iterator

from annotation.engine.planning.items import Row
from annotation.engine.planning.plan import Screen
from annotation.engine.questions.base import SIDES, Asked, Context
from annotation.engine.spec.schema import Design


def asked_on(design: Design, screen: Screen, row: Row | None = None) -> Iterator[Asked]:
    """List a screen's fields in order. Without the item's `row`, they lack any options that come from it."""
    context = context_of(design, screen, row)
    for question in design.asked[screen.block]:
        yield from question.ask(context)


def context_of(design: Design, screen: Screen, row: Row | None = None) -> Context:
    if not (question := design.comparison_in(screen.block)):
        return Context(design.words, row or {}, {}, {})
    letters = dict(zip(SIDES, design.words["side_letters"].split(), strict=False))
    sides, caption = sides_of(design, screen), question.side_caption or design.words["side"]
    return Context(design.words, row or {}, sides, {side: f"{caption} {letters.get(side, side)}" for side in sides})


def sides_of(design: Design, screen: Screen) -> dict[str, str]:
    """Give the column on each side, by letter. It is empty unless the screen compares texts."""
    columns = question.compares if (question := design.comparison_in(screen.block)) else ()
    return dict(zip(SIDES, columns[screen.rotation :] + columns[: screen.rotation], strict=False))
