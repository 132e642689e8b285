"""What a platform is asked to buy and to pay, after exclusions and edits."""

from decimal import Decimal

from annotation.money import bonus_corrections
from annotation.participation import slots
from annotation.results import exclusions, refills
from tests.support.routes import BASE, ITEMS


def test_one_place_is_bought_for_someone_who_is_excluded_refilled_and_voided(route):
    worker = route.open(people=1).accept("AW1").submit()
    route.sync()
    exclusions.exclude(worker.assignment, "Pasted text")
    refills.refill(route.study)
    slots.void(worker.assignment, "A duplicate")
    route.load(people=1, files={"instructions.md": "Read slowly."})

    assert route.launch().places == route.launch().places == 2


def test_a_paid_spare_of_an_earlier_version_is_counted_and_no_place_is_bought(on_prolific):
    leaver = on_prolific.open(people=1).accept("AW1")
    leaver.start()
    leaver.give_back()
    spare = on_prolific.accept("AW2").submit()
    on_prolific.load(people=1, files={"instructions.md": "Read slowly."})

    on_prolific.sync()

    assert (spare.assignment.state, on_prolific.launch().places) == ("completed", 1)


def test_a_corrected_bonus_of_the_same_amount_as_the_first_is_sent_once(route):
    worker = route.open(items=[ITEMS[0], ITEMS[1] | {"label": "No"}]).accept("AW1").submit()
    route.pay()
    route.load(items=ITEMS[:2])

    for _ in range(2):
        bonus_corrections.owe(route.study)
        route.pay()

    assert worker.received == [BASE, Decimal("0.10"), Decimal("0.10")]
