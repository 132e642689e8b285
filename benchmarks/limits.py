"""Tries each limit on files just past its edge, with 2 GB and 30 s for each: python -m benchmarks.limits [WORD]

Commands and the server run under a cap on their address space, so this needs Linux.

Measured in one run on the machine of docs/benchmarks.md, with about 1 s of starting the command:

    Input                                                   Seconds   Peak MB
    An .ods with a stray cell at BI1048000                  1.0       108
    An .xlsx with a space in AF1048576                      1.1       109
    A CSV of 50,000,100 cells                               3.7       386
    1,000,001 rows as .xlsx, the slowest                    9.2       382
    1,000,001 rows as JSON Lines, the largest at 193 MB     5.0       1,074
    A fill of 100 prompts x 300 documents of 100 kB         1.6       181
    A cell of 100 MB                                        7.2       986
    A CSV of 49,999,900 cells, which runs out of memory     11.4      1,931
    The 5 folders of images and clips, at most              2.3       116
    The 25 other folders, at most                           5.4       484
    The 8 uploads, at most, in the web process              4.2       166
"""

import os
import re
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from html import unescape
from io import BytesIO
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import psutil
import requests
import soundfile
from PIL import Image

from tests.engine.workbooks import SHARED_ROW, archive, ods, ods_row, ods_with_stray_cell, xlsx, xlsx_row
from tests.support.needs import ROOT
from tests.support.processes import Installation

MOST_BYTES, MOST_SECONDS = 2_000_000_000, 30
CAP = ["prlimit", f"--as={MOST_BYTES}", "--core=0"]
STUDY = """format = 1
title = "Limits"
minutes = 3
items = {{ file = "{file}"{items} }}
assign = {{ {assign} }}
{question}
[[block]]
name = "main"
show = ["text"]
"""
QUESTION = '[[question]]\nname = "answer"\nkind = "choice"\nlabel = "Is it true?"\noptions = ["Yes", "No"]\n'
JOIN = ', join = { file = "more.csv" }'

Files = dict[str, str | bytes | int]  # A number is the size of a file of zeros, which takes no room on disk.


@dataclass(frozen=True)
class Case:
    name: str
    says: str  # What the refusal must hold.
    files: Callable[[], Files]
    is_quick: bool = True  # Whether the tests try it too.

    def write(self, folder: Path) -> None:
        for name, content in self.files().items():
            with (folder / name).open("wb") as file:
                if isinstance(content, int):
                    file.truncate(content)
                else:
                    file.write(content.encode() if isinstance(content, str) else content)


def study(table: str | bytes = "text\na\n", suffix: str = "csv", more: str = "", **settings: str) -> Files:
    text = STUDY.format(**{"file": f"items.{suffix}", "items": "", "assign": "", "question": QUESTION} | settings)
    return {"study.toml": text, f"items.{suffix}": table} | ({"more.csv": more} if more else {})


def csv(rows: int, columns: int = 1, cell: str = "a", name: str = "text") -> str:
    header = ",".join([name, *(f"{name}{number}" for number in range(1, columns))])
    return f"{header}\n" + f"{','.join([cell] * columns)}\n" * rows


def sparse_json(rows: int) -> str:
    """Each row has a key of its own, so the table is square."""
    return "".join(f'{{"text": "a", "key{row}": 1}}\n' for row in range(rows))


def grid(rows: int, option: str = "2") -> str:
    labels = "".join(f'r{row} = "Row"\n' for row in range(rows))
    question = f'[[question]]\nname = "grid"\nkind = "likert"\nlabel = "Rate"\noptions = ["1", "{option}"]\n'
    return f"{question}[question.rows]\n{labels}"


def stray_xlsx(at: str) -> bytes:
    return xlsx(xlsx_row("text") + xlsx_row("a") + xlsx_row(" ", at=at))


def filled(prompts: int, documents: int, size: int, template: str = "{doc}") -> Files:
    more = csv(documents, cell="a" * size, name="doc")
    return study(csv(prompts, cell=template), more=more, items=f'{JOIN}, fill = "text"', assign="items_per_person = 9")


def with_media(files: Files, display: str = "image") -> Files:
    return (
        study("".join(f"{name}\n" for name in ("text", *files)), items=f', display = {{ text = "{display}" }}') | files
    )


def blank_image(side: int) -> bytes:
    Image.new("1", (side, side)).save(out := BytesIO(), "PNG")
    return out.getvalue()


def silence() -> bytes:
    soundfile.write(out := BytesIO(), np.zeros(25_000_001, np.int16), 48_000, format="FLAC")
    return out.getvalue()


