from decimal import Decimal

import pytest
from django.contrib.auth.models import User

from annotation.core.errors import Refusal
from annotation.engine.compiler import compile_folder
from annotation.models import Assignment, Event, Item, Slot, Study, Version
from annotation.participation import slots
from annotation.participation.slots import claim
from annotation.participation.walk import current
from annotation.studies.loading import load
from annotation.studies.rehearsal import make_rehearsal
from annotation.studies.version_cache import script_of
from tests.support.studies import BLOCK, HEAD, QUESTION, answer, fill, rows, write_study


@pytest.fixture
def reload(db, tmp_path):
    def reload(user=None, keep_completions=False, **options):
        compiled = compile_folder(write_study(tmp_path / "study", **options))
        return load(compiled, user, keep_completions=keep_completions)

    return reload


def stored(assignment):
    fields = ("item", "stimulus_hash", "responses__answer", "responses__gold", "responses__correct")
    return list(assignment.trials.order_by("position").values_list(*fields))


def reworded(count, key):
    return [row | {"text": "Mended."} if row["id"] == key else row for row in rows(count)]


def test_loading_again_changes_nothing(reload):
    assert [reload().change, reload().change] == ["new", "none"]
    assert (Version.objects.count(), Item.objects.count(), Slot.objects.count()) == (1, 4, 1)


def test_a_load_that_fails_part_way_leaves_nothing(reload, monkeypatch):
    monkeypatch.setattr(Slot.objects, "bulk_create", lambda *_: 1 / 0)

    with pytest.raises(ZeroDivisionError):
        reload()

    assert (Study.objects.count(), Item.objects.count()) == (0, 0)


def test_a_study_that_was_never_launched_is_replaced_in_place(reload):
    reload()

    loaded = reload(items=6)

    assert (loaded.change, loaded.study.version.number, Item.objects.count()) == ("replaced", 1, 6)


def test_an_edit_after_launch_leaves_finished_and_running_work_as_it_was(launch, reload):
    link = launch(people=3)
    finished, halfway = claim(link, "p1"), claim(link, "p2")
    answer(finished)
    answer(halfway, 2)
    before = stored(finished)
    edited = [row | {"label": "No"} for row in reworded(3, "3")]

    loaded = reload(items=edited, people=3, body=QUESTION.replace('"Yes", "No"', '"No", "Yes"') + BLOCK)

    assert (loaded.change, loaded.kept, loaded.reopened) == ("version", 0, 2)
    halfway = claim(link, "p2")
    assert current(halfway).stimuli[0].text == "Sentence 3."
    answer(halfway)
    assert stored(finished) == stored(halfway) == before
    assert [a.payments.get(kind="bonus").amount for a in (finished, halfway)] == [Decimal("0.20")] * 2
    assert [claim(link, person).version.number for person in ("p1", "p2", "p3")] == [1, 1, 2]


def test_mending_one_item_buys_only_its_own_cell_again(launch, reload):
    link = launch(items=20, people=2, each=5)
    fill(link, "first")

    loaded = reload(items=reworded(20, "7"), people=2, each=5)
    fill(link, "second")

    assert (loaded.kept, loaded.reopened) == (6, 2)
    again = Assignment.objects.filter(version__number=2)
    assert [sum(screen[1] == "7" for screen in assignment.screens) for assignment in again] == [1, 1]


def test_keep_completions_reopens_nothing(launch, reload):
    link = launch(people=2)
    fill(link)

    loaded = reload(items=reworded(4, "1"), people=2, keep_completions=True)

    assert (loaded.kept, loaded.reopened) == (2, 0)
    with pytest.raises(slots.Full):
        claim(link, "new")


def test_an_inherited_hold_that_lapses_frees_its_slot_in_the_new_version(launch, reload, clock):
    link = launch()
    ann = claim(link, "ann")
    reload(head=HEAD.replace("A small", "A smaller"))
    with pytest.raises(slots.Full):
        claim(link, "bo")
    clock.advance(minutes=11)

    bo = claim(link, "bo")

    assert (bo.version.number, bo.screens) == (2, Assignment.objects.get(pk=ann.pk).screens)


def test_more_people_for_each_item_opens_only_the_difference(launch, reload):
    link = launch(items=6, people=2, each=3)
    fill(link, "first")

    reload(items=6, people=3, each=3)

    assert Study.objects.get().version.slots.filter(is_open=True).count() == 2


def test_consent_to_other_pay_is_not_consent_to_this(launch, reload):
    link = launch()
    agreed = script_of(link.study.current_id).consent_hash
    reload(head=HEAD.replace("0.50", "0.40"))

    with pytest.raises(slots.VersionChanged):
        claim(link, "ann", consent_hash=agreed)


def test_changing_only_the_analysis_is_logged_as_a_deviation_and_makes_no_version(launch, reload):
    launch()

    loaded = reload(body=QUESTION + BLOCK + "[analysis]\nexclude.fast = { faster_than = 5 }")

    assert (loaded.change, Version.objects.count()) == ("analysis", 1)
    assert Event.objects.filter(reason__startswith="deviation").count() == 1
    assert b"faster_than" in bytes(loaded.study.version.files.get(name="study.toml").content)


def test_only_an_owner_adds_a_version(reload):
    owner, other = User.objects.create(username="owner"), User.objects.create(username="other")
    reload(owner)

    with pytest.raises(Refusal, match="is taken"):
        reload(other, items=6)

    assert reload(owner, items=6).change == "replaced"


def test_a_rehearsal_cannot_be_loaded_over(reload):
    copy = make_rehearsal(reload().study)

    with pytest.raises(Refusal, match="is taken"):
        reload(head=f'slug = "{copy.slug}"\n' + HEAD)
