import gzip
import io
from concurrent.futures import ThreadPoolExecutor

import pytest

from annotation.core import backups
from annotation.core.errors import Refusal
from annotation.models import Payment, Response, Restoration, Study
from annotation.money import payment_approval, payouts, restorations
from annotation.participation.slots import claim
from tests.admin.pages import RATED
from tests.production.databases import saved
from tests.support.exports import contents, read
from tests.support.fake_openai import FakeOpenAI
from tests.support.jobs import drain
from tests.support.processes import Installation
from tests.support.routes import BASE, BONUS
from tests.support.studies import answer, write_study
from tests.support.visitors import visit

AWKWARD = 'Café “x”, \\N\t{"a": null} 😀\nnext line'


def installation(folder, **settings):
    folder.mkdir()
    return Installation(folder, **settings)


def exported(app):
    app.run("export", "study", "--out", "out", "--identifiers")
    return contents(app.folder / "out")


@pytest.mark.slow
def test_a_backup_moves_to_postgresql_and_back_with_a_byte_identical_export(tmp_path, postgresql_url):
    with FakeOpenAI(lambda body: "Yes") as model:
        laptop = installation(tmp_path / "laptop", **model.environment)
        items = [{"id": f"0{n}", "text": f"{AWKWARD} {n}", "label": "Yes"} for n in range(4)]
        laptop.run("load", write_study(tmp_path / "study", items=items, people=2, each=2, body=RATED))
        laptop.run("runmodel", "study", "--model", "openai:fake")
    link = laptop.run("launch", "study", "--on", "link")
    with laptop.serving():
        for name, screens in (("ann", 2), ("bo", 2), ("cy", 1)):
            page = visit(f"{link}?participant={name}").send()
            for _ in range(screens):
                page.fields["why"] = AWKWARD
                page = page.send()
    server, other = installation(tmp_path / "server", DATABASE_URL=postgresql_url), installation(tmp_path / "other")

    server.run("restore", laptop.folder / laptop.run("backup", "--out", "first.backup"))
    other.run("restore", server.folder / server.run("backup", "--out", "second.backup"))

    assert exported(laptop) == exported(server) == exported(other)
    assert [row["answer"] for row in read(other.folder / "out")].count(AWKWARD) == 5
    with server.serving(port=laptop.port):  # Links go on working, and new rows get ids of their own.
        page.fields["why"] = "After the move."
        assert (page.send().kind, visit(link).send().kind) == ("done", "trial")


@pytest.mark.slow
def test_a_backup_and_an_export_each_see_one_moment_while_people_answer(tmp_path):
    app, copy = installation(tmp_path / "app"), installation(tmp_path / "copy")
    app.run("load", write_study(tmp_path / "study", items=100, people=500, each=5))
    link = app.run("launch", "study", "--on", "link")

    with app.serving(), ThreadPoolExecutor() as pool:
        visit(link).finish()
        working = pool.submit(lambda: (app.run("backup", "--out", "saved"), app.run("export", "study", "--out", "out")))
        while not working.done():
            assert visit(link).finish().kind == "done"
    working.result()
    copy.run("restore", app.folder / "saved")
    copy.run("export", "study", "--out", "out")

    for out in (app.folder / "out", copy.folder / "out"):
        finished = [row["participant"] for row in read(out, "participants.csv") if row["state"] == "completed"]
        assert [row["participant"] for row in read(out, "payments.csv") if row["kind"] == "base"] == finished
        assert sum(row["participant"] in finished for row in read(out)) == 5 * len(finished) > 0


def without_a_row(backup):
    lines = gzip.decompress(backup).splitlines(keepends=True)
    return gzip.compress(b"".join(line for line in lines if b'"Yes","answered"' not in line))


@pytest.mark.parametrize(
    ("spoil", "replace", "message"),
    [
        (lambda backup: backup, False, "has studies or accounts"),
        (lambda backup: backup[:-200], True, "incomplete or damaged"),
        (without_a_row, True, "incomplete or damaged"),
        (gzip.decompress, True, "not a backup"),
        (
            lambda backup: gzip.compress(gzip.decompress(backup).replace(b"0001_initial", b"9999_x")),
            True,
            "later release",
        ),
    ],
    ids=["in use", "cut short", "a row missing", "unpacked", "from a later release"],
)
def test_a_restore_that_is_refused_changes_nothing(transactional_db, launch, spoil, replace, message):
    link = launch(people=2, each=4)
    answer(claim(link, "ann"))
    backup = saved()
    answer(claim(link, "bo"))

    with pytest.raises(Refusal, match=message):
        backups.restore(io.BytesIO(spoil(backup)), replace)

    assert (Response.objects.count(), Restoration.objects.count()) == (8, 0)


def test_a_bonus_that_was_paid_after_the_backup_is_not_paid_again(transactional_db, route):
    paid, unpaid = (route.open().accept("AW1").submit(), route.accept("AW2").submit())
    route.sync()
    backup = saved()
    payment_approval.release(route.study, paid.assignment.payments.values_list("pk", flat=True))
    drain("pay")

    backups.restore(io.BytesIO(backup), replace=True)
    route.pay()
    route.sync()

    assert (paid.received, paid.ledger["bonus"]) == ([BASE, BONUS], "paid")
    assert (unpaid.received, unpaid.ledger["bonus"]) == ([BASE], "unknown")
    payment_approval.send_again(route.payment(unpaid), "Not on the platform")
    drain("pay")
    assert unpaid.received == [BASE, BONUS]


def test_a_restore_on_a_clock_that_is_behind_still_holds_back_old_debts(transactional_db, launch, clock):
    answer(claim(launch(), "ann"))
    clock.advance(minutes=1)
    backup = saved()
    clock.advance(days=-1)
    backups.restore(io.BytesIO(backup), replace=True)

    assert restorations.hold_back(Payment.objects.all()) == []
    assert len(restorations.hold_back(Payment.objects.all())) == Payment.objects.count() > 0


@pytest.mark.parametrize(("casts_doubt", "state"), [(True, "unknown"), (False, "queued")])
def test_a_payout_after_a_restore_holds_back_old_debts_unless_the_move_was_planned(
    transactional_db, launch, casts_doubt, state
):
    link = launch(people=2, each=4)
    answer(old := claim(link, "ann"))
    backups.restore(io.BytesIO(saved()), replace=True, casts_doubt=casts_doubt)
    answer(new := claim(link, "bo"))

    if casts_doubt:
        with pytest.raises(Refusal, match="may have been paid after that backup"):
            payouts.prepare(Study.objects.get())
    payouts.prepare(Study.objects.get())

    assert set(Payment.objects.values_list("assignment", "state")) == {(old.pk, state), (new.pk, "queued")}
