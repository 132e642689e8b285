"""What must hold on each page of the console. They are found from the routes, so a new one is checked too."""

from decimal import Decimal

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils.html import escape

from annotation.models import Job
from annotation.money import ledger
from annotation.participation import slots
from annotation.participation.slots import claim
from annotation.rationales.models import Feedback
from annotation.recruiting.recruitments import launch_link
from annotation.results import exclusions
from annotation.studies.rehearsal import make_rehearsal
from tests.access import lab as labs
from tests.admin.browsing import draft_url, send, upload_table, workbook
from tests.admin.pages import RATED, body, every_page, make_study, url, words
from tests.support.studies import HEAD, answer

AWKWARD = "a <b> c {name} %s {{ x }} {1; 2} } &amp;"


@pytest.fixture(autouse=True)
def loopback(db, settings):
    settings.PUBLIC_URL = "http://127.0.0.1:8000"


def query_counts(client, pages):
    counts = {}
    for name, address in pages.items():
        with CaptureQueriesContext(connection) as queries:
            assert client.get(address).status_code == 200
        counts[name] = len(queries)
    return counts


def add_people(study, count):
    """Each is excluded, compensated and voided, so that every table about people grows."""
    for _ in range(count):
        answer(person := claim(launch_link(study), f"extra-{study.assignments.count()}"))
        exclusions.exclude(person, AWKWARD, "olga")
        ledger.add_manual(person, Decimal(1), AWKWARD, "olga")
        slots.void(person, AWKWARD, "olga")
    return person


@pytest.mark.slow
def test_no_page_makes_more_queries_as_the_data_grows(tmp_path):
    lab = labs.furnish(tmp_path)
    add_people(lab.study, 1)
    make_rehearsal(lab.study)
    client = labs.logged_in(lab.owner)
    few = query_counts(client, pages := every_page(client, lab))

    add_people(lab.study, 6)
    make_rehearsal(lab.study)
    large = make_study(tmp_path / "large", lab.owner, finishers=5, items=40, each=4)
    for _ in range(3):
        make_rehearsal(large)
    query_counts(client, pages)  # Fills the process's caches again, as `every_page` did for the first count.

    assert len(few) > 30
    assert query_counts(client, pages) == few


def test_a_larger_plan_and_a_longer_attempt_take_no_more_queries(console, owner, tmp_path):
    def counts(study):
        pages = {name: url("study", study, name) for name in ("change", "cells", "preview", "launch", "pay")}
        pages["person"] = url("assignment", study.assignments.first())
        query_counts(console, pages)
        return query_counts(console, pages)

    small = make_study(tmp_path / "small", owner, finishers=1, items=2, each=1)

    assert counts(make_study(tmp_path / "large", owner, finishers=4, items=30, each=6)) == counts(small)


def assert_literal(response, where):
    """Returns whether the text is on the page. Wherever it starts, it must be whole, and escaped once."""
    html = body(response)
    assert "<b> c" not in html and "&amp;lt;b" not in html, where
    assert html.count("a &lt;b&gt;") == html.count(escape(AWKWARD)), where
    return escape(AWKWARD) in html


def test_text_is_shown_as_written_on_every_page(tmp_path, monkeypatch):
    monkeypatch.setattr(labs, "MARK", AWKWARD)
    lab = labs.furnish(tmp_path)
    decided = add_people(lab.study, 1)
    Feedback.objects.update(description=AWKWARD, suggestion=AWKWARD)
    Job.objects.update(error=AWKWARD)
    client = labs.logged_in(lab.owner)
    pages = every_page(client, lab) | {"decided": url("assignment", decided)}

    showing = {name for name, address in pages.items() if assert_literal(client.get(address), address)}

    rows = ("study", "assignment", "response", "item", "feedback", "generation", "job", "draft")
    assert {f"admin:annotation_{model}_change" for model in rows} <= showing
    assert f"Voided: {AWKWARD}" in words(client.get(pages["decided"]))


def test_names_of_columns_cells_arms_and_options_are_shown_as_written(console, owner, tmp_path):
    items = [{"id": AWKWARD, "text": AWKWARD, "label": "Yes", AWKWARD: "x"}]
    head = f'{HEAD}assign = {{ cells = "id" }}\narm = [{{ name = "{AWKWARD}" }}]\n'
    questions = RATED.replace("Unsure", AWKWARD).replace("Why?", AWKWARD)
    study = make_study(tmp_path / "pilot", owner, finishers=1, items=items, head=head, body=questions)
    own = [url("study", study, name) for name in ("change", "cells")]
    lists = [f"{url(model)}?study=pilot" for model in ("assignment", "response", "rating", "item")]
    frame = f"{url('study', study, 'preview-page')}?step=0"

    for address in (
        *own,
        *lists,
        frame,
        url("assignment", study.assignments.get()),
        url("item", study.version.items.get()),
    ):
        assert assert_literal(console.get(address), address), address


def test_text_is_shown_as_written_from_the_upload_to_the_editor(console):
    setup = upload_table(console, "a.xlsx", workbook([[AWKWARD, "label"], [AWKWARD, AWKWARD], ["Two", "No"]]))
    assert assert_literal(setup, "setup")

    editor = send(console, send(console, setup), {"question.0.label": AWKWARD}, go="texts")
    editor = send(console, editor, title=AWKWARD, go="block")

    assert editor.context["checked"].compiled.design.question[0].options == (AWKWARD, "No")
    assert assert_literal(editor, "editor")
    assert words(console.get(draft_url("preview-page"), {"step": 0})).count(AWKWARD) >= 3
