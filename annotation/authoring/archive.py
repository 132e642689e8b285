"""A study folder as a zip. It is unpacked in memory, so no entry ever chooses a place on disk."""

import stat
import unicodedata
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import PureWindowsPath
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from annotation.authoring.isolation import USE_THE_COMMAND
from annotation.engine.folder import comparable, inner_name
from annotation.engine.problems import quoted
from annotation.engine.spec.studyfile import NAME
from annotation.engine.tables.table import refusal

MOST_UPLOAD_BYTES = 50_000_000
MOST_FOLDER_BYTES = 200_000_000
MOST_FILES = 5_000
MOST_ENTRIES = 20_000  # Counting those that are passed over, such as a .git folder's.
LITTER = {"__macosx", "icon\r", "thumbs.db", "desktop.ini"}
ENCRYPTED, UTF_8 = 0x1, 0x800  # Bits of an entry's flags.
ENTRY_MARK = b"PK\x01\x02"
ZIP_AGAIN = "Zip the folder again, with no password and the usual compression."


def check_upload(name: str, size: int) -> None:
    if size > MOST_UPLOAD_BYTES:
        raise refusal(name, f"the file is larger than {MOST_UPLOAD_BYTES // 10**6} MB", USE_THE_COMMAND)


def check_folder(name: str, sizes: list[int]) -> None:
    if len(sizes) > MOST_FILES or sum(sizes) > MOST_FOLDER_BYTES:
        what = f"the folder has more than {MOST_FILES:,} files or {MOST_FOLDER_BYTES // 10**6} MB"
        raise refusal(name, what, "Keep only the files that the study uses.")


def pack(folder: str, files: Mapping[str, bytes]) -> bytes:
    with ZipFile(zipped := BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name, content in sorted(files.items()):
            archive.writestr(f"{folder}/{inner_name(name)}", content)
    return zipped.getvalue()


def is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def holds_study(name: str, data: bytes) -> bool:
    with _opened(name, data) as archive:
        return bool(_study_folders(_entries(name, archive)))


def unpack(name: str, data: bytes) -> tuple[str, dict[str, bytes]]:
    """Return the name and the files of the folder that holds the study file. At the top, it has the zip's name."""
    with _opened(name, data) as archive:
        top, entries = _study_folder(name, _entries(name, archive))
        files = _read_all(name, archive, entries)
    folder = top.removesuffix("/study/").rstrip("/")  # An export keeps the folder as SLUG/study/.
    return folder.rpartition("/")[2] or name.rpartition(".")[0] or name, files


def unpack_all(name: str, data: bytes) -> dict[str, bytes]:
    with _opened(name, data) as archive:
        return _read_all(name, archive, _entries(name, archive))


@contextmanager
def _opened(name: str, data: bytes) -> Iterator[ZipFile]:
    check_upload(name, len(data))
    if data.count(ENTRY_MARK) > MOST_ENTRIES:
        raise refusal(name, f"the zip has more than {MOST_ENTRIES:,} entries", "Zip only the study's folder.")
    try:
        with ZipFile(BytesIO(data)) as archive:
            yield archive
    except (BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError):
        raise refusal(name, "this is not a zip file, or it is damaged", ZIP_AGAIN) from None


def _read_all(name: str, archive: ZipFile, entries: dict[str, ZipInfo]) -> dict[str, bytes]:
    check_folder(name, [entry.file_size for entry in entries.values()])
    return {path: _read(name, archive, path, entry) for path, entry in entries.items()}


def _entries(name: str, archive: ZipFile) -> dict[str, ZipInfo]:
    entries, seen = {}, set()
    for entry in (entry for entry in archive.infolist() if not entry.filename.endswith(("/", "\\"))):
        name_in_zip = _spelling(entry)
        if any(_is_litter(part) for part in PureWindowsPath(name_in_zip).parts):
            continue
        path = inner_name(name_in_zip)
        if comparable(path) in seen:
            raise refusal(f"{name}, {path}", "two files have this name", "Remove or rename one of them.")
        seen.add(comparable(path))
        entries[path] = entry
    return entries


def _is_litter(part: str) -> bool:
    """Recognise what an operating system, an office program or git leaves in a folder."""
    return part.lower() in LITTER or (part.startswith((".", "~$")) and part != "..")


def _spelling(entry: ZipInfo) -> str:
    """Decode an entry's name. macOS writes UTF-8 without saying so, and zipfile then assumes Windows' code page."""
    name = entry.filename
    if not entry.flag_bits & UTF_8:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return unicodedata.normalize("NFC", name)


def _study_folders(entries: dict[str, ZipInfo]) -> list[str]:
    return [path[: -len(NAME)] for path in entries if path.rpartition("/")[2].lower() == NAME]


def _study_folder(name: str, entries: dict[str, ZipInfo]) -> tuple[str, dict[str, ZipInfo]]:
    """Find the study folder nearest to the top, which in an export is the current version."""
    if not (tops := _study_folders(entries)):
        raise refusal(name, f"there is no {NAME} in it", "Zip the folder that holds it, or start from an example.")
    nearest = [top for top in tops if top.count("/") == min(other.count("/") for other in tops)]
    if len(nearest) > 1:
        raise refusal(name, f"it holds several studies: {quoted(nearest)}", "Zip one study's folder.")
    inside = {path.removeprefix(nearest[0]): entry for path, entry in entries.items() if path.startswith(nearest[0])}
    return nearest[0], {NAME if path.lower() == NAME else path: entry for path, entry in inside.items()}


def _read(name: str, archive: ZipFile, path: str, entry: ZipInfo) -> bytes:
    if stat.S_ISLNK(entry.external_attr >> 16):
        raise refusal(f"{name}, {path}", "this is a link, and not a file", "Put a copy of the file in its place.")
    if entry.flag_bits & ENCRYPTED or entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise refusal(f"{name}, {path}", "it has a password, or an unusual kind of compression", ZIP_AGAIN)
    with archive.open(entry) as file:
        return file.read(entry.file_size + 1)  # With no count, zipfile inflates up to 1 GB before it checks the size.
