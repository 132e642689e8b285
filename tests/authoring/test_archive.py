import stat
import tracemalloc
import unicodedata
from io import BytesIO
from zipfile import ZIP_BZIP2, ZIP_DEFLATED, ZipFile, ZipInfo

import pytest

from annotation.authoring import archive
from annotation.engine.compiler import compile_folder
from annotation.engine.folder import write_files
from annotation.engine.problems import DesignError
from tests.support.studies import HEAD, write_study

FILES = {"study.toml": b"format = 1", "items.csv": b"text\nOne", "formats/steps.txt": b"Think."}


def zipped(files, compression=ZIP_DEFLATED):
    with ZipFile(data := BytesIO(), "w", compression) as zip_file:
        for name, content in files.items():
            zip_file.writestr(name, content)
    return data.getvalue()


def under(folder, files=FILES):
    return {f"{folder}{name}": content for name, content in files.items()}


def with_unmarked_name(name):
    """zipfile marks any name that is not ASCII as UTF-8, which Finder and Explorer do not."""
    stand_in = b"x" * len(name)
    return zipped({"study.toml": b"", stand_in.decode(): b"1"}).replace(stand_in, name)


@pytest.mark.parametrize(
    ("entries", "name"),
    [
        (FILES, "upload"),
        (under("pilot/"), "pilot"),
        (under("Desktop/pilot/") | {"Desktop/notes.txt": b""}, "pilot"),
        (under("./"), "upload"),
        (
            {"pilot/": b"", "pilot/.DS_Store": b"", "pilot/Icon\r": b""} | under("pilot/") | under("__MACOSX/pilot/"),
            "pilot",
        ),
        (
            {f"pilot\\{name}".replace("/", "\\"): content for name, content in FILES.items()}
            | {"pilot\\formats\\": b"", "pilot\\Thumbs.db": b"", "pilot\\~$items.xlsx": b""},
            "pilot",
        ),
        (under("pilot/") | {"pilot/.git/config": b""}, "pilot"),
        (under("pilot/study/") | under("pilot/versions/1/") | {"pilot/responses.csv": b""}, "pilot"),
        ({name.replace("study", "Study"): content for name, content in FILES.items()}, "upload"),
    ],
    ids=["flat", "folder", "nested", "dot", "macos", "windows", "git", "export", "capital"],
)
def test_a_folder_is_found_however_it_was_zipped(entries, name):
    assert archive.unpack("upload.zip", zipped(entries)) == (name, FILES)


@pytest.mark.parametrize("stored", [unicodedata.normalize("NFD", "café.csv").encode(), "café.csv".encode("cp437")])
def test_an_accented_name_is_read_as_macos_and_windows_write_it(stored):
    assert set(archive.unpack("a.zip", with_unmarked_name(stored))[1]) == {"study.toml", "café.csv"}


def test_a_file_is_found_whichever_way_its_accent_is_stored(tmp_path):
    folder = write_study(tmp_path, head=HEAD.replace("items.csv", "café.csv"))
    (folder / "items.csv").rename(folder / unicodedata.normalize("NFD", "café.csv"))

    assert len(compile_folder(folder).items) == 4


def test_packing_and_unpacking_changes_nothing():
    assert archive.unpack("any.zip", archive.pack("pilot", FILES)) == ("pilot", FILES)


OUTSIDE = ["../out.md", "a/../../out.md", "..\\out.md", "/out.md", "\\out.md", "C:\\out.md", "C:out.md"]


@pytest.mark.parametrize("name", OUTSIDE)
def test_a_name_that_leads_outside_is_neither_unpacked_nor_written(tmp_path, name):
    with pytest.raises(DesignError, match="outside the study folder"):
        archive.unpack("a.zip", zipped(FILES | {name: b"x"}))
    with pytest.raises(DesignError, match="outside the study folder"):
        write_files(tmp_path / "study", {name: b"x"})

    assert list(tmp_path.rglob("*")) == [tmp_path / "study"]


@pytest.mark.parametrize("name", ["../study/items.csv", "{folder}/items.csv"])
def test_a_path_that_only_works_in_one_place_is_refused(tmp_path, name):
    folder = tmp_path / "study"
    write_study(folder, head=HEAD.replace("items.csv", name.format(folder=folder)))

    with pytest.raises(DesignError, match="name it by its path from there"):
        compile_folder(folder)


def link():
    entry = ZipInfo("consent.md")
    entry.external_attr = (stat.S_IFLNK | 0o777) << 16
    return entry


def with_password():
    data = bytearray(zipped({"study.toml": b"x"}))
    data[data.index(archive.ENTRY_MARK) + 8] |= archive.ENCRYPTED
    return bytes(data)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (zipped(FILES | {link(): b"../private.md"}), "consent.md: this is a link"),
        (zipped({"items.csv": b""}), "there is no study.toml"),
        (zipped(under("a/") | under("b/")), "several studies"),
        (zipped(FILES | {"ITEMS.csv": b""}), "two files have this name"),
        (zipped(FILES | {"x" * 300: b""}), "cannot have this name"),
        (zipped(FILES, ZIP_BZIP2), "unusual kind of compression"),
        (with_password(), "password"),
        (zipped(FILES)[:-30], "damaged"),
        (zipped(FILES).replace(b"items.csv", b"items.tsv", 1), "damaged"),
        (b"", "not a zip"),
        (zipped(FILES | {f"{n}.md": b"" for n in range(archive.MOST_FILES)}), "more than 5,000 files"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_zip_that_cannot_be_used_says_why(data, cause):
    with pytest.raises(DesignError, match=cause):
        archive.unpack("a.zip", data)


@pytest.mark.parametrize(("honest", "cause"), [(True, "or 1 MB"), (False, "damaged")])
def test_a_zip_that_unpacks_past_the_limit_is_refused_without_unpacking(monkeypatch, honest, cause):
    monkeypatch.setattr(archive, "MOST_FOLDER_BYTES", 1_000_000)
    size = 20_000_000
    data = zipped({"study.toml": bytes(size)})
    data = data if honest else data.replace(size.to_bytes(4, "little"), (9).to_bytes(4, "little"))

    tracemalloc.start()
    try:
        with pytest.raises(DesignError, match=cause):
            archive.unpack("a.zip", data)
        assert tracemalloc.get_traced_memory()[1] < size / 10
    finally:
        tracemalloc.stop()
