"""A researcher's work is stored in transactions of bounded size, and is still seen whole or not at all."""

import gc
import re
from contextlib import contextmanager
from functools import partial

import pytest
from django.db import connection, transaction

from annotation.authoring import simulation
from annotation.core import batches, garbage_collection
from annotation.core.errors import Refusal
from annotation.core.states import move_all
from annotation.engine.compiler import compile_folder
from annotation.models import Assignment, Event, Exclusion, Item, Participant, Payment, Slot, SourceFile, Study, Version
from annotation.participation.slots import claim
from annotation.privacy import identities, scrubbing
from annotation.recruiting import recruitments
from annotation.recruiting.recruitments import launch_link
from annotation.results import refills
from annotation.studies import staging
from annotation.studies.loading import load
from annotation.studies.rehearsal import make_rehearsal
from tests.support.studies import BLOCK, HEAD, QUESTION, fill, write_study

RETITLED = HEAD.replace("A small", "A smaller")
ALL_TOO_FAST = QUESTION + BLOCK + "[analysis]\nexclude.fast = { faster_than = 600 }"


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(batches, "MOST_ROWS", 4)
    monkeypatch.setattr(simulation, "PAGES_AT_ONCE", 3)
    monkeypatch.setattr(refills, "SLOTS_AT_ONCE", 4)


@pytest.fixture
def reload(tmp_path):
    return lambda **options: load(compile_folder(write_study(tmp_path / "study", **{"items": 40, "each": 1} | options)))


@contextmanager
def at_most(rows):
    """Fails if a transaction writes more rows. An edit's one statement that hands people over counts as one row."""
    written = [0]

    def count(execute, sql, *details):
        result = execute(sql, *details)
        if re.match("INSERT|UPDATE|DELETE", sql):
            changed = sql.count("), (") + 1 if sql.startswith("INSERT") else details[-1]["cursor"].rowcount
            written[-1] += 1 if "heir.inherits" in sql else changed
            transaction.on_commit(lambda: written.append(0))
        return result

    with connection.execute_wrapper(count):
        yield
    assert sum(written) > 2 * rows, "too little was written to show anything"
    assert max(written) <= rows


def stored():
    return [model.objects.count() for model in (Study, Version, Item, Slot)]


def test_loading_replacing_and_rehearsing_take_short_transactions(transactional_db, reload):
    with at_most(15):
        reload()
        copy = make_rehearsal(reload(each=20).study)
        simulation.simulate(copy, 2)

    assert stored() == [2, 2, 80, 4]
    assert copy.assignments.completers().count() == 2


def test_editing_excluding_refilling_and_erasing_take_short_transactions(transactional_db, reload):
    link = launch_link(reload(items=24).study)
    fill(link)
    Payment.objects.all().delete()

    with at_most(12):
        loaded = reload(items=24, head=RETITLED, body=ALL_TOO_FAST)
        opened = refills.refill(loaded.study, expected=24)
        recruitments.close(link)
        erased = identities.erase(loaded.study)

    assert (loaded.kept, Exclusion.objects.count(), opened, erased, Participant.objects.count()) == (24, 24, 24, 24, 0)


def test_long_items_make_smaller_batches():
    assert [len(batch) for batch in batches.split(["x" * 600_000] * 5, len)] == [2, 2, 1]


def after_storing(monkeypatch, then):
    store = staging.store

    def store_then(*rows):
        monkeypatch.setattr(staging, "store", store)
        store(*rows)
        then()

    monkeypatch.setattr(staging, "store", store_then)


def fail(error):
    raise error


def test_nobody_sees_a_version_until_it_is_whole(db, reload, monkeypatch, admin_client):
    link, seen = launch_link(reload(items=3).study), []

    def look():
        items = admin_client.get("/admin/annotation/item/").context["cl"].result_count
        seen.extend([items, link.study.versions.count(), claim(link, "ann").version.number])

    after_storing(monkeypatch, look)
    loaded = reload(items=5)

    assert (seen, loaded.kept, claim(link, "bo").version.number) == ([3, 1, 1], 1, 2)


@pytest.mark.parametrize("work", ["first load", "edit", "rehearsal"])
def test_ctrl_c_leaves_everything_as_it_was(db, reload, monkeypatch, work):
    if work != "first load":
        claim(link := launch_link(reload(items=3).study), "ann")
    before = stored(), SourceFile.objects.count()
    after_storing(monkeypatch, partial(fail, KeyboardInterrupt))

    with pytest.raises(KeyboardInterrupt):
        make_rehearsal(link.study) if work == "rehearsal" else reload()

    assert (stored(), SourceFile.objects.count()) == before


