"""Answers that were stored before they had JSON get what they would get today."""

from importlib import import_module

from django.apps import apps
from django.db import connection

from annotation.models import Response
from annotation.participation.slots import claim
from tests.engine.folders import PICK, PICK_BLOCK, triples
from tests.support.studies import answer

MIGRATION = import_module("annotation.migrations.0013_answers_as_json")
TICKED = 'kind = "choice"\nmany = true\noptions = ["Größe", "a \\"b\\""]'
QUESTIONS = {
    "ticked": TICKED,
    "each": f'{TICKED}\neach = "better"',
    "rated": 'kind = "likert"\noptions = [1, 2]',
    "typed": 'kind = "text"',
    "skipped": 'kind = "text"\noptional = true',
}


def test_old_rows_get_their_json_and_are_otherwise_unchanged(launch):
    body = "".join(f'[[question]]\nname = "{name}"\nlabel = "?"\n{rest}\n' for name, rest in QUESTIONS.items())
    both, typed = ["Größe", 'a "b"'], '["not a list", \n\\ 😀'
    sent = {"better": ["A"], "ticked": both, "each.A": both, "each.B": both, "rated": ["2"], "typed": [typed]}
    answer(claim(launch(body=PICK + body + PICK_BLOCK, items=triples(1)), "ann"), choose=lambda page: sent)
    today = list(Response.objects.order_by("pk").values())
    Response.objects.update(data=None)

    MIGRATION.fill_data(apps, connection.schema_editor())

    assert list(Response.objects.order_by("pk").values()) == today
    assert [row["data"] for row in today[1:]] == [both, both, both, "2", typed, None]


def test_the_ticked_parts_of_a_critique_are_lists():
    assert list(MIGRATION.ticked_in({"question": [{"name": "q", "kind": "feedback"}]})) == ["q.location", "q.issue"]
