import pytest

from annotation.core.errors import Refusal
from tests.chats.studies import HEAD, chat
from tests.chats.test_talking import say
from tests.support.fake_openai import bad_key
from tests.support.routes import BASE


def test_someone_whom_a_model_fails_is_paid_once_and_their_place_can_be_bought_again(route, worker, fake_openai):
    route.open(head=HEAD, body=chat(), people=1)
    person, fake_openai.reply = route.accept("ann"), lambda body: bad_key()

    person.submit(say(person.start(), "Hello", worker))
    route.pay()
    route.pay()

    assert (person.received, person.ledger) == ([BASE], {"base": "paid"})
    fake_openai.reply = lambda body: "Back"
    route.launch()
    assert route.accept("bo").start().kind == "chat"


def test_no_real_money_is_spent_on_a_scripted_model(route):
    route.load(head=HEAD, body=chat('models = ["scripted:ash"]'))

    with pytest.raises(Refusal, match="scripted model"):
        route.launch()

    assert not route.listings
