"""The files of a study folder. Nothing outside the folder can be read or written through it."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath

from annotation.engine.media import Media, inspect
from annotation.engine.problems import DesignError, Problem, suggest
from annotation.engine.tables import USUAL, Saved, Table, read_table
from annotation.engine.tables.decoding import read_text
from annotation.engine.tables.limits import LIMITS, exceeds
from annotation.engine.tables.table import check_limit, refusal
from studytext.grouping import group_by

LONGEST_NAME, LONGEST_PART = 400, 255  # In bytes.


def inner_name(name: str) -> str:
    """Write a path from the top of a folder with forward slashes. Refuse one that could lead anywhere else."""
    path = PureWindowsPath(name)  # It knows both kinds of slash, and drives.
    if path.anchor or ".." in path.parts:
        raise _outside(name)
    sizes = [len(part.encode(errors="replace")) for part in path.parts]
    unprintable = any(unicodedata.category(char) in ("Cc", "Cs") for char in name)
    if not sizes or unprintable or max(sizes) > LONGEST_PART or sum(sizes) + len(sizes) > LONGEST_NAME:
        raise refusal(ascii(name[:80]), "a file cannot have this name", "Give it a short, plain name.")
    return path.as_posix()


def comparable(name: str) -> str:
    """Fold a name's case and accents, so that names which are one file on Windows or macOS are equal."""
    return unicodedata.normalize("NFC", name).lower()


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write files into a new folder. Being new, it holds no symlink that a name could follow."""
    folder.mkdir()
    for name, content in files.items():
        path = folder / inner_name(name)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        except OSError as error:
            raise refusal(name, f"cannot be unpacked ({error.strerror})", "Rename it.") from None


def _outside(name: str) -> DesignError:
    remedy = "Copy it into the folder, and name it by its path from there."
    return refusal(name, "this file is outside the study folder", remedy)


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise refusal(name, f"cannot be read ({error})", "Check its name and permissions.") from None


class Files(Mapping[str, bytes]):
    """A study's files by name. Images and clips are only read on use, because together they may not fit in memory."""

    def __init__(self, contents: Mapping[str, bytes | Callable[[], bytes]]) -> None:
        self._contents = contents

    def __getitem__(self, name: str) -> bytes:
        return content if isinstance(content := self._contents[name], bytes) else content()

    def __contains__(self, name: object) -> bool:
        return name in self._contents

    def __iter__(self) -> Iterator[str]:
        return iter(self._contents)

    def __len__(self) -> int:
        return len(self._contents)


class Folder:
    """Reads a study's files, and remembers them, because loading the study stores exactly those."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self._read: dict[str, bytes | Callable[[], bytes]] = {}
        self.files = Files(self._read)
        self.media_files: dict[str, Media] = {}  # Those of `files` that are images and clips.
        self._listings: dict[Path, dict[str, list[Path]]] = {}
        self.notes: list[Problem] = []  # On how the files were read.
        if self.path.name.lower() == "study.toml" and self.path.is_file():
            self.path = self.path.parent
        if not self.path.is_dir():
            remedy = f"Give a study's folder, or make one with: studyapp new {path} --from labelling"
            raise refusal(str(path), "there is no such folder", remedy)

    def find(self, name: str) -> Path | None:
        """Find the file of that name in any letter case, as Windows and macOS would."""
        path = self.path / inner_name(name)
        if not self._holds(name, path):
            raise _outside(name)
        if path.parent not in self._listings:
            siblings = sorted(path.parent.iterdir()) if path.parent.is_dir() else []
            self._listings[path.parent] = group_by(siblings, lambda file: comparable(file.name))
        matches = [
            file for file in [path, *self._listings[path.parent].get(comparable(path.name), ())] if file.is_file()
        ]
        return next((file for file in matches if self._holds(name, file)), None)

    def read(self, name: str) -> bytes:
        with _reading(name):
            path = self._existing(name)
            check_limit(name, path.stat().st_size, "bytes")
            data = self._read[self._name_of(path)] = path.read_bytes()
        return data

    def weigh(self, names: Iterable[str]) -> None:
        """Refuse images and clips that are past a limit, by their sizes alone."""
        totals = {"images and clips": 0, "bytes of images and clips": 0}
        for name in dict.fromkeys(names):
            try:
                with _reading(name):
                    size = path.stat().st_size if (path := self.find(name)) else 0
            except DesignError:  # It is reported with its row.
                continue
            check_limit(name, size, "bytes in an image or a clip")
            for unit, amount in zip(totals, (1, size), strict=True):
                totals[unit] += amount
                if exceeds(totals[unit], unit):
                    what = f"the study has more than {LIMITS[unit]:,} {unit}"
                    raise refusal(self.path.name, what, "Use fewer or smaller ones, or split the study.")

    def media(self, name: str) -> Media:
        """Check an image or a clip by its content."""
        with _reading(name):
            if not (path := self.find(name)):
                remedy = "Add it, or give its path from the study's folder."
                raise refusal(name, "there is no such file", remedy, kind="no_media")
            if (own := self._name_of(path)) not in self.media_files:
                check_limit(name, path.stat().st_size, "bytes in an image or a clip")
                self.media_files[own] = inspect(name, path.read_bytes())
                self._read[own] = path.read_bytes
        return self.media_files[own]

    def text(self, name: str) -> str:
        text, notes = read_text(name, self.read(name))
        self.notes += notes
        return text

    def table(self, name: str, saved: Saved = USUAL) -> Table:
        table = read_table(name, self.read(name), saved)
        self.notes += table.notes
        return table

    def _name_of(self, path: Path) -> str:
        return (path.parent.resolve() / path.name).relative_to(self.path).as_posix()

    def _holds(self, name: str, path: Path) -> bool:
        try:
            return path.resolve().is_relative_to(self.path)
        except RuntimeError:
            raise refusal(name, "this link leads back to itself", "Put the file in its place.") from None

    def _existing(self, name: str) -> Path:
        if path := self.find(name):
            return path
        present = sorted(file.name for file in self.path.iterdir() if file.is_file() and file.name not in self.files)
        remedy = f"Add it. {suggest(name, present)}" if present else "Add it."
        raise refusal(name, f"there is no such file in {self.path}", remedy, kind="no_file")
