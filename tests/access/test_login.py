import sqlite3
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest
from django.contrib.auth.models import User
from django.core import serializers
from django.test import Client

from annotation.core.admin import login
from annotation.core.rate_limits import Rate
from annotation.models import Allowance
from tests.support.processes import Installation, free_port

PASSWORD = "a long pass phrase"


@pytest.fixture
def olga(db):
    return User.objects.create_user("olga", password=PASSWORD, is_staff=True)


def log_in(password=PASSWORD, username="olga", client=None):
    return (client or Client()).post("/admin/login/", {"username": username, "password": password})


def guess(times, **options):
    return [log_in("wrong", **options).status_code for _ in range(times)]


@pytest.mark.parametrize("username", ["olga", "nobody"])
def test_the_sixth_guess_is_refused_whether_or_not_the_account_exists(clock, olga, username):
    assert guess(6, username=username) == [200] * 5 + [429]


def test_the_right_password_waits_too_but_never_more_than_five_minutes(clock, olga):
    guess(5)
    clock.advance(minutes=4)
    guess(20)

    refused = log_in()
    clock.advance(minutes=1)

    assert (refused.status_code, refused["Retry-After"]) == (429, "60")
    assert b"Too many failed log-ins. Try again in 1 minute." in refused.content
    assert log_in().status_code == 302


def test_logging_in_often_is_no_failure(clock, olga):
    assert {log_in().status_code for _ in range(8)} == {302}


def test_guesses_at_one_account_leave_the_others_open(clock, olga):
    guess(70, username="theo")

    assert log_in().status_code == 302


def test_guesses_never_lock_out_a_browser_that_has_logged_in_before(clock, olga):
    laptop = Client()
    log_in(client=laptop)
    laptop.post("/admin/logout/")

    guess(6)

    assert log_in(client=laptop).status_code == 302


def test_a_known_browser_is_limited_too_and_is_a_stranger_to_other_accounts(clock, olga):
    laptop = Client()
    log_in(client=laptop)
    guess(5, username="theo")

    assert guess(6, client=laptop) == [200] * 5 + [429]
    assert guess(1, username="theo", client=laptop) == [429]


def test_one_guess_at_many_accounts_is_limited_for_a_minute(clock, olga, monkeypatch):
    monkeypatch.setattr(login, "BY_STRANGERS", Rate("few", 3, login.BY_STRANGERS.seconds))

    assert [log_in(username=f"user{n}").status_code for n in range(4)] == [200, 200, 200, 429]
    assert guess(6) == [429] * 6
    clock.advance(minutes=1)
    assert log_in().status_code == 302


def test_the_counts_hold_nothing_that_was_typed_and_go_when_they_end(clock, olga):
    log_in("wrong", username="typed-my-password-here")
    assert "typed" not in serializers.serialize("json", Allowance.objects.all())

    clock.advance(minutes=5)
    Rate("another", 1, 1).take()

    assert Allowance.objects.count() == 1


def post_guess(port):
    token = "a" * 32
    form = urlencode({"username": "olga", "password": "wrong", "csrfmiddlewaretoken": token}).encode()
    headers = {"Cookie": f"csrftoken={token}", "X-Forwarded-For": "203.0.113.77"}
    try:
        return urllib.request.urlopen(
            urllib.request.Request(f"http://127.0.0.1:{port}/admin/login/", form, headers)
        ).status
    except urllib.error.HTTPError as error:
        return error.code


def test_two_servers_share_one_count_and_store_no_address(tmp_path):
    app, second = Installation(tmp_path), free_port()
    with app.serving(), app.serving(port=second), ThreadPoolExecutor(16) as pool:
        statuses = sorted(pool.map(post_guess, [app.port, second] * 8))

    assert statuses == [200] * 5 + [429] * 11
    database = sqlite3.connect(tmp_path / "data" / "studyapp.sqlite3")
    dump = "".join(database.iterdump())
    assert "203.0.113.77" not in dump and "127.0.0.1" not in dump
    assert database.execute("SELECT count(*) FROM auth_user").fetchone() == (0,), "there is no default account"