def padded(files: Files, size: int) -> Files:
    return files | {"study.toml": str(files["study.toml"]).ljust(size, "#")}


def zipped(files: Files) -> Files:
    return {"study.zip": archive(files)}


slow = partial(Case, is_quick=False)
SPARSE, TEXT, CELLS = "10,000,000 cells, nearly all empty", "500,000,000", "50,000,000"
CASES = [
    slow("Bytes", "200,000,000 bytes", lambda: study("text\n".ljust(200_000_001, "a"))),
    slow("Unpacked bytes", f"{TEXT} unpacked bytes", lambda: study(xlsx(" " * 500_000_001), "xlsx")),
    slow("Rows, in CSV", "1,000,000 rows", lambda: study(csv(1_000_001, 49, "abc"))),
    slow("Rows, in JSON Lines", "1,000,000 rows", lambda: study(f'{{"text": "{"a" * 180}"}}\n' * 1_000_001, "jsonl")),
    slow("Rows, in JSON", "1,000,000 rows", lambda: study("[" + '{"text": "a"},' * 1_000_000 + '{"text": 1}]', "json")),
    slow(
        "Rows, in .xlsx", "1,000,000 rows", lambda: study(xlsx(xlsx_row("text") + SHARED_ROW * 1_000_001, "a"), "xlsx")
    ),
    slow("Rows, in .ods", "1,000,000 rows", lambda: study(ods(ods_row("text") + ods_row("a", rows=1_000_001)), "ods")),
    Case("Columns", "16,384 columns", lambda: study(csv(1, 16_385))),
    slow("Columns, as one line of 199 MB", "16,384 columns", lambda: study("ab," * 66_333_333)),
    Case("Header", "1,000,000 characters in its header", lambda: study(csv(1, name="a" * 1_000_001))),
    slow("Cells, in CSV", f"{CELLS} cells", lambda: study(csv(500_001, 100, "ab"))),
    Case("Cells, in sparse JSON Lines", f"{CELLS} cells", lambda: study(sparse_json(7_071), "jsonl")),
    Case("Cells, in .ods", f"{CELLS} cells", lambda: study(ods(ods_row("a", rows=500_001, columns=100)), "ods")),
    Case("Cells, by a join", CELLS, lambda: study(csv(1_000, 50), more=csv(1_000, name="doc"), items=JOIN)),
    Case("Stray cell in .ods, at BI1048000", SPARSE, lambda: study(ods(ods_with_stray_cell()), "ods")),
    Case("Stray space in .xlsx, at AF1048576", SPARSE, lambda: study(stray_xlsx("AF1048576"), "xlsx")),
    Case("Stray space in .xlsx, at J1000001", SPARSE, lambda: study(stray_xlsx("J1000001"), "xlsx")),
    Case("Characters, in .xlsx", f"{TEXT} characters", lambda: study(xlsx(SHARED_ROW * 5_001, "a" * 10**5), "xlsx")),
    Case("Characters, by a join", TEXT, lambda: filled(500, 10, 100_000, "a")),
    Case("Characters, by a fill", TEXT, lambda: filled(250, 10, 100_001)),
    slow("A fill of 100 prompts x 300 documents of 100 kB", TEXT, lambda: filled(100, 300, 100_000)),
    Case("One item", "the limit is 5,000,000", lambda: study(csv(1, cell="a" * 5_000_001))),
    slow("A cell of 100 MB", "the limit is 5,000,000", lambda: study(csv(1, cell="word " * 20_000_000))),
    Case("An id", "over 200 characters", lambda: study(csv(1, cell="a" * 201), items=', id = "text"')),
    Case("study.toml", "over 1,000,000 characters", lambda: padded(study(), 1_000_001)),
    Case("A consent text", "over 200,000 characters", lambda: study() | {"consent.md": "a" * 200_001}),
    Case("Items", "limit is 1,000,000", lambda: study(csv(9_901), more=csv(101, name="doc"), items=JOIN)),
    Case("Slots", "limit is 1,000,000", lambda: study(assign="people = 1_000_001")),
    Case("Screens for one person", "limit is 2,000", lambda: study(csv(2_001))),
    Case("Screens in all", "limit is 10,000,000", lambda: study(csv(11), assign="people = 909_091")),
    Case("Answer fields", "10,000 answer fields", lambda: study(question=grid(10_001))),
    Case("Bytes of answers", "2,500,000 bytes", lambda: study(question=grid(250, "a" * 9_991))),
    Case("One image or clip", "50,000,000 bytes in an image", lambda: with_media({"a.png": bytes(50_000_001)})),
    Case("Pixels, in 5 kB", "40,000,000 pixels", lambda: with_media({"a.png": blank_image(6_400)})),
    Case("Decoded sound, in 100 kB", "50,000,000 bytes of decoded", lambda: with_media({"a.flac": silence()}, "audio")),
    slow("Images and clips", "20,000 images and clips", lambda: with_media({f"{n}.png": b"" for n in range(20_001)})),
    slow(
        "Bytes of images and clips", "5,000,000,000 bytes", lambda: with_media({f"{n}.png": 10**7 for n in range(501)})
    ),
    slow("Within the limits, but not within 2 GB", "more memory", lambda: study(csv(499_999, 100, "ab"))),
]
HELPER = "1,000 MB of memory"
UPLOADS = [
    Case("Upload", "larger than 50 MB", lambda: {"items.csv": "text\n".ljust(50_000_001, "a")}),
    Case("Upload of the stray cell in .ods", SPARSE, lambda: {"items.ods": ods(ods_with_stray_cell())}),
    Case("Upload of 49,000,000 cells in 200 kB", HELPER, lambda: {"items.jsonl": sparse_json(7_000)}),
    Case("Upload of as many in .ods", HELPER, lambda: {"a.ods": ods(ods_row("a", rows=7_000, columns=7_000))}),
    Case("Files in a zip", "5,000 files", lambda: zipped(study() | {f"{n}.txt": "" for n in range(4_999)})),
    Case("Entries in a zip", "20,000 entries", lambda: zipped({f".git/{n}": "" for n in range(20_001)})),
    Case("Unpacked zip", "200 MB", lambda: zipped({"study.toml": "#", "items.csv": "a" * 200_000_000})),
    Case("Stored items, from a zip", "200 MB to store", lambda: zipped(filled(100, 10, 100_001))),
]