def test_what_a_killed_load_left_is_deleted_later(db, reload, monkeypatch):
    with monkeypatch.context() as killed, pytest.raises(SystemExit):
        killed.setattr(staging, "_clear", lambda slug: None)
        after_storing(killed, partial(fail, SystemExit))
        reload()
    assert stored() == [0, 1, 40, 40]

    staging.clear_abandoned()

    assert stored() == [0, 0, 0, 0]


def test_no_full_garbage_collection_comes_during_a_load(db, reload, monkeypatch):
    usual, during = gc.get_threshold(), []
    after_storing(monkeypatch, lambda: during.append(gc.get_threshold()))

    reload(items=1)

    assert (during, gc.get_threshold()) == ([(*usual[:2], garbage_collection.NEVER)], usual)


def test_a_load_that_is_under_way_is_not_taken_for_abandoned(db, reload, monkeypatch):
    after_storing(monkeypatch, staging.clear_abandoned)

    reload()

    assert stored() == [1, 1, 40, 40]


def test_a_study_that_is_launched_while_it_is_being_replaced_gets_a_second_version(db, reload, monkeypatch):
    study = reload(items=3).study
    after_storing(monkeypatch, lambda: claim(launch_link(study), "ann"))

    loaded = reload(items=5)

    assert (loaded.change, loaded.kept, stored()) == ("version", 1, [1, 2, 8, 8])


def test_two_refills_at_once_replace_each_person_once(db, reload, monkeypatch):
    study = reload(items=6, body=ALL_TOO_FAST).study
    fill(launch_link(study))
    check_room, opened = refills.check_room, []

    def the_other_goes_first(*_):
        monkeypatch.setattr(refills, "check_room", check_room)
        opened.append(refills.refill(study))

    monkeypatch.setattr(refills, "check_room", the_other_goes_first)
    opened.append(refills.refill(study))

    assert opened == [6, 0]


def test_a_refill_that_an_edit_overtakes_opens_nothing(db, reload, monkeypatch):
    study = reload(items=6, body=ALL_TOO_FAST).study
    fill(launch_link(study))
    monkeypatch.setattr(refills, "check_room", lambda *_: reload(items=6, body=ALL_TOO_FAST, head=RETITLED))

    with pytest.raises(Refusal, match="has a new version"):
        refills.refill(study)

    assert not Slot.objects.filter(replicate__gt=1).exists()


def test_an_interrupted_erasure_is_finished_by_the_next(db, reload, monkeypatch):
    fill(link := launch_link(reload(items=6).study))
    Payment.objects.all().delete()
    recruitments.close(link)
    unlink = identities._unlink
    with monkeypatch.context() as interrupted, pytest.raises(KeyboardInterrupt):
        interrupted.setattr(identities, "_unlink", lambda *given: unlink(*given) or fail(KeyboardInterrupt))
        identities.erase(link.study)

    assert (identities.erase(link.study), Participant.objects.count()) == (2, 0)


@pytest.mark.skipif(connection.vendor != "sqlite", reason="only SQLite's file is rewritten")
def test_a_large_database_is_not_rewritten_while_people_answer(transactional_db, reload, monkeypatch, clock):
    monkeypatch.setattr(scrubbing, "LARGEST_IN_USE", 0)
    study, run = claim(launch_link(reload(items=1).study), "ann").study, []

    with connection.execute_wrapper(lambda execute, sql, *details: run.append(sql) or execute(sql, *details)):
        scrubbing.scrub(study.pk)
        assert "VACUUM" not in run
        assert study.jobs.filter(kind=scrubbing.JOB, state="queued").exists()
        clock.advance(minutes=11)
        scrubbing.scrub(study.pk)

    assert "VACUUM" in run


def test_moving_many_rows_at_once_logs_each(db, reload):
    link = launch_link(reload(items=3).study)
    people = [claim(link, name).pk for name in ("ann", "bo", "cy")]

    moved = move_all(Assignment.objects.filter(pk__in=people[:2]), "returned", link.study_id, actor="me", reason="5%")

    logged = Event.objects.filter(subject="assignment").values_list("subject_id", "before", "after", "actor", "reason")
    assert (moved, sorted(logged)) == (2, [(pk, "active", "returned", "me", "5%") for pk in people[:2]])
    assert sorted(Assignment.objects.values_list("state", flat=True)) == ["active", "returned", "returned"]
