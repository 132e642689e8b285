"""Scores and scale values follow the current version. Pay never falls."""

from decimal import Decimal
from io import StringIO

import pytest
from django.core.management import call_command

from annotation.core.errors import Refusal
from annotation.models import Assignment, Payment, Response
from annotation.money import bonus_corrections
from annotation.participation.walk import current
from annotation.recruiting import reviews
from annotation.results import exclusions
from annotation.studies import preregistration
from tests.studies.edits.live import rows, saying, truthfully
from tests.support.reports import table
from tests.support.studies import answer

RIGHT = rows("a cat", "a stone", "a dog", "a spoon")
ALL_YES = [row | {"label": "Yes"} for row in RIGHT]


def bonuses(person):
    return list(person.payments.filter(kind="bonus").order_by("number").values_list("amount", flat=True))


def said(*arguments):
    out = StringIO()
    call_command(*arguments, stdout=out, stderr=out)
    return out.getvalue()


def test_a_corrected_key_rescores_everyone_and_is_a_deviation(live):
    study = live(items=ALL_YES)
    study.fill()
    assert table(study.results(), "accuracy", "accuracy") == [(0.5,)]

    study.edit(items=RIGHT)

    results = study.results()
    assert table(results, "accuracy", "accuracy") == [(1,)]
    [(finished, text)] = table(results, "deviations", "finished", "setting")
    assert (finished, results["sections"]["plan"]["deviations"]) == (2, 1)
    assert text.startswith("The key of “answer” was changed for 2 items")
    assert table(results, "rescored", "n", "now_right", "now_wrong") == [(8, 4, 0)]
    assert set(study.exported("gold", "correct", "original_correct")) == {("Yes", "1", "1"), ("No", "1", "0")}
    assert text in preregistration.document(study.study, preregistration.history(study.study))
    assert study.open_slots == 0


@pytest.mark.parametrize("was", ["", 'gold = "Yes"', 'gold = { column = "label", map = { Yes = "No", No = "Yes" } }'])
def test_a_key_that_is_added_or_set_anew_also_scores_an_item_that_was_removed(live, was):
    study = live(question=was)
    study.fill()

    study.edit(question='gold = { column = "label" }', items=RIGHT[:3])

    assert table(study.results(), "accuracy", "accuracy", "n") == [(1, 8)]


def test_a_new_questions_key_does_not_score_the_old_question(live):
    study = live()
    study.fill()

    study.edit(
        label="Is it lifeless?", items=[row | {"label": "No" if row["label"] == "Yes" else "Yes"} for row in RIGHT]
    )

    assert set(study.exported("correct")) == {("1",)}


def test_reversed_values_renumber_every_rating(live):
    study = live(kind="likert", options=["Good", "OK", "Bad"], question="values = [1, 2, 3]", people=4)
    for _ in range(2):
        study.take(saying("Good"))

    study.edit(question="values = [3, 2, 1]")
    study.fill(saying("Good"))

    results = study.results()
    assert table(results, "ratings-answer", "mean", "n") == [(3, 16)]
    assert "“Good” as 3" in table(results, "deviations", "setting")[0][0]
    assert set(study.exported("value", name="ratings.csv")) == {("3",)}


def test_an_exclusion_rule_follows_the_corrected_key(live):
    study = live(items=ALL_YES, more='[analysis]\nexclude.careless = { blocks = ["main"], min_correct = 3 }')
    careful, careless = study.take(), study.take(saying("Yes"))
    assert list(exclusions.exclusion_reasons(study.study)) == [careful.pk]

    study.edit(items=RIGHT)

    assert list(exclusions.exclusion_reasons(study.study)) == [careless.pk]
    assert table(study.results(), "excluded", "participant") == [(careless.pseudonym,)]
    assert (study.tally.excluded, study.tally.needed) == (1, 1)