def validate(app: Installation, folder: Path) -> tuple[str, float]:
    """What the command says in refusing, and its peak memory in bytes."""
    with app.running("validate", folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        (timer := threading.Timer(MOST_SECONDS, process.kill)).start()
        said = process.stderr.read()
        timer.cancel()
        _, status, usage = os.wait4(process.pid, 0)
    return said if os.waitstatus_to_exitcode(status) == 1 else "", usage.ru_maxrss * 1024


def upload(session: requests.Session, url: str, server: Any, folder: Path) -> tuple[str, float]:
    """The page that answers, and the peak so far of the server's largest process, apart from the helper."""
    processes = [server, *server.children()]
    [file] = folder.iterdir()
    form = {"csrfmiddlewaretoken": session.cookies["csrftoken"]}
    page = session.post(url, form, files={"table": (file.name, file.read_bytes())}, timeout=MOST_SECONDS)
    assert all(process.is_running() for process in processes), "The web process died"
    peaks = (re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()) for process in processes)
    return unescape(page.text), max(int(peak[0]) for peak in peaks) * 1024


def is_refused(case: Case, attempt: Callable[[Path], tuple[str, float]]) -> bool:
    with TemporaryDirectory() as folder:
        # Apart, because a command's peak memory would otherwise start at this process's.
        (writer := get_context("fork").Process(target=case.write, args=[Path(folder)])).start()
        writer.join()
        began = time.perf_counter()
        said, peak = attempt(Path(folder))
        seconds = time.perf_counter() - began
    passed = case.says in said and "Traceback" not in said and seconds < MOST_SECONDS
    print(f"{case.name:<50}{seconds:5.1f} s{peak / 1e6:6.0f} MB  {'refused' if passed else f'FAILED: {said[-300:]}'}")
    return passed


def measure(folder: Path, word: str) -> bool:
    password = {"DJANGO_SUPERUSER_PASSWORD": "limits-benchmark"}
    # Each thread would otherwise reserve address space that it never uses.
    lean = {"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "2"}
    app = Installation(folder, [*CAP, sys.executable, str(ROOT / "manage.py")], **password, **lean)
    passed = [is_refused(case, partial(validate, app)) for case in CASES if word in case.name]
    app.run("createsuperuser", "--noinput", "--username", "ada", "--email", "ada@example.org")
    with app.serving(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server, requests.Session() as session:
        session.get(login := f"{app.url}/admin/login/?next=/admin/annotation/draft/new/")
        form = {"username": "ada", "password": "limits-benchmark", "csrfmiddlewaretoken": session.cookies["csrftoken"]}
        attempt = partial(upload, session, session.post(login, form).url, psutil.Process(server.pid))
        passed += [is_refused(case, attempt) for case in UPLOADS if word in case.name]
    return all(passed)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        sys.exit(not measure(Path(scratch), "".join(sys.argv[1:])))
