"""Marks a stored report as out of date, in the files themselves, so that a saved copy says so too."""

import json
import re
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

NOTICE = (
    "This report is out of date: the study or studyapp has changed since it was built, so its results may be wrong. "
    "Build it again from the study’s Report page."
)
STYLE = "position:sticky;top:0;z-index:9;padding:1em;background:#8a1c1c;color:#fff;font-weight:bold"


def mark_page(page: bytes) -> bytes:
    banner = f'<p role="alert" style="{STYLE}">{NOTICE}</p>'.encode()
    main = re.search(rb"<main[^>]*>", page)
    start = main.end() if main else 0
    return page[:start] + banner + page[start:]


def mark_archive(archive: bytes) -> bytes:
    marked, marks = BytesIO(), {"report.html": mark_page, "results.json": _mark_results}
    with ZipFile(BytesIO(archive)) as old, ZipFile(marked, "w", ZIP_DEFLATED) as new:
        for entry in old.infolist():
            mark = marks.get(entry.filename.partition("/")[2], bytes)
            new.writestr(entry, mark(old.read(entry)))
        folder = old.namelist()[0].partition("/")[0]
        new.writestr(f"{folder}/OUT-OF-DATE.txt", f"{NOTICE}\n")
    return marked.getvalue()


def _mark_results(content: bytes) -> bytes:
    results = json.loads(content)
    results["warnings"].insert(0, NOTICE)
    return json.dumps(results, indent=2, ensure_ascii=False).encode()
