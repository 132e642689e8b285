"""The files of a study folder. Nothing outside the folder can be read through it."""

from pathlib import Path

from annotation.design.problems import DesignError, Problem, suggest
from annotation.design.tables import Table, read_table
from annotation.design.tables.decoding import decode
from annotation.design.tables.table import check_limit


class Folder:
    """Remembers what was read, which is what a load freezes."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self.files: dict[str, bytes] = {}
        if self.path.name.lower() == "study.toml" and self.path.is_file():
            self.path = self.path.parent
        if not self.path.is_dir():
            remedy = f"Give a study's folder, or make one with: studyapp new {path} --from labelling"
            raise DesignError(Problem(str(path), "there is no such folder", remedy))

    def find(self, name: str) -> Path | None:
        """The file of that name in any letter case, as Windows and macOS would find it."""
        path = self.path / name.replace("\\", "/")
        if not self._holds(name, path):
            raise DesignError(Problem(name, "this file is outside the study folder", "Copy it into the folder."))
        siblings = sorted(path.parent.iterdir()) if path.parent.is_dir() else []
        matches = [file for file in [path, *siblings] if file.name.lower() == path.name.lower() and file.is_file()]
        return next((file for file in matches if self._holds(name, file)), None)

    def read(self, name: str) -> bytes:
        try:
            path = self._existing(name)
            check_limit(name, path.stat().st_size, "bytes")
            data = path.read_bytes()
        except (OSError, ValueError) as error:
            raise DesignError(Problem(name, f"cannot be read ({error})", "Check its name and permissions.")) from None
        self.files[(path.parent.resolve() / path.name).relative_to(self.path).as_posix()] = data
        return data

    def text(self, name: str) -> str:
        return decode(name, self.read(name))

    def table(self, name: str) -> Table:
        return read_table(name, self.read(name))

    def _holds(self, name: str, path: Path) -> bool:
        try:
            return path.resolve().is_relative_to(self.path)
        except RuntimeError:
            raise DesignError(Problem(name, "this link leads back to itself", "Put the file in its place.")) from None

    def _existing(self, name: str) -> Path:
        if path := self.find(name):
            return path
        present = sorted(file.name for file in self.path.iterdir() if file.is_file() and file.name not in self.files)
        remedy = f"Add it. {suggest(name, present)}" if present else "Add it."
        raise DesignError(Problem(name, f"there is no such file in {self.path}", remedy))
