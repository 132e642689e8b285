"""Limits the guessing of passwords.

Guesses count against the username, so anyone could use them up. A browser that has logged in before therefore holds a
signed cookie that puts it under a separate count, and a stranger's guesses never lock it out.

The cookie lasts a year. The counts are in the database, so all processes share them, and hold no address or username.
"""

from datetime import timedelta
from math import ceil
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from unfold.forms import AuthenticationForm

from annotation.core.rate_limits import Rate
from studytext.wording import counted

BY_USERNAME = Rate("log-in by username", most=5, seconds=300)
BY_KNOWN = Rate("log-in by known browsers", most=5, seconds=300)
BY_STRANGERS = Rate("log-in by all unknown browsers", most=60, seconds=60)  # Against one guess at many usernames.
KNOWN_FOR = timedelta(days=365)


class LoginForm(AuthenticationForm):
    wait = 0  # In seconds.

    def clean(self) -> dict[str, Any]:
        """Count the attempt before checking the password, so that guesses sent together are all counted."""
        if not (self.cleaned_data.get("username") and self.cleaned_data.get("password")):
            return self.cleaned_data
        turns = _turns(self.request, self.cleaned_data["username"])
        self._take(turns)
        cleaned = super().clean()
        _give_back(turns)
        return cleaned

    def _take(self, turns: list[tuple[Rate, str]]) -> None:
        for taken, (rate, subject) in enumerate(turns):
            if wait := rate.take(subject):
                self.wait = wait
                _give_back(turns[:taken])
                raise ValidationError(f"Too many failed log-ins. Try again in {counted(ceil(wait / 60), 'minute')}.")


def finish_login(request: HttpRequest, response: Any, has_logged_in: bool) -> HttpResponse:
    """Give a refusal its status, and a browser that logged in its cookie."""
    if wait := getattr(getattr(response, "context_data", {}).get("form"), "wait", 0):
        response.status_code, response["Retry-After"] = 429, str(wait)
    elif has_logged_in:
        guarded = {"httponly": True, "samesite": "Strict", "secure": settings.SESSION_COOKIE_SECURE}
        cookie = _cookie(request.user.get_username())
        response.set_signed_cookie(**cookie, value="yes", path=request.path, **guarded)
    return response


def _cookie(username: str) -> dict[str, Any]:
    return {"key": "known_browser", "salt": f"log-in of {username}", "max_age": KNOWN_FOR}


def _turns(request: HttpRequest, username: str) -> list[tuple[Rate, str]]:
    known = request.get_signed_cookie(**_cookie(username), default="")
    return [(BY_KNOWN, username)] if known else [(BY_USERNAME, username), (BY_STRANGERS, "")]


def _give_back(turns: list[tuple[Rate, str]]) -> None:
    for rate, subject in turns:
        rate.give_back(subject)
