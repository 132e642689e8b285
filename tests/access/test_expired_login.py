"""A form that is sent after its log-in has ended is kept, and is carried out only at a second press."""

import re
from html import unescape

import pytest
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from annotation.models import ApiToken
from tests.admin.browsing import Fields
from tests.admin.pages import body, make_study, url, words

PASSWORD, TOKENS, CHECK = "a long pass phrase", "/admin/tokens/", "/admin/logged-in/"
TYPED = 'a <b> "café" &amp; {{ x }}'
OURS = {"Origin": "http://testserver"}


@pytest.fixture
def olga(db):
    return User.objects.create_user("olga", password=PASSWORD, is_staff=True)


@pytest.fixture
def browser(olga):
    log_in(client := Client(enforce_csrf_checks=True), client.get("/admin/login/"))
    return client


def send(client, page, headers=OURS, **typed):
    """Send the page's last form that posts, as it stands."""
    action = re.findall(r'<form(?=[^>]*method="post")[^>]*action="([^"]*)"', body(page))[-1]
    return client.post(unescape(action), Fields(page).values | typed, headers=headers)


def log_in(client, page, password=PASSWORD):
    return send(client, page, username="olga", password=password)


def form_at(client, address, **typed):
    return {"csrfmiddlewaretoken": Fields(client.get(address)).values["csrfmiddlewaretoken"][-1], **typed}


def expire():
    Session.objects.all().delete()


def log_in_elsewhere(client):
    expire()
    log_in(client, client.get("/admin/login/"))


def test_typed_text_outlasts_the_log_in_and_a_wrong_password(browser):
    form = form_at(browser, TOKENS, name=TYPED, full_access="on")
    expire()

    asked = browser.post(TOKENS, form, headers=OURS)
    offered = log_in(browser, log_in(browser, asked, "a slip"))
    assert asked.status_code == 403 and "What you typed is kept" in body(asked)
    assert not ApiToken.objects.exists()

    send(browser, offered)
    assert list(ApiToken.objects.values_list("name", "full_access")) == [(TYPED, True)]


def test_the_pressed_button_the_query_and_repeated_fields_are_kept_and_files_are_asked_for(browser):
    typed = {"move": ["up 2"], "option": ["Yes", "", "No"], "text": ["one\r\n\r\n two "]}
    form = form_at(browser, TOKENS, **typed, table=SimpleUploadedFile("items.csv", b"a"))
    expire()

    offered = log_in(browser, browser.post(f"{TOKENS}?on=mturk", form, headers=OURS))

    assert {name: Fields(offered).values[name] for name in typed} == typed
    assert f'action="{TOKENS}?on=mturk"' in body(offered)
    assert "Choose items.csv again" in words(offered)


@pytest.mark.parametrize("meanwhile", [lambda _: expire(), log_in_elsewhere])
def test_a_launch_waits_for_a_second_press(browser, olga, tmp_path, meanwhile):
    study = make_study(tmp_path / "pilot", olga)
    form = form_at(browser, launch := url("study", study, "launch"), places="2")
    meanwhile(browser)

    page = browser.post(launch, form, headers=OURS)
    page = log_in(browser, page) if 'name="password"' in body(page) else page
    assert not study.recruitments.exists()

    send(browser, page)
    assert study.recruitments.get().places == 2


def test_it_is_kept_when_she_logs_in_elsewhere_while_the_log_in_page_is_open(browser):
    form = form_at(browser, TOKENS, name=TYPED)
    expire()
    asked = browser.post(TOKENS, form, headers=OURS)
    log_in_elsewhere(browser)

    offered = log_in(browser, asked)
    assert PASSWORD not in body(offered)

    send(browser, offered)
    assert ApiToken.objects.get().name == TYPED


@pytest.mark.parametrize("headers", [{}, {"Origin": "https://example.org"}, {"Origin": "null"}])
@pytest.mark.parametrize("script", [{}, {"X-Requested-With": "fetch"}])
def test_a_wrong_token_is_only_refused_unless_the_browser_vouches_for_the_page(browser, headers, script):
    refused = browser.post(TOKENS, {"csrfmiddlewaretoken": "a" * 64, "name": "planted"}, headers=headers | script)

    assert refused.status_code == 403
    assert "The form was not accepted" in body(refused) and "planted" not in body(refused)


def test_a_kept_form_that_was_altered_is_dropped(browser):
    form = form_at(browser, TOKENS, name=TYPED)
    expire()
    asked = browser.post(TOKENS, form, headers=OURS)

    altered = Fields(asked).values["unsent_form"][0] + "x"

    assert send(browser, asked, username="olga", password=PASSWORD, unsent_form=altered).url == TOKENS


def test_passwords_are_asked_for_again_and_never_put_in_a_page(browser, olga):
    new = {"old_password": PASSWORD, "new_password1": "another long one", "new_password2": "another long one"}
    form = form_at(browser, "/admin/password_change/", **new)
    expire()

    offered = log_in(browser, browser.post("/admin/password_change/", form, headers=OURS))
    assert "long" not in str(offered.context["unsent"])
    assert "Old password New password New password, again" in words(offered)

    send(browser, offered, **new)
    olga.refresh_from_db()
    assert olga.check_password("another long one")


def test_a_script_is_told_of_an_expired_log_in_and_then_given_the_new_token(browser):
    def check(token):
        return browser.post(CHECK, headers=OURS | {"X-Requested-With": "fetch", "X-CSRFToken": token})

    token = form_at(browser, TOKENS)["csrfmiddlewaretoken"]
    assert check(token).status_code == 204

    expire()
    assert (check(token).status_code, list(check(token).json())) == (401, ["detail"])
    assert browser.get(TOKENS, headers={"Sec-Fetch-Dest": "empty"}).status_code == 401

    log_in_elsewhere(browser)
    assert check(token).status_code == 401
    assert check(check(token).json()["csrf_token"]).status_code == 204
