"""Release 0.1.0's calls and limits, after the migrations."""

import gzip
import json
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.release.make import HERE
from tests.support.processes import DATABASE, Installation

RELEASE = HERE / "0.1.0"
FACTS = """
from annotation.models import ModelCall, Run
from annotation.studies.version_cache import design_of
call = ModelCall.objects.filter(runs__purpose="generate", max_tokens=512).first()
settings = design_of(Run.objects.get(purpose="generate").version).rationales
print(settings.rationale_tokens, settings.answer_tokens, call.request["max_tokens"], end=" ")
print(*ModelCall.objects.filter(pk__lte=2).order_by("pk").values_list("outcome", flat=True), end=" ")
print(ModelCall.objects.filter(key=None).count())
"""


@pytest.fixture
def app(tmp_path):
    (tmp_path / "data").mkdir()
    (path := tmp_path / "data" / DATABASE).write_bytes(gzip.decompress((RELEASE / f"{DATABASE}.gz").read_bytes()))
    with closing(sqlite3.connect(path)) as database, database:
        for pk, reason in enumerate(["content_filter: RECITATION", "OTHER"], 1):
            reply = json.dumps({"choices": [{"finish_reason": reason}]})
            database.execute("UPDATE annotation_modelcall SET reply = ? WHERE id = ?", (reply, pk))
    return Installation(tmp_path, first_use=True)


def test_limits_are_recorded_and_a_reply_that_had_not_ended_is_no_longer_an_answer(app):
    assert app.run("reread", "every-kind") == "Changed 2 answers."
    assert app.run("shell", "-c", FACTS) == "None None 512 refused failed 1"
    folder = shutil.copytree(RELEASE / "repair" / "export" / "study", app.folder / "repair")
    assert "Nothing has changed" in app.attempt("load", folder).stderr
