"""The folder that an export goes into. Only files that an export wrote are ever replaced or removed."""

import hashlib
import json
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from annotation.core.errors import Refusal
from annotation.results.export import codebook
from annotation.results.export.files import IDENTIFIERS, MODEL_CALLS, TABLES
from annotation.results.export.snapshot import Snapshot
from annotation.results.export.table import Table, write_csv

FORMAT = 1
CODEBOOK = "datapackage.json"
# There while the codebook is not. It lists the frozen files too, so that the next export can clear up after this one.
INCOMPLETE = "export-incomplete.json"
PARTIAL = ".export-partial"
FROZEN_FOLDERS = ("study", "versions")
EARLIER_WAVE = "earlier"  # The folder in a follow-up's export that holds the export of the study it follows.


class Destination:
    def __init__(self, path: Path, *more_names: str, raw: bool, identifiers: bool) -> None:
        """Check the folder, and refuse on a clash. `more_names` are files at its top that no study's export has."""
        self.path, self.raw, self.identifiers = path, raw, identifiers
        self.names = [*TABLES, IDENTIFIERS.name, MODEL_CALLS, *more_names]
        self.resources: list[dict[str, Any]] = []  # The codebook's entries for the data files written so far.
        if path.exists() and not path.is_dir():
            raise Refusal(f"{path} is a file, and an export is a folder. Give the name of a new or empty folder.")
        listed, had_wave = _listed_in(path / INCOMPLETE, path / CODEBOOK)
        if listed is None:
            self._refuse_clashes([*self.names, CODEBOOK, INCOMPLETE, *FROZEN_FOLDERS])
        self.earlier = [name for name in listed or () if self._is_frozen(name)]
        self.had_wave = had_wave and not (path / EARLIER_WAVE).is_symlink()

    def begin(self, frozen: Collection[str], has_wave: bool = False) -> None:
        """Clear the last export, and mark this one as incomplete. With `has_wave`, it will hold an earlier wave's."""
        self.frozen, self.has_wave = list(frozen), has_wave
        self._refuse_clashes(name for name in frozen if name not in self.earlier)
        self._refuse_clashes([EARLIER_WAVE] if has_wave and not self.had_wave else [])
        self.path.mkdir(parents=True, exist_ok=True)
        files = [{"path": name} for name in dict.fromkeys([*self.earlier, *frozen])]
        section = {"files": files, "has_earlier": has_wave or self.had_wave}
        self._record(INCOMPLETE, {"note": "This export did not finish. Export again.", "studyapp": section})
        self._clear()

    def _clear(self) -> None:
        path = self.path / EARLIER_WAVE
        if self.had_wave and _listed_in(path / INCOMPLETE, path / CODEBOOK)[0] is not None:
            wave = Destination(path, raw=self.raw, identifiers=self.identifiers)
            wave.begin(())
            (path / INCOMPLETE).unlink()
            with suppress(OSError):
                path.rmdir()
        for name in [CODEBOOK, *self.names, *self.earlier]:
            (self.path / name).unlink(missing_ok=True)
        for folder in sorted({folder for name in self.earlier for folder in Path(name).parents[:-1]}, reverse=True):
            with suppress(OSError):  # It also holds a file of the researcher's.
                (self.path / folder).rmdir()

    @contextmanager
    def create(self, name: str, private: bool = False) -> Iterator[IO[bytes]]:
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(0o600 if private else 0o666, exist_ok=False)
        with path.open("wb", buffering=1 << 20) as file:
            yield file

    def write(self, name: str, content: bytes) -> None:
        with self.create(name) as file:
            file.write(content)

    def write_table(self, table: Table, snapshot: Snapshot, private: bool) -> None:
        with self.create(table.name, private) as file:
            rows = write_csv(table, snapshot, file, self.raw)
        entry = codebook.describe_table(table, snapshot, self.raw)
        self.resources.append(entry | self.measure(table.name) | {"rows": rows})

    def discard_unlisted(self) -> None:
        """Remove any data file that was begun and is not among `resources`."""
        for name in set(self.names).difference(resource["path"] for resource in self.resources):
            (self.path / name).unlink(missing_ok=True)

    def measure(self, name: str) -> dict[str, Any]:
        with (self.path / name).open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
            return {"path": name, "bytes": file.tell(), "hash": f"sha256:{digest}"}

    def finish(self, about: dict[str, Any], description: str, simulated: bool = False) -> None:
        """Write the codebook, which makes the export whole. `about` is what it says of the study."""
        names = {"name": about["slug"], "title": about["title"], "description": description}
        how = {"format": FORMAT, "escaped": not self.raw, "identifiers": self.identifiers, "simulated": simulated}
        section = how | about | {"files": [self.measure(name) for name in self.frozen]}
        section |= {"has_earlier": True} if self.has_wave else {}
        self._record(CODEBOOK, names | {"resources": self.resources, "studyapp": section})
        (self.path / INCOMPLETE).unlink()

    def _record(self, name: str, content: dict[str, Any]) -> None:
        """Write a JSON file by a rename, so that it is never there half written."""
        (self.path / PARTIAL).write_bytes(f"{json.dumps(content, indent=2, ensure_ascii=False)}\n".encode())
        (self.path / PARTIAL).replace(self.path / name)

    def _refuse_clashes(self, names: Iterable[str]) -> None:
        if clashes := [name for name in names if os.path.lexists(self.path / name)]:
            cause = f"Exporting to {self.path} would overwrite {', '.join(clashes)}, which no earlier export lists."
            raise Refusal(f"{cause} Give a new or empty folder.")

    def _is_frozen(self, name: str) -> bool:
        """Tell whether a path is within the folders that an export makes. A codebook can be edited to name others."""
        parent = (self.path / name).parent.resolve()
        return any(parent.is_relative_to(self.path.resolve() / folder) for folder in FROZEN_FOLDERS)


def _listed_in(*records: Path) -> tuple[list[str] | None, bool]:
    """List the frozen files of the last export, whole or interrupted, or None. Also say if it held an earlier wave."""
    for record in records:
        with suppress(FileNotFoundError, ValueError, KeyError, TypeError):
            section = json.loads(record.read_bytes())["studyapp"]
            return [str(file["path"]) for file in section["files"]], section.get("has_earlier") is True
    return None, False