def test_pay_never_falls_and_what_the_right_key_adds_is_offered_once(live):
    study = live(items=ALL_YES)
    gains, loses = study.take(), study.take(saying("Yes"))

    message = said("load", study.write(items=RIGHT))

    assert "1 person earned $0.20 more" in message and "pay study --correct-bonuses" in message
    assert (bonuses(gains), bonuses(loses)) == ([Decimal("0.20")], [Decimal("0.40")])
    assert "$0.20" in said("pay", "study", "--correct-bonuses")
    assert "as high as" in said("pay", "study", "--correct-bonuses")
    assert (bonuses(gains), bonuses(loses)) == ([Decimal("0.20")] * 2, [Decimal("0.40")])
    study.edit(items=ALL_YES)
    study.edit(items=RIGHT)
    assert bonus_corrections.offered(study.study) == []


def test_someone_under_way_is_paid_by_the_key_that_they_began_with_and_offered_the_rest(live):
    study = live(items=ALL_YES)
    halfway = study.arrive()
    study.edit(items=RIGHT)

    answer(Assignment.objects.get(pk=halfway.pk), choose=truthfully)

    assert bonuses(halfway) == [Decimal("0.20")]
    assert [payment.amount for payment in bonus_corrections.offered(study.study)] == [Decimal("0.20")]


def test_no_correction_is_owed_for_discarded_work_or_beyond_what_was_agreed(live):
    study = live(items=ALL_YES)
    forged, _ = study.fill()
    reviews.discard(forged, "A made-up id")
    study.edit(items=RIGHT)

    with pytest.raises(Refusal, match=r"now come to \$0.20"):
        bonus_corrections.owe(study.study, "$0.10")

    assert not Payment.objects.filter(number=2).exists()


def test_the_admin_offers_the_correction_and_shows_the_new_score(live, admin_client):
    study = live(items=ALL_YES, people=1)
    person, pay = study.take(), f"/admin/annotation/study/{study.study.pk}/pay/"
    study.edit(items=RIGHT)

    assert "Add $0.20 to what is owed" in admin_client.get(pay).text
    for _ in range(2):
        admin_client.post(pay, {"do": "correct", "total": "$0.20"})

    assert bonuses(person) == [Decimal("0.20")] * 2
    assert "Wrong</span>" not in admin_client.get(f"/admin/annotation/assignment/{person.pk}/change/").text
    assert admin_client.get("/admin/annotation/response/").text.count("Right</span>") >= 4


@pytest.mark.parametrize("cell", ["Ada|Ada Quill", "Ada; Ada Quill", '["Ada"]', "['Ada Quill', 'Ada']"])
def test_any_of_a_text_keys_answers_is_right_and_earns_the_bonus(live, cell):
    study = live(kind="text", options=[], items=[{"id": "1", "text": "Who built the mill?", "label": cell}])

    right, wrong = study.take(saying(" ada")), study.take(saying("Quill"))

    assert (bonuses(right), bonuses(wrong)) == ([Decimal("0.10")], [])
    assert study.exported("correct") == [("1",), ("0",)]


@pytest.mark.parametrize("cell", ["x = 1; y = 2", "[1, 2]", "|"])
def test_a_text_key_typed_whole_is_right(live, cell):
    study = live(kind="text", options=[], items=[{"id": "1", "text": "Type it.", "label": cell}])

    assert bonuses(study.take(saying(cell))) == [Decimal("0.10")]


def test_a_text_answer_that_was_stored_as_wrong_is_rescored_and_its_bonus_offered(live):
    study = live(kind="text", options=[], items=[{"id": "1", "text": "Who?", "label": "Ada|Ada Quill"}])
    person = study.take(saying("Ada"))
    Response.objects.update(gold="Ada|Ada Quill", correct=False, earns_bonus=False)
    person.payments.filter(kind="bonus").delete()

    assert current(person).kind == "done" and study.exported("correct", "original_correct") == [("1", "0")]
    assert [payment.amount for payment in bonus_corrections.owe(study.study)] == [Decimal("0.10")]
