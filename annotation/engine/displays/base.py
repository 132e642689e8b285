"""What every display has, and the display of plain text."""

import html
import re
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from annotation.engine.folder import Folder
from annotation.engine.media import Media
from annotation.engine.tables.nested import structure_in

MARKDOWN = re.compile(r"^(?:```|#{1,6} \S|\|? ?:?-{3,}:? ?\|)|\*\*\w[^*\n]{0,200}\*\*|\$\$|\\frac\{", re.M)
FILE_NAME = re.compile(r"[^\n]{1,300}\.(?:(png|jpe?g|gif|webp)|wav|mp3|flac|ogg|opus|m4a|aiff?)\s*", re.I)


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
    alt: str = ""  # For someone who cannot see it.
    language: str = ""  # Of code.

    @property
    def top_heading(self) -> int:
        """The level of any heading inside it. Its caption is an h2."""
        return 3 if self.caption else 2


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
    phrases = ""  # What the names of the phrases start with that only this display shows.
    shows_json = False  # Whether it can be chosen for a column of lists or objects.
    layout = ""  # A template for the whole trial page, in place of the usual one.
    can_be_chosen = True  # Under `[items] display`.

    def claims(self, design: Any, block: str) -> Collection[str]:
        """The block's columns that get this display without the study asking for it."""
        return ()

    def suits(self, cell: str) -> bool:
        """Whether a column of such cells gets this display by default."""
        return False

    def fits(self, cells: Sequence[str]) -> bool:
        """Whether the study builder proposes this display for a column. These are its cells, less the blank ones."""
        return all(map(self.suits, cells))

    def caveat(self, cell: str) -> tuple[str, str] | None:
        """Why it may show a cell badly, in words that follow the column's name, and what to do about COLUMN."""
        return None

    def fault(self, cell: str) -> tuple[str, str] | None:
        """What is wrong with a cell for which a study chose this display, and how to fix it."""
        return None

    def files(self, cell: str) -> list[str]:
        """Name a cell's images and clips, whose sizes are checked before any is read."""
        return []

    def read_files(self, cell: str, folder: Folder) -> dict[str, str]:
        """Read the files that a cell names, and give each one's text or digest, to be kept in the version's `texts`."""
        return {}

    def content(self, cell: str, texts: Mapping[str, str]) -> str:
        """Give what makes a cell the same in two versions of a study. `texts` are its own version's."""
        return cell

    def prepare(self, stimulus: Stimulus, row: Mapping[str, str], study: StudyTexts) -> Stimulus:
        """Add `data` or a default caption. The row has hidden columns too, so take only what may be shown."""
        return stimulus

    def hashed(self, stimulus: Stimulus) -> list[object]:
        """What goes into the stimulus hash, as JSON values."""
        return [stimulus.caption, stimulus.text, stimulus.display, stimulus.data]

    def for_model(self, stimulus: Stimulus) -> str:
        """What a model is sent, below the caption."""
        return stimulus.text

    def media(self, stimulus: Stimulus) -> Media | None:
        """The image or clip that it shows, which a model is sent too."""
        return None

    def context(self, stimulus: Stimulus) -> dict[str, Any]:
        """The context for `template`."""
        return {"text": verbatim(stimulus.text), "data": stimulus.data}

    def layout_context(self, parts: ScreenParts, study: StudyTexts) -> dict[str, Any]:
        """What `layout` is given, beside the context of the usual page."""
        return {}


class TextDisplay(Display):
    """Shows a cell exactly as it is written."""

    template = "participation/displays/text.html"
    shows_json = True

    def caveat(self, cell: str) -> tuple[str, str] | None:
        if named := FILE_NAME.fullmatch(cell):
            what, display = "file names", "image" if named[1] else "audio"
        elif isinstance(found := structure_in(cell), dict) or (found and isinstance(found[0], dict)):
            what, display = "JSON", "paragraphs"
        elif MARKDOWN.search(cell):
            what, display = "Markdown", "markdown"
        else:
            return None
        remedy = f'Under [items], add display = {{ "COLUMN" = "{display}" }}, or "text" if that is meant.'
        return f"looks like {what}, but is shown exactly as written", remedy

    def hashed(self, stimulus: Stimulus) -> list[object]:
        return [stimulus.caption, stimulus.text]
