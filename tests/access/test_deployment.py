import pytest
from django.contrib.auth.models import User
from django.test import Client

from annotation.participation.views import walking
from studyapp import environment
from tests.support.processes import Installation
from tests.support.sweeps import sweep

PUBLIC = "study.example.org"


@pytest.mark.parametrize("url", sweep(f"https://{PUBLIC}", f"https://{PUBLIC}/lab"))
def test_the_deployment_check_is_clean_for_an_https_address(tmp_path, url):
    app = Installation(tmp_path, STUDYAPP_PUBLIC_URL=url)

    assert app.run("check", "--deploy", "--fail-level", "WARNING") == "System check identified no issues (2 silenced)."


def test_each_installation_makes_a_secret_key_of_its_own(tmp_path_factory, monkeypatch):
    monkeypatch.delenv("STUDYAPP_SECRET_KEY", raising=False)
    one, other = tmp_path_factory.mktemp("one"), tmp_path_factory.mktemp("other")

    assert environment.secret_key(one) == environment.secret_key(one) != environment.secret_key(other)
    assert (one / "secret_key").stat().st_mode & 0o077 == 0


@pytest.fixture
def https(settings, db):
    settings.ALLOWED_HOSTS = [PUBLIC, "127.0.0.1"]
    settings.CSRF_TRUSTED_ORIGINS = [f"https://{PUBLIC}"]
    settings.SECURE_SSL_REDIRECT, settings.SECURE_SSL_HOST = True, PUBLIC
    settings.SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    User.objects.create_user("olga", password="a long pass phrase", is_staff=True)


def log_in(**headers):
    client = Client(enforce_csrf_checks=True, headers=headers)
    client.cookies["csrftoken"] = token = "a" * 32
    return client.post(
        "/admin/login/", {"username": "olga", "password": "a long pass phrase", "csrfmiddlewaretoken": token}
    )


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": PUBLIC, "Origin": f"https://{PUBLIC}", "X-Forwarded-Proto": "https"},
        {"Host": PUBLIC, "Origin": f"https://{PUBLIC}"},
        {"Host": "127.0.0.1:8000", "Origin": f"https://{PUBLIC}"},
        {"Host": "127.0.0.1:8000", "Origin": "http://127.0.0.1:8000"},
    ],
    ids=["a proxy that marks the scheme", "one that does not", "one that changes the host", "the laptop itself"],
)
def test_logging_in_works_with_an_https_address_through(https, headers):
    assert log_in(**headers).get("Location") == "/admin/"


@pytest.mark.parametrize("origin", [f"http://{PUBLIC}", "https://elsewhere.example"])
def test_a_form_from_another_origin_is_still_refused(https, origin):
    assert log_in(Host=PUBLIC, Origin=origin).status_code == 403


def test_plain_http_at_the_proxy_is_sent_to_https(https):
    response = Client().get("/admin/login/", headers={"Host": PUBLIC, "X-Forwarded-Proto": "http"})

    assert response["Location"] == f"https://{PUBLIC}/admin/login/"


def test_a_participants_error_page_has_a_policy_and_can_be_framed(db, monkeypatch):
    monkeypatch.setattr(walking, "not_found", lambda request: 1 / 0)

    response = Client(raise_request_exception=False).get("/p/0/")

    assert response.status_code == 500
    assert "default-src 'none'" in response["Content-Security-Policy"]
    assert "frame-ancestors" not in response["Content-Security-Policy"]
