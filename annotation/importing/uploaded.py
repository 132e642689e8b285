"""A table that came from a browser: reading its columns, and building its report. Each has a process of its own."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from annotation.authoring.examples import Upload
from annotation.authoring.isolation import isolated, limit_memory
from annotation.core import jobs
from annotation.core.errors import Refusal
from annotation.core.leases import Interrupted, Work
from annotation.engine.folder import inner_name
from annotation.engine.problems import DesignError
from annotation.engine.tables import Saved
from annotation.importing import choosing
from annotation.importing.importer import import_batches
from annotation.models import Import, Job
from annotation.results.reporting import report_export, zipped

JOB = "import"
MOST_MEMORY, MOST_SECONDS, MOST_MESSAGES = 2_000_000_000, 600, 50
START = f"import django; django.setup(); from {__name__} import serve; serve()"
MAPPING, OUTCOME, TABLES, RESULTS = "mapping.toml", "outcome.json", "tables", "results"


def begin(author: Any, upload: Upload) -> Import:
    """Keep a table, with a guess at its columns. Raises DesignError if it cannot be read."""
    upload = replace(upload, name=PurePath(inner_name(upload.name)).name)
    found, mapping = isolated(upload.name, choosing.survey, upload.name, upload.content, upload.saved)
    choices = found | asdict(upload.saved)
    return Import.objects.create(
        author=author, name=upload.name, table=upload.content, choices=choices, mapping=mapping
    )


def mapping_for(row: Import, roles: Sequence[str], models: Sequence[str]) -> str:
    saved = Saved(row.choices["encoding"], tuple(row.choices["header"]))
    return isolated(row.name, choosing.mapping_for, row.name, bytes(row.table), saved, roles, models)


def request_report(row: Import, mapping: str, choices: Mapping[str, Any]) -> None:
    """Save a mapping, and drop whatever was made with an earlier one."""
    with transaction.atomic():
        cleared = {"page": b"", "archive": b"", "outcome": {}, "saved_at": timezone.now()}
        if Import.objects.filter(pk=row.pk).update(mapping=mapping, choices=row.choices | dict(choices), **cleared):
            jobs.enqueue(JOB, None, row.pk, queue=jobs.MODELS)  # It can take minutes, which no payment may wait for.


def job_of(row: Import) -> Job | None:
    return Job.objects.filter(study=None, kind=JOB, subject_id=row.pk).first()


def delete(row: Import) -> None:
    with transaction.atomic():
        Job.objects.filter(study=None, kind=JOB, subject_id=row.pk).delete()
        row.delete()


def build(work: Work) -> None:
    """Import a table and report on it. What is made with a mapping that has changed meanwhile is not kept."""
    if not (row := Import.objects.defer("page", "archive").filter(pk=work.subject_id).first()):
        return
    with TemporaryDirectory(dir=settings.DATA_DIR) as name:
        (table := (folder := Path(name)) / TABLES / row.name).parent.mkdir()
        table.write_bytes(bytes(row.table))
        (folder / MAPPING).write_bytes(row.mapping.encode())
        made: dict[str, Any] = {"outcome": _run(folder, work)}
        if not made["outcome"].get("errors"):
            made |= {"page": (folder / RESULTS / "report.html").read_bytes(), "archive": zipped(folder / RESULTS)}
    Import.objects.filter(pk=row.pk, mapping=row.mapping).update(**made)


def _run(folder: Path, work: Work) -> Any:
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
    deadline = time.monotonic() + MOST_SECONDS
    with subprocess.Popen([sys.executable, "-P", "-c", START, folder], env=environment) as process:
        while process.poll() is None and time.monotonic() < deadline and not work.stop.wait(0.1):
            pass
        process.kill()
    if work.stop.is_set():
        raise Interrupted
    if not process.returncode:
        return json.loads((folder / OUTCOME).read_bytes())
    limits = f"{MOST_MEMORY // 10**6:,} MB of memory and {MOST_SECONDS} seconds"
    return {
        "errors": [f"This did not finish within the browser's limits of {limits}. Use the command studyapp import."]
    }


def serve() -> None:
    limit_memory(MOST_MEMORY)
    folder, outcome = Path(sys.argv[1]), dict[str, Any]()
    try:
        imported = import_batches(list((folder / TABLES).iterdir()), folder / MAPPING, folder / "export")
        warnings = [*map(str, imported.warnings), *report_export(folder / "export", folder / RESULTS)]
        (folder / "export").rename(folder / RESULTS / "export")
        outcome = {"summary": imported.summary, "warnings": warnings[:MOST_MESSAGES]}
    except (DesignError, Refusal) as error:
        outcome = {"errors": str(error).splitlines()[:MOST_MESSAGES]}
    (folder / OUTCOME).write_text(json.dumps(outcome), encoding="utf-8")
