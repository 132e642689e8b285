"""Every place where someone's words or id could remain."""

import re
import subprocess
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile, is_zipfile

from django.db import connection

from annotation.results.export import export_study
from tests.participation.views.visitor import visit
from tests.rationales.loop.studies import scripted, step_of
from tests.support.exports import contents
from tests.support.studies import BLOCK, QUESTION

WORDS = "xyzzyplugh"
TYPED = QUESTION + '[[question]]\nname = "why"\nkind = "text"\nlabel = "Why?"\n' + BLOCK


def tables_with(marker):
    with connection.cursor() as cursor:
        found = []
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT * FROM "{table}"')
            if any(marker.encode() in _bytes(value) for row in cursor.fetchall() for value in row):
                found.append(table.removeprefix("annotation_"))
    return found


def _bytes(value):
    if not isinstance(value, bytes | memoryview):
        return str(value).encode()
    archive = ZipFile(BytesIO(value)) if is_zipfile(BytesIO(value)) else None
    return b"".join(map(archive.read, archive.namelist())) if archive else bytes(value)


def sqlite_files_with(marker):
    path = Path(connection.settings_dict["NAME"])
    return [
        file.name
        for file in sorted(path.parent.glob(f"{path.name}*"))
        if not file.name.endswith("-shm") and marker.encode() in _read(file)
    ]


def _read(file):
    """Through another process, since closing a file drops every lock that this one's SQLite has on it."""
    return subprocess.run(["cat", file], capture_output=True, check=True).stdout


def exports_with(marker, study, folder, **options):
    export_study(study, folder, **options)
    return [name for name, content in contents(folder).items() if marker.encode() in content]


def echoing(body):
    """A model that repeats the critic's marker, so that it reaches the revision and the request after it."""
    echo = step_of(body) == "revision" and WORDS in str(body)
    return scripted(body) + f" As they say, {WORDS}." * echo


def to_withdraw(page):
    """Follows the footer's link, and turns to the page's last form, which is the one that confirms."""
    asked = visit(re.findall(r'href="([^"]*/withdraw/)"', page.html)[-1])
    asked.action = re.findall(r'<form [^>]*action="([^"]*)"', asked.html)[-1]
    asked.hidden |= re.findall(r'type="hidden" name="(\w+)" value="(\w*)"', asked.html)
    return asked


def withdraw(page):
    return to_withdraw(page).send()
