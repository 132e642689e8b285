"""An item is what it shows, whatever its id or its row's number."""

import pytest

from annotation.models import Assignment
from tests.studies.edits.live import rows, truthfully
from tests.support.reports import table
from tests.support.studies import answer
from tests.support.sweeps import sweep

FOUR = ["a cat", "a stone", "a dog", "a spoon"]


def alpha(study):
    return table(study.results(), "agreement", "krippendorff_alpha")


@pytest.mark.parametrize("minor", sweep(False, True))
@pytest.mark.parametrize("texts", [FOUR[1:], ["a cloud", *FOUR], FOUR[::-1]], ids=["deleted", "added", "reordered"])
def test_rows_with_no_id_keep_their_own_answers_when_they_move(live, texts, minor):
    study = live(ids=False, each=1)
    study.fill()

    study.edit(minor, items=rows(*texts), people=3)
    study.fill()

    assert alpha(study) == [(1,)]
    expected = [
        (row["text"], row["label"], row["label"], 3 if row["text"] in texts else 2) for row in rows(*{*FOUR, *texts})
    ]
    assert study.labels("item.text", "label", "gold", "n") == sorted(expected)


@pytest.mark.parametrize("minor", [False, True])
def test_another_text_under_the_same_id_is_another_item(live, minor):
    study = live(items=rows("a cat", "a dog", "a spoon"), each=1)
    study.fill()

    study.edit(minor, items=[rows("a stone")[0] | {"id": "cat"}, *rows("a dog", "a spoon")], people=4)
    study.fill()

    assert alpha(study) == [(1,)]
    assert study.labels("item", "item.text", "label", "gold", "n")[:2] == [
        ("cat", "a stone", "No", "No", 2 if minor else 4),
        ("cat (version 1)", "a cat", "Yes", "Yes", 2),
    ]
    assert ("cat", "cat (version 1)", "a cat") in study.exported("item", "same_item", "item.text")


@pytest.mark.parametrize("ids", [True, False])
def test_a_typo_mended_as_a_minor_edit_is_the_same_item(live, ids):
    study = live(ids=ids, each=1, items=[*rows("a spoon", "a cat"), rows("a whale")[0] | {"text": "a wahle"}])
    study.fill()

    loaded = study.edit(True, items=rows("a cat", "a whale"), people=3)
    study.fill()

    assert (loaded.kept, loaded.reopened) == (4, 0)
    assert study.labels("item.text", "n") == [("a cat", 3), ("a spoon", 2), ("a whale", 3)]


@pytest.mark.parametrize("each", sweep(2, 1, None))
@pytest.mark.parametrize("ids", [True, False])
@pytest.mark.parametrize("texts", [FOUR[1:], FOUR[::-1], FOUR[:0:-1]], ids=["deleted", "reordered", "both"])
def test_removing_or_reordering_rows_reopens_no_place(live, texts, ids, each):
    study = live(ids=ids, each=each)
    study.fill()

    loaded = study.edit(items=rows(*texts))

    assert (loaded.reopened, study.open_slots, study.tally.needed) == (0, 0, 0)


def test_giving_rows_ids_changes_no_item(live):
    study = live(ids=False, each=2)
    study.fill()

    study.edit(ids=True)

    assert study.open_slots == 0
    assert study.labels("item", "n") == [("cat", 2), ("dog", 2), ("spoon", 2), ("stone", 2)]


def test_a_drop_outs_place_shows_the_next_person_the_rows_that_are_left(live):
    study = live(ids=False, people=1)
    leaver = study.arrive()
    study.edit(items=rows(*FOUR[1:]))
    study.clock.advance(minutes=11)

    follower = study.take()

    assert follower.slot_id == Assignment.objects.get(pk=leaver.pk).slot_id
    assert study.exported("item.text") == [(text,) for text in FOUR[1:]]


def test_someone_under_way_during_an_edit_answers_the_items_that_they_see(live):
    study = live(ids=False)
    halfway = study.arrive()
    answer(halfway, 2, truthfully)
    study.edit(items=rows(*FOUR[::-1]))

    answer(Assignment.objects.get(pk=halfway.pk), choose=truthfully)

    assert len(study.fill()) == 1
    assert alpha(study) == [(1,)]


def test_a_corrected_hidden_column_is_used_for_every_answer(live):
    items = [row | {"size": "small"} for row in rows(*FOUR)]
    study = live(items=items, more='[analysis]\nby = ["size"]')
    study.fill()

    loaded = study.edit(items=[items[0] | {"size": "large"}, *items[1:]])

    assert sorted(table(study.results(), "accuracy-by-size", "level", "n")) == [("large", 2), ("small", 6)]
    assert loaded.changes == ("The column “size” changed for 1 item. The report uses the new values.",)


def test_two_rows_that_show_the_same_text_keep_their_own_keys_when_swapped(live):
    twins = [{"text": "a cat", "label": label} for label in ("Yes", "No")]
    study = live(ids=False, items=twins)
    study.fill()

    loaded = study.edit(items=twins[::-1])

    assert loaded.changes == ()
    assert set(study.exported("item", "same_item", "correct")) == {("1", "2", "1"), ("2", "1", "0")}
