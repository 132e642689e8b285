"""Displays: the ways in which a cell is shown to a person or a model. A feature's plugins can add to `DISPLAYS`."""

from annotation.engine.displays.base import Display, Html, ScreenParts, Stimulus, StudyTexts, TextDisplay, verbatim

__all__ = ["DISPLAYS", "Display", "Html", "ScreenParts", "Stimulus", "StudyTexts", "TextDisplay", "verbatim"]

DISPLAYS: dict[str, Display] = {"text": TextDisplay()}
