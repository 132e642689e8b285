"""Walks every route as a visitor, as another study's owner, as a viewer and as the owner."""

import re
from contextlib import contextmanager
from html import unescape

import pytest
from django.db import connection
from django.test import Client
from django.urls import path, resolve

from annotation.core.rate_limits import Rate
from annotation.participation.slots import claim
from annotation.recruiting.recruitments import launch_link
from tests.access.lab import MARK, logged_in, text_of, with_token
from tests.access.routes import address, routes
from tests.access.rules import ACCOUNTS, ANYONE, AUTHOR, OWNERS, RULES, STAFF, VIEWERS

METHODS = ("get", "post", "put", "patch", "delete")
BOOKKEEPING = re.compile(r'"(annotation_apitoken" SET|django_session)')


@pytest.fixture(autouse=True)
def unthrottled(monkeypatch):
    monkeypatch.setattr(Rate, "take", lambda *_: 0)


def walked(lab, *rules, through=""):
    """A route without a rule is held to the strictest."""
    found = {name: given for name, given in routes().items() if name.startswith(through) and name != "admin:logout"}
    return [(name, address(name, given, lab)) for name, given in found.items() if RULES.get(name, OWNERS) in rules]


def callers(lab, user, *rules):
    """Each route with a session, and the API's again with a token."""
    session, token = logged_in(user), with_token(user)
    by_token = [(token, *route) for route in walked(lab, *rules, through="api:") if route[0] != "api:docs"]
    return [(session, *route) for route in walked(lab, *rules)] + by_token


@contextmanager
def nothing_changed(but="django_session"):
    seen = []
    with connection.execute_wrapper(lambda run, sql, *rest: seen.append(sql) or run(sql, *rest)):
        yield
    writes = [sql for sql in seen if sql.startswith(("INSERT", "UPDATE", "DELETE"))]
    assert [sql for sql in writes if not BOOKKEEPING.search(sql) and f'"{but}"' not in sql] == []


def unruled(found):
    return sorted(set(found) - set(RULES))


def test_every_route_has_a_rule_and_every_rule_a_route():
    assert unruled(routes()) == [], "Say who may use these, with a line each in tests/access/rules.py."
    assert sorted(set(RULES) - set(routes())) == []


def test_a_new_route_has_no_rule_whether_or_not_it_is_named():
    added = [path("named/", lambda request: None, name="new"), path("bare/", lambda request: None)]

    assert unruled(routes(added, "admin/", "admin:")) == ["admin/bare/", "admin:new"]


def test_a_route_that_names_a_row_cannot_be_left_open_to_all_staff():
    open_to_staff = {name for name, given in routes().items() if {"pk", "slug"} & set(given)}

    assert [name for name in open_to_staff if RULES.get(name) in (ANYONE, STAFF)] == []


@pytest.mark.parametrize("account", ["none", "not staff", "deactivated"])
def test_a_visitor_must_log_in(lab, account):
    visitors = [Client()] if account == "none" else [logged_in(lab.owner), with_token(lab.owner)]
    type(lab.owner).objects.update(is_staff=account != "not staff", is_active=account != "deactivated")
    closed = walked(lab, STAFF, VIEWERS, OWNERS, AUTHOR, ACCOUNTS)

    with nothing_changed():
        for visitor, (name, url), method in ((v, r, m) for v in visitors for r in closed for m in ("get", "post")):
            response = getattr(visitor, method)(url)
            if name.startswith("api:") and name != "api:docs":
                assert response.status_code in (401, 403), (method, url)
            else:
                assert response.get("Location", "").startswith("/admin/login/"), (method, url)


def test_open_routes_say_nothing_of_a_study(lab):
    for _, url in walked(lab, ANYONE):
        assert MARK not in text_of(Client().get(url)), url


def test_to_another_studys_owner_it_is_as_if_it_did_not_exist(lab):
    found, calls = routes(), callers(lab, lab.outsider, VIEWERS, OWNERS, AUTHOR)

    with nothing_changed():
        for client, name, url in calls:
            nowhere = address(name, found[name], lab, missing=True)
            for method in METHODS:
                hidden, absent = getattr(client, method)(url), getattr(client, method)(nowhere)
                assert hidden.status_code in (404, 405), (method, url)
                assert (hidden.status_code, hidden.content) == (absent.status_code, absent.content), (method, url)


