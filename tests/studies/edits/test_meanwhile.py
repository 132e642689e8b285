"""People go on while an edit is being stored. The study must end as if they had been a moment earlier."""

from collections import Counter

import pytest

from annotation.models import Assignment, Slot
from annotation.participation import slots
from annotation.privacy import withdrawal
from annotation.results import exclusions, refills
from annotation.studies import places
from annotation.studies.inheriting import Inheritance
from tests.studies.edits.live import Live, rows, truthfully
from tests.support.studies import answer

MENDED = [*rows("a cat", "a stone", "a dog"), {"id": "spoon", "text": "a cloud", "label": "No"}]
EDITS = {
    "the instructions": {"instructions": "Read with great care."},
    "an item": {"items": MENDED},
    "fewer people": {"people": 2},
}


def newcomers_take_the_rest(study, finished, under_way):
    study.take(), study.take(), study.arrive()


def holds_lapse_and_one_finishes_anyway(study, finished, under_way):
    study.clock.advance(minutes=11)
    slots.expire_overdue(study.study)
    answer(under_way, choose=truthfully)


def someone_withdraws_and_another_finishes(study, finished, under_way):
    withdrawal.withdraw(finished)
    answer(under_way, choose=truthfully)


def someone_is_excluded_and_replaced(study, finished, under_way):
    exclusions.exclude(finished, "Careless")
    assert refills.refill(study.study) == 1


def standing(study, loaded):
    version = study.study.version
    cells = places.needs(version.pk, version.slots.values_list("cell", flat=True))
    held = Slot.objects.filter(assignments__state__in=Assignment.HOLDING, assignments__study=study.study)
    assert not held.filter(is_open=True, version=version).exists()
    counted = Counter(held.values_list("version__number", "cell"))
    return loaded.kept, loaded.reopened, cells, counted


@pytest.mark.parametrize(
    ("happening", "edit", "moment"),
    [
        (newcomers_take_the_rest, "the instructions", "before catching up"),
        (newcomers_take_the_rest, "an item", "after catching up"),
        (newcomers_take_the_rest, "fewer people", "after catching up"),
        (holds_lapse_and_one_finishes_anyway, "the instructions", "after catching up"),
        (holds_lapse_and_one_finishes_anyway, "an item", "before catching up"),
        (someone_withdraws_and_another_finishes, "an item", "after catching up"),
        (someone_withdraws_and_another_finishes, "fewer people", "before catching up"),
        (someone_is_excluded_and_replaced, "the instructions", "after catching up"),
    ],
)
def test_what_happens_during_an_edit_is_inherited(db, tmp_path, clock, monkeypatch, happening, edit, moment):
    def begin(name):
        study = Live(tmp_path / name, clock, people=3, each=2)
        people = study.take(), study.arrive()
        study.arrive()
        return study, people

    first, people = begin("first")
    happening(first, *people)
    expected = standing(first, first.edit(**EDITS[edit]))
    type(first.study).objects.update(slug="first")
    second, people = begin("second")
    catch_up = Inheritance.catch_up

    def interrupted(*given):
        steps = [lambda: happening(second, *people), lambda: catch_up(*given)]
        for step in steps if moment == "before catching up" else reversed(steps):
            step()

    monkeypatch.setattr(Inheritance, "catch_up", interrupted)

    assert standing(second, second.edit(**EDITS[edit])) == expected


def test_a_latecomers_slot_has_the_screens_that_they_were_given(live, monkeypatch):
    study, late = live(people=3, each=4), []
    monkeypatch.setattr(Inheritance, "catch_up", lambda *_: late.extend([study.arrive(), study.arrive()]))

    study.edit(instructions="Read with great care.")

    for person in late:
        person.refresh_from_db()
        assert (person.version.number, person.slot.version.number, person.slot.screens) == (1, 2, person.screens)
    assert study.open_slots == 1
