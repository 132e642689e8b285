"""A chat's turn, sent, taken and ended by several at once. A `test_without_...` has the protection off."""

from functools import partial

import pytest
from django.utils import timezone

from annotation.llm.exchange import Reply
from annotation.modelruns.chat import calls
from annotation.models import Assignment, Message, ModelCall, Payment
from annotation.participation import chats, slots, walk
from annotation.privacy.withdrawal import withdraw
from tests.chats.studies import HEAD, TWO, chat
from tests.races.threads import errors, race

pytestmark = [pytest.mark.postgresql, pytest.mark.django_db(transaction=True)]


def send():
    return walk.submit(Assignment.objects.get(), 0, {"message": ["Hello"]})


def take(side="A"):
    return calls.claim([calls.prepare(Message.objects.get(side=side))], timezone.now())


@pytest.fixture
def person(launch):
    return slots.claim(launch(head=HEAD, body=chat(TWO)), "ann")


def test_a_message_sent_ten_times_at_once_is_one_turn(person):
    outcomes = race(*[send] * 10, before='INSERT INTO "annotation_message"')

    assert errors(outcomes) == [] and Message.objects.count() == 3


def test_of_ten_workers_one_takes_a_reply(person):
    send()

    outcomes = race(*[take] * 10, before='UPDATE "annotation_message"')

    assert sorted(map(len, outcomes)) == [0] * 9 + [1]


def test_both_sides_failing_and_a_report_at_once_owe_the_pay_once(person):
    send()
    replies = list(Message.objects.exclude(side=""))
    failing = [partial(chats.give_up, Assignment.objects.get(), reply, "failed", "Down.") for reply in replies]

    outcomes = race(*failing, partial(chats.report, person, replies[0], ""), before='INSERT INTO "annotation_payment"')

    assert errors(outcomes) == [] and Payment.objects.count() == 1


@pytest.mark.parametrize("moment", ['UPDATE "annotation_message"', 'INSERT INTO "annotation_modelcall"'])
def test_a_withdrawal_while_a_reply_is_stored_leaves_nothing(person, moment):
    send()
    [call] = take()

    storing = partial(calls.settle, call, Reply("replied", "About your secret"), timezone.now())
    outcomes = race(storing, partial(withdraw, person), before=moment)

    assert errors(outcomes) == [] and not (Message.objects.exists() or ModelCall.objects.exists())


def crowd_at_the_cap(launch):
    body = chat('models = ["openai:first"]\nmax_length = 100\nmax_tokens = 50') + "[models]\nchat_tokens = 600"
    link = launch(head=HEAD, body=body, people=9)
    race(*(partial(slots.claim, link, f"p{n}") for n in range(5)), before='INSERT INTO "annotation_participant"')
    return Assignment.objects.count()


def test_a_crowd_cannot_start_past_the_cap(launch):
    assert crowd_at_the_cap(launch) == 1


def test_without_the_lock_a_crowd_starts_past_the_cap(launch, no_lock):
    assert crowd_at_the_cap(launch) > 1
