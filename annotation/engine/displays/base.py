"""What every display has, and the display of plain text."""

import html
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from annotation.engine.folder import Folder


@dataclass(frozen=True, slots=True)
class Stimulus:
    """One shown cell."""

    text: str
    caption: str = ""
    side: str = ""  # A, B and so on, for texts that are compared.
    disclosed: bool = False
    column: str = ""  # Blank for a side, whose column is secret.
    display: str = "text"
    data: Hashable = None  # Whatever else its display needs. Nothing secret, since it is part of the page.


class StudyTexts(Protocol):
    """A version's phrases, and the files that were frozen with it."""

    @property
    def words(self) -> Mapping[str, str]: ...

    @property
    def texts(self) -> Mapping[str, str]: ...


class ScreenParts(NamedTuple):
    """What a layout arranges."""

    stimuli: Sequence[tuple[Stimulus, str]]  # Each with its HTML.
    inputs: Sequence[Any]  # One for each field, with what was typed in it.
    render: Callable[[Sequence[Any]], str]  # Gives the HTML of some of the inputs.


class Html(str):
    """Markup that a template does not escape again."""

    def __html__(self) -> str:
        return self


def verbatim(text: str) -> Html:
    """Escape a text so that a browser reads it back unchanged. A bare carriage return would become a line feed."""
    return Html(html.escape(text).replace("\r", "&#13;"))


class Display:
    """One way to show a cell. Only `template` has no default."""

    template: str  # Renders what is inside the `data-stimulus` element.
    assets: tuple[str, ...] = ()  # Styles and scripts, by their paths in static/.
    layout = ""  # A template for the whole trial page, in place of the usual one.
    can_be_chosen = True  # Under `[items] display`.

    def claims(self, design: Any, block: str) -> Collection[str]:
        """The block's columns that get this display without the study asking for it."""
        return ()

    def fault(self, cell: str) -> tuple[str, str] | None:
        """What is wrong with a cell for which a study chose this display, and how to fix it."""
        return None

    def read_files(self, cell: str, folder: Folder) -> dict[str, str]:
        """Read the files that a cell names, and give each one's text or digest, to be kept in the version's `texts`."""
        return {}

    def prepare(self, stimulus: Stimulus, row: Mapping[str, str], study: StudyTexts) -> Stimulus:
        """Add `data` or a default caption. The row has hidden columns too, so take only what may be shown."""
        return stimulus

    def hashed(self, stimulus: Stimulus) -> list[object]:
        """What goes into the stimulus hash, as JSON values."""
        return [stimulus.caption, stimulus.text, stimulus.display, stimulus.data]

    def for_model(self, stimulus: Stimulus) -> str:
        """What a model is sent, below the caption."""
        return stimulus.text

    def context(self, stimulus: Stimulus) -> dict[str, Any]:
        """The context for `template`."""
        return {"text": verbatim(stimulus.text), "data": stimulus.data}

    def layout_context(self, parts: ScreenParts, study: StudyTexts) -> dict[str, Any]:
        """What `layout` is given, beside the context of the usual page."""
        return {}


class TextDisplay(Display):
    """Shows a cell exactly as it is written."""

    template = "participation/displays/text.html"

    def hashed(self, stimulus: Stimulus) -> list[object]:
        return [stimulus.caption, stimulus.text]
