"""A digest of everything that a study's report is made from. It changes whenever a result could."""

import hashlib
import json
from functools import cache
from pathlib import Path
from typing import Any

import analysis
import annotation
import studytext
from annotation.models import Slot, Study
from annotation.results.export.files import TABLES
from annotation.studies import preregistration


def fingerprint(study: Study) -> str:
    """Digest the study's data and the code. It writes nothing and reads no answer, so a page can call it."""
    readers = dict.fromkeys(reader for table in TABLES.values() for reader in table.sources)
    facts = [source_digest(), _design(study), *(reader(study) for reader in readers)]
    return hashlib.sha256(json.dumps(facts, sort_keys=True, default=str).encode()).hexdigest()


@cache
def source_digest() -> str:
    """Digest the code that exports and analyses, which an upgrade can change."""
    digest = hashlib.sha256()
    for folder in (Path(package.__path__[0]) for package in (analysis, annotation, studytext)):
        for path in sorted(path for path in folder.rglob("*") if path.suffix in (".py", ".html", ".css")):
            digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()


def _design(study: Study) -> list[Any]:
    """List every field of each version, the frozen plan and its changes, the number of slots, and who was eligible."""
    return [
        list(Study.objects.filter(pk=study.pk).values_list("slug", "title", "current")),
        list(study.versions.order_by("pk").values_list()),
        [(plan.cause, plan.design_hash, plan.analysis_hash, plan.at) for plan in preregistration.history(study)],
        Slot.objects.filter(version__study=study).count(),
        sorted(set(study.recruitments.exclude(eligibility="").values_list("recruiter", "eligibility"))),
    ]
