"""The routes that need no session, user or CSRF token."""

from django.urls import path, re_path

from annotation.core.health import healthz
from annotation.participation.views.entry import enter
from annotation.participation.views.responses import not_found
from annotation.participation.views.walking import walk_on
from annotation.privacy.views import ask_to_withdraw, withdraw

urlpatterns = [
    # The last slash is optional, because people who copy a link often leave it behind.
    re_path(r"^p/(?P<token>[0-9A-Za-z]+)/?$", walk_on, name="walk"),
    re_path(r"^s/(?P<token>[0-9A-Za-z]+)/?$", enter, name="entry"),
    re_path(r"^p/(?P<token>[0-9A-Za-z]+)/withdraw/?$", withdraw, name="withdraw"),
    re_path(r"^s/(?P<token>[0-9A-Za-z]+)/withdraw/?$", ask_to_withdraw, name="ask-to-withdraw"),
    re_path(r"^[ps]/", not_found),
    path("healthz", healthz, name="healthz"),
]
