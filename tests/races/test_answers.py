"""One answer, sent many times at once. Each `test_without_...` is a twin, with the protection off."""

from decimal import Decimal
from functools import partial

import pytest
from django.test import Client

from annotation.models import Assignment, Payment, Response
from annotation.participation import walk
from annotation.recruiting.recruitments import entry_url
from tests.races.threads import broke, race
from tests.support.studies import rows
from tests.support.visitors import Visited

pytestmark = [pytest.mark.postgresql, pytest.mark.django_db(transaction=True)]

MOVING_ON = 'UPDATE "annotation_assignment" SET "step"'
STORING_THE_TRIAL = 'INSERT INTO "annotation_trial"'
MOMENTS = pytest.mark.parametrize("moment", [MOVING_ON, STORING_THE_TRIAL], ids=["first is overtaken", "first leads"])


def post(page):
    return Client(raise_request_exception=False).post(page.action, page.fields, follow=True)


def read(reply):
    assert reply.status_code == 200
    return Visited(reply.wsgi_request.get_full_path(), reply.text)


@pytest.fixture
def first_of_two(launch):
    """The first trial of two, where the first option is always right."""
    recruitment = launch(items=rows(3)[::2], each=2)
    return read(post(read(Client().get(entry_url(recruitment), {"participant": "ann"}))))


def owed():
    return sorted(Payment.objects.values_list("kind", "amount"))


@MOMENTS
def test_an_answer_sent_ten_times_at_once_counts_once(first_of_two, moment):
    replies = [*race(*[partial(post, first_of_two)] * 10, before=moment), post(first_of_two)]

    assert [read(reply).position for reply in replies] == ["2"] * 11
    assert (Response.objects.count(), Assignment.objects.get().answered) == (1, 1)
    assert read(post(read(replies[0]))).kind == "done"
    assert owed() == [("base", Decimal("0.50")), ("bonus", Decimal("0.20"))]


@MOMENTS
def test_a_last_answer_sent_ten_times_at_once_is_paid_once(first_of_two, moment):
    last = read(post(first_of_two))

    replies = [*race(*[partial(post, last)] * 10, before=moment), post(last)]

    assert [read(reply).kind for reply in replies] == ["done"] * 11
    assert (Response.objects.count(), Assignment.objects.get().state) == (2, "completed")
    assert owed() == [("base", Decimal("0.50")), ("bonus", Decimal("0.20"))]


@pytest.mark.parametrize("is_last", [False, True], ids=["first answer", "last answer"])
def test_without_the_conditional_update_repeats_are_stored_again(first_of_two, monkeypatch, caplog, is_last):
    def move_regardless(self, state, allowed):
        self.state = state
        return Assignment.objects.filter(pk=self.assignment.pk).update(step=state.step)

    page = read(post(first_of_two)) if is_last else first_of_two
    monkeypatch.setattr(walk._Walk, "_store", move_regardless)

    replies = race(*[partial(post, page)] * 10, before=STORING_THE_TRIAL)

    logged = [record.exc_info[1] for record in caplog.records if record.exc_info]
    assert [reply.status_code for reply in replies[1:]] == [503] * 9
    assert [broke(error, "one_trial_per_position") for error in logged] == [True] * 9
