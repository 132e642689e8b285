"""The `image` and `audio` displays. A cell names a file in the study's folder, and no page holds that name."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from annotation.engine.displays.base import FILE_NAME, Display, Html, Stimulus, StudyTexts
from annotation.engine.folder import Folder
from annotation.engine.media import Media, media_named
from annotation.engine.tables.table import refusal

ASSETS = ("participant/media.css", "participant/media.js")
NOUNS = {"image": "an image", "audio": "a sound clip"}
# Stands for a file's address, which is each visitor's own, in HTML that is rendered once. No stored text holds a NUL.
ADDRESS = "\0media:{}\0"


class Shown(NamedTuple):
    media: Media
    words: tuple[tuple[str, str], ...]


def media_context(media: Media, words: Mapping[str, str], label: str) -> dict[str, Any]:
    """The context for the template of an image or a clip. `label` is for people who cannot see it."""
    label = label or words["image_alt" if media.kind == "image" else "audio_label"]
    return {"media": media, "address": Html(ADDRESS.format(media.digest)), "words": words, "label": label}


class MediaDisplay(Display):
    """Shows an image that can be enlarged, or plays a clip."""

    assets = ASSETS

    def __init__(self, kind: str) -> None:
        self.kind, self.template, self.phrases = kind, f"participation/displays/{kind}.html", f"{kind}_"

    def fits(self, cells: Sequence[str]) -> bool:
        names = map(FILE_NAME.fullmatch, cells)
        return all(name and "://" not in name[0] and bool(name[1]) == (self.kind == "image") for name in names)

    def files(self, cell: str) -> list[str]:
        return [cell.strip()] if cell.strip() else []

    def fault(self, cell: str) -> tuple[str, str] | None:
        if "://" in cell or cell.lstrip().startswith("data:"):
            return "it is an address, and nothing is fetched", "Put the file in the study's folder, and give its name."
        return None

    def read_files(self, cell: str, folder: Folder) -> dict[str, str]:
        kept = dict[str, str]()
        for name in self.files(cell):
            if (media := folder.media(name)).kind != self.kind:
                raise refusal(name, f"this is {NOUNS[media.kind]}", f'Name {NOUNS[self.kind]}, or use "{media.kind}".')
            kept |= media.kept_as(name)
        return kept

    def content(self, cell: str, texts: Mapping[str, str]) -> str:
        return media.digest if (media := media_named(cell.strip(), texts)) else cell

    def prepare(self, stimulus: Stimulus, row: Mapping[str, str], study: StudyTexts) -> Stimulus:
        media = media_named(stimulus.text.strip(), study.texts)
        words = tuple(pair for pair in study.words.items() if pair[0].startswith(self.phrases))
        return replace(stimulus, data=media and Shown(media, words))

    def media(self, stimulus: Stimulus) -> Media | None:
        return stimulus.data.media if isinstance(stimulus.data, Shown) else None

    def hashed(self, stimulus: Stimulus) -> list[object]:
        media = self.media(stimulus)
        return [stimulus.caption, stimulus.display, media and media.digest, stimulus.alt]

    def for_model(self, stimulus: Stimulus) -> str:
        return ""

    def context(self, stimulus: Stimulus) -> dict[str, Any]:
        if not isinstance(shown := stimulus.data, Shown):
            return {}
        return media_context(shown.media, dict(shown.words), stimulus.alt.strip() or stimulus.caption)
