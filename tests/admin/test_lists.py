import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils.html import escape

from annotation.models import Assignment, Response
from annotation.services.recruiting import launch_link
from annotation.services.rehearsal import make_rehearsal
from annotation.services.slots import claim
from tests.admin.pages import MODELS, body, listed, make_study, pages_of, url, words
from tests.studies import HEAD, answer

AWKWARD = "a <b> c {name} %s {{ x }} {1; 2} } &amp;"


@pytest.fixture
def study(tmp_path, owner):
    return make_study(tmp_path / "pilot", owner, finishers=2, people=2)


def query_counts(console, study):
    counts = []
    for page in [*map(url, MODELS), *pages_of(study)]:
        if not page.endswith(("/responses/", "/export/", "/steer/")):
            console.get(page)
            with CaptureQueriesContext(connection) as queries:
                assert console.get(page).status_code == 200
            counts.append(len(queries))
    return counts


def test_the_number_of_queries_does_not_grow_with_the_data(console, owner, tmp_path):
    small = query_counts(console, make_study(tmp_path / "small", owner, finishers=1, items=2, each=1))
    large = make_study(tmp_path / "large", owner, finishers=9, items=20, each=4, people=2)
    make_rehearsal(large)

    assert query_counts(console, large) == small


def test_b23_users_text_is_shown_as_written(console, owner, tmp_path):
    items = [{"id": AWKWARD, "text": AWKWARD, "label": "Yes", AWKWARD: "x"}]
    head = HEAD.replace("A small study", AWKWARD) + f'assign = {{ cells = "id" }}\narm = [{{ name = "{AWKWARD}" }}]\n'
    study = make_study(tmp_path / "awkward", owner, items=items, head=head)
    answer(claim(launch_link(study), "ann"), choose=lambda _: {"answer": ["No"], "sure": ["Unsure"], "why": [AWKWARD]})
    shown = [page for page in pages_of(study) if not page.endswith(("/responses/", "/export/", "/steer/"))]
    comment = url("response", Response.objects.get(question="why"))

    for page in [*shown, *map(url, MODELS), comment, f"{url('response')}?item=a <b> c&q=a <b> c"]:
        html = body(console.get(page))
        assert "<b> c" not in html, page
        assert escape(AWKWARD) in html or "?" in page, page
    assert f"Answer {AWKWARD} Outcome" in words(console.get(comment))


def test_participants_can_be_found_by_status_pseudonym_and_code(clock, console, study):
    late, first = claim(launch_link(study), "late"), study.assignments.earliest("pk")
    assert listed(console.get(url("assignment"), {"status": "under_way"})) == [late]
    clock.advance(minutes=11)

    assert listed(console.get(url("assignment"), {"status": "under_way"})) == []
    assert listed(console.get(url("assignment"), {"status": "dropped_out"})) == [late]
    assert listed(console.get(url("assignment"), {"q": first.pseudonym})) == [first]
    assert listed(console.get(url("assignment"), {"q": first.code})) == [first]
    assert "3 participants" in words(console.get(url("assignment")))


@pytest.mark.parametrize(
    ("query", "count"),
    [
        ({}, 12),
        ({"q": "some words"}, 4),
        ({"study": "pilot", "question": "sure"}, 4),
        ({"item": "1"}, 3),
        ({"score": "1"}, 2),
        ({"score": "0"}, 2),
        ({"kind": "simulated"}, 0),
        ({"score": "perhaps"}, 0),
        ({"item": "\0", "study": "\0"}, 0),
    ],
)
def test_responses_can_be_searched_and_filtered(console, study, query, count):
    assert len(listed(console.get(url("response"), query))) == count


def test_ratings_are_the_likert_answers(console, study):
    assert [(row.answer, row.value) for row in listed(console.get(url("rating")))] == [("Unsure", 1)] * 4


@pytest.mark.parametrize("term", ["Café", 'said "no"', "東京"])
def test_items_can_be_found_by_their_text(console, owner, tmp_path, term):
    items = [
        {"id": "1", "text": 'In a café in 東京 she said "no".', "label": "No"},
        {"id": "2", "text": "x", "label": "No"},
    ]
    make_study(tmp_path / "texts", owner, items=items)

    assert [item.key for item in listed(console.get(url("item"), {"q": term}))] == ["1"]


@pytest.mark.parametrize("model", MODELS)
def test_every_column_sorts(console, study, model):
    rows = listed(console.get(url(model)))

    for column in range(7):
        assert set(listed(console.get(url(model), {"o": f"-{column}"}))) == set(rows)


def test_simulated_rows_are_marked_in_lists_and_on_their_pages(console, study):
    rehearsal = make_rehearsal(study)
    answer(claim(launch_link(rehearsal), "script"))
    rehearsal.assignments.update(kind=Assignment.Kind.SIMULATED)

    for model in MODELS[1:]:
        mark = f"{rehearsal.slug} {'Rehearsal' if model == 'item' else 'Simulated'}"
        page = console.get(url(model), {"study": rehearsal.slug})
        assert words(page).count(mark) == len(listed(page)) > 0
        assert "Rehearsal: simulated data" in words(console.get(url(model, listed(page)[0])))
        assert 'data-tone="rehearsal"' not in body(console.get(url(model), {"study": study.slug}))
