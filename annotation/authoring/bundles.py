"""A table that is uploaded in a zip, with the images and clips that it names."""

import csv
import io
from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePosixPath

from annotation.authoring import archive
from annotation.authoring.examples import Files, Upload
from annotation.engine.displays.base import FILE_NAME
from annotation.engine.folder import comparable, inner_name
from annotation.engine.problems import DesignError, quoted
from annotation.engine.tables import SUFFIXES
from annotation.engine.tables.table import refusal
from studytext.grouping import group_by

LISTING = "items.csv"


def opened(upload: Upload) -> tuple[Upload, Files]:
    """Give an upload's table, and the images and clips beside it. A zip with no table gets one that lists its files."""
    if not archive.is_zip(upload.name):
        return replace(upload, name=PurePosixPath(inner_name(upload.name)).name), {}
    files = archive.unpack_all(upload.name, upload.content)
    media = {path: content for path, content in files.items() if FILE_NAME.fullmatch(path)}
    tables = [path for path in files if path.lower().endswith(SUFFIXES)]
    tables = [path for path in tables if not path.lower().endswith(".txt")] or tables
    tables = [path for path in tables if PurePosixPath(path).stem.lower() not in ("readme", "license", "licence")]
    if len(tables) > 1:
        raise refusal(upload.name, f"it holds several tables: {quoted(tables)}", "Keep only the table of items.")
    if tables:
        top = tables[0].removesuffix(name := PurePosixPath(tables[0]).name)
        beside = {path.removeprefix(top): content for path, content in media.items()}
        return replace(upload, name=name, content=files[tables[0]]), beside
    if not media:
        raise refusal(upload.name, "it holds no table, image, clip or study.toml", "Zip the folder that has them.")
    return Upload(LISTING, _listing(media)), media


def named(media: Files, names: Iterable[str]) -> Files:
    """Keep the files that a table names. A name may have more or fewer folders than its file, if only one file fits."""
    by_ending, found = group_by(media, lambda path: _parts(path)[-1]), {}
    wanted = {name: _parts(name) for name in names if _is_inside(name)}
    taken = set(wanted.values())
    for name, parts in wanted.items():
        paths = by_ending.get(parts[-1], [])
        fitting = [path for path in paths if _parts(path) == parts] or [
            path for path in paths if _parts(path) not in taken and _ends_alike(_parts(path), parts)
        ]
        if len(fitting) == 1:
            found[name] = fitting[0]
    claims = group_by(found, found.__getitem__)
    sure = (name for name, path in found.items() if len({wanted[one] for one in claims[path]}) == 1)
    return {inner_name(name): media[found[name]] for name in {wanted[name]: name for name in sure}.values()}


def _is_inside(name: str) -> bool:
    try:
        return bool(inner_name(name))
    except DesignError:
        return False


def _parts(path: str) -> tuple[str, ...]:
    return PurePosixPath(comparable(path).replace("\\", "/")).parts


def _ends_alike(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    return all(first == second for first, second in zip(reversed(one), reversed(other), strict=False))


def _listing(paths: Iterable[str]) -> bytes:
    """A folder often stands for a system or a class, and a file's name for a prompt."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["file", "folder", "name"])
    writer.writerows([path, path.parent.name, path.stem] for path in sorted(map(PurePosixPath, paths)))
    return text.getvalue().encode()
