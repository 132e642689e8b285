"""Carries out a form once when its button is pressed twice. The second press gets the first one's outcome."""

import time
from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponseBase, HttpResponseRedirect
from django.middleware.csrf import CSRF_TOKEN_LENGTH
from django.urls import reverse
from django.utils import timezone
from django.utils.crypto import salted_hmac

from annotation.models import ButtonPress

REMEMBERED_FOR = timedelta(seconds=10)  # From the end of the first press.
ABANDONED_AFTER = timedelta(minutes=5)  # Its process must have died.
WAIT_SECONDS, POLL_SECONDS = 60, 0.1
STILL_WORKING = "That button was pressed already, and its work is still going on. Reload the page in a minute."


def once(view: Callable[..., HttpResponseBase]) -> Callable[..., HttpResponseBase]:
    """Wrap an admin view. Only a success that redirects is remembered, so a refused form can be sent again."""

    @wraps(view)
    def wrapped(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        # Each showing of a page masks the CSRF token anew, which tells a second press from a second visit.
        if request.method != "POST" or len(request.POST.get("csrfmiddlewaretoken", "")) != CSRF_TOKEN_LENGTH:
            return view(request, *args, **kwargs)
        key = _key(request)
        if earlier := _wait_for_turn(request, key):
            return _repeat(request, earlier)
        try:
            before = _pending(request)
            response = view(request, *args, **kwargs)
            _remember(key, response, _pending(request)[len(before) :])
            return response
        finally:
            ButtonPress.objects.filter(key=key, location="").delete()

    return wrapped


def _key(request: HttpRequest) -> str:
    files = [(name, file.name, file.size) for name in request.FILES for file in request.FILES.getlist(name)]
    sent = ascii([request.user.pk, request.get_full_path(), sorted(request.POST.lists()), files])
    return salted_hmac("button press", sent, algorithm="sha256").hexdigest()


def _wait_for_turn(request: HttpRequest, key: str) -> ButtonPress | None:
    """Returns the same press from a moment ago, or None once this one may be carried out."""
    deadline = time.monotonic() + WAIT_SECONDS
    while earlier := _claim(request, key):
        if earlier.location or time.monotonic() > deadline:
            return earlier
        time.sleep(POLL_SECONDS)
    return None


@transaction.atomic
def _claim(request: HttpRequest, key: str) -> ButtonPress | None:
    """Record this press, or return the same earlier one. Pause, Resume and Pause again are three presses."""
    theirs, now = ButtonPress.objects.filter(user=request.user.pk or 0), timezone.now()
    theirs.exclude(location="").exclude(key=key, at__gt=now - REMEMBERED_FOR).delete()
    theirs.filter(at__lt=now - ABANDONED_AFTER).delete()
    press, is_new = ButtonPress.objects.get_or_create(key=key, user_id=request.user.pk or 0)
    return None if is_new else press


def _remember(key: str, response: HttpResponseBase, said: list[list[Any]]) -> None:
    if isinstance(response, HttpResponseRedirect) and all(level < messages.ERROR for level, _ in said):
        ButtonPress.objects.filter(key=key).update(location=response.url, messages=said, at=timezone.now())


def _repeat(request: HttpRequest, press: ButtonPress) -> HttpResponseRedirect:
    """Give the first press's redirect again, with any of its messages that the browser has not kept."""
    if not press.location:
        messages.warning(request, STILL_WORKING)
        return HttpResponseRedirect(reverse("admin:index"))
    kept = _pending(request)
    for level, text in (message for message in press.messages if message not in kept):
        messages.add_message(request, level, text)
    return HttpResponseRedirect(press.location)


def _pending(request: HttpRequest) -> list[list[Any]]:
    """The level and text of each message that is still to be shown. Reading them here does not use them up."""
    storage: Any = messages.get_messages(request)
    was_used, found = storage.used, [[message.level, str(message.message)] for message in storage]
    storage.used = was_used
    return found
