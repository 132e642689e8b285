import pytest

from annotation.models import Assignment
from annotation.participation.slots import claim
from annotation.recruiting.recruitments import launch_link
from annotation.studies.rehearsal import make_rehearsal
from tests.admin.pages import MODELS, body, listed, make_study, url, words
from tests.support.studies import answer


@pytest.fixture
def study(tmp_path, owner):
    return make_study(tmp_path / "pilot", owner, finishers=2, people=2)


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