def test_shared_pages_say_nothing_of_the_study_to_another_studys_owner(lab):
    for client, _, url in callers(lab, lab.outsider, STAFF):
        for query in ({}, {"q": "sentence", "s": "study"}, {"q": "sentence"}):
            response = client.get(url, query, follow=True)
            assert response.status_code < 500 and MARK not in text_of(response), url


def test_a_viewer_looks_and_downloads_and_meets_no_identity(lab):
    secrets = lab.secrets
    for client, name, url in callers(lab, lab.viewer, VIEWERS, STAFF):
        response = client.get(url)
        text = text_of(response)
        assert RULES[name] == STAFF or response.status_code in (200, 302), url
        assert [secret for secret in secrets if secret in text] == [], url


def test_a_viewer_is_offered_nothing_that_is_refused(lab):
    client = logged_in(lab.viewer)
    for _, url in walked(lab, VIEWERS, STAFF, through="admin:"):
        targets = re.findall(r'(?:href|action)="(/admin/[^"?#]*)', text_of(client.get(url)))
        offered = {resolve(unescape(target)).view_name for target in targets}
        assert [name for name in offered if RULES.get(name) in (OWNERS, ACCOUNTS)] == [], url


def test_a_viewer_can_change_nothing(lab):
    calls = callers(lab, lab.viewer, VIEWERS, OWNERS, AUTHOR)

    with nothing_changed():
        for client, name, url in calls:
            rule = RULES.get(name, OWNERS)
            refusals = {OWNERS: (403, 405), AUTHOR: (404, 405), VIEWERS: range(200, 500)}[rule]
            statuses = {getattr(client, method)(url).status_code for method in METHODS[rule == VIEWERS :]}
            assert statuses <= set(refusals) and (rule == VIEWERS or statuses != {405}), (url, statuses)


def test_a_read_only_token_is_a_viewer_of_its_owners_studies(lab):
    client = with_token(lab.owner, full_access=False)

    for name, url in walked(lab, VIEWERS, OWNERS, through="api:"):
        assert client.get(url).status_code == (200 if RULES[name] == VIEWERS else 403), url
        assert client.post(url).status_code == 403, url


def test_accounts_are_closed_to_researchers(lab):
    calls = callers(lab, lab.owner, ACCOUNTS)

    with nothing_changed():
        for client, _, url in calls:
            assert {getattr(client, method)(url, follow=True).status_code for method in ("get", "post")} == {403}, url


def test_the_owner_reaches_every_route_of_the_study(lab):
    """So the refusals above are of real addresses."""
    for client, _, url in callers(lab, lab.owner, VIEWERS, OWNERS, AUTHOR):
        response = client.get(url)
        assert response.status_code in (200, 302, 405), url
        response.getvalue()


def test_every_response_has_a_policy_and_only_participants_pages_can_be_framed(lab):
    for client, _, url in callers(lab, lab.owner, ANYONE, STAFF, VIEWERS, OWNERS, AUTHOR, ACCOUNTS):
        response = client.get(url)
        response.getvalue()
        policy = dict(part.strip().partition(" ")[::2] for part in response["Content-Security-Policy"].split(";"))
        assert "unsafe-inline" not in policy.get("script-src", policy["default-src"]), url
        if url.startswith(("/p/", "/s/", "/healthz")):
            assert "frame-ancestors" not in policy and "X-Frame-Options" not in response, url
        else:
            assert response["X-Frame-Options"] in ("DENY", "SAMEORIGIN"), url


def test_no_page_writes_even_when_a_hold_is_overdue(clock, lab):
    """Reading the export's tables does write: it first records the holds that have lapsed."""
    claim(launch_link(lab.study), "leaver")
    clock.advance(minutes=11)
    client, pages = logged_in(lab.owner), walked(lab, STAFF, VIEWERS, OWNERS, AUTHOR, through="admin:")

    for name, url in pages:
        if not name.endswith(("_csv", "_responses", "_export", "_export-raw")):
            with nothing_changed(but="annotation_event"):
                client.get(url).getvalue()


def test_a_post_without_its_csrf_token_changes_nothing(lab):
    client = logged_in(lab.owner, enforce_csrf_checks=True)

    with nothing_changed():
        for name, url in walked(lab, STAFF, VIEWERS, OWNERS, AUTHOR):
            assert client.post(url).status_code == 403 or RULES.get(name) != OWNERS, url
