"""Displays: the ways in which a cell is shown to a person or a model. A feature's plugins can add to `DISPLAYS`."""

from annotation.engine.displays.base import Display, Html, ScreenParts, Stimulus, StudyTexts, TextDisplay, verbatim
from annotation.engine.displays.chat import ChatDisplay
from annotation.engine.displays.markdown import CodeDisplay, MarkdownDisplay
from annotation.engine.displays.media import MediaDisplay
from annotation.engine.displays.paragraphs import ParagraphsDisplay

__all__ = ["DISPLAYS", "Display", "Html", "ScreenParts", "Stimulus", "StudyTexts", "TextDisplay", "verbatim"]

DISPLAYS: dict[str, Display] = {
    "text": TextDisplay(),
    "markdown": MarkdownDisplay(),
    "code": CodeDisplay(),
    "chat": ChatDisplay(),
    "paragraphs": ParagraphsDisplay(),
    "image": MediaDisplay("image"),
    "audio": MediaDisplay("audio"),
}
