"""A double press is one press, and Enter presses no button that acts on money."""

import re
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from threading import Event

import pytest
from django.db import connection
from django.test import Client

from annotation.core.admin import double_presses
from annotation.models import ButtonPress, Payment
from annotation.money import ledger, payouts
from annotation.participation.slots import claim
from tests.admin.pages import body, url, words
from tests.recruiting.conftest import marketplace, marketplace_server, on_prolific, platforms  # noqa: F401
from tests.support.routes import ITEMS
from tests.support.studies import answer


def form_on(client, page, **fields):
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', body(client.get(page)))[1]
    return fields | {"csrfmiddlewaretoken": token}


def said(page):
    return [(message.level_tag, message.message) for message in page.context["messages"]]


@pytest.fixture
def pay_page(launch):
    answer(claim(link := launch(items=ITEMS), "ann"))
    payouts.prepare(link.study)
    return url("study", link.study, "pay")


@pytest.mark.parametrize("first_reply_is_kept", [True, False])
def test_a_double_press_shows_one_success_and_no_error(admin_client, pay_page, first_reply_is_kept):
    form = form_on(admin_client, pay_page, do="mark")
    admin_client.post(pay_page, form)
    if not first_reply_is_kept:
        del admin_client.cookies["messages"]

    assert said(admin_client.post(pay_page, form, follow=True)) == [("success", "$0.80 is marked as paid.")]


def test_the_same_button_counts_again_after_another_or_later(admin_client, pay_page, clock):
    mark, undo = (form_on(admin_client, pay_page, do=do, why="a slip") for do in ("mark", "undo_payout"))
    for form in (mark, undo, mark):
        admin_client.post(pay_page, form, follow=True)
    assert set(Payment.objects.values_list("state", flat=True)) == {"paid"}

    clock.advance(seconds=11)

    assert "not outstanding" in words(admin_client.post(pay_page, mark))
    assert not ButtonPress.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_a_second_press_waits_for_the_first(admin_client, pay_page, monkeypatch):
    form, is_waiting, real, second = form_on(admin_client, pay_page, do="mark"), Event(), payouts.mark_paid, []
    monkeypatch.setattr(double_presses.time, "sleep", lambda seconds: is_waiting.set())

    def press_again():
        other = Client()
        other.cookies.update(admin_client.cookies)
        try:
            return said(other.post(pay_page, form, follow=True))
        finally:
            connection.close()

    def slowly(*arguments):
        second.append(pool.submit(press_again))
        assert is_waiting.wait(30)
        return real(*arguments)

    monkeypatch.setattr(payouts, "mark_paid", slowly)
    with ThreadPoolExecutor(1) as pool:
        admin_client.post(pay_page, form)

    assert [press.result() for press in second] == [[("success", "$0.80 is marked as paid.")]]


def defaults(page):
    """The button that Enter presses, in each form that posts and has a box or a list to press it in."""
    for form in re.findall(r'<form[^>]*method="post".*?</form>', body(page), re.S):
        if re.search(r'<select|<input(?![^>]*type="hidden")', form):
            attributes, label = re.search(r"<button([^>]*)>(.*?)</button>", form, re.S).groups()
            yield None if "disabled" in attributes else label


def test_enter_presses_no_button_that_acts_on_money(admin_client, on_prolific):  # noqa: F811
    on_prolific.open().accept("AW1").submit()
    on_prolific.fake.fail("pay_bonuses", "500")
    on_prolific.pay()
    person, study = on_prolific.accept("AW2").submit().assignment, on_prolific.study
    on_prolific.sync()
    ledger.add_manual(person, Decimal(1), "for the crash")
    pages = [url("study", study, name) for name in ("pay", "runmodel")]
    pages += [f"{url('study', study, 'settle')}?who=AW2", url("assignment", person)]

    found = [list(defaults(admin_client.get(page))) for page in pages]

    assert found == [[None] * 2, [None], [None] * 4, [None, None, "Exclude from the analysis"]]
