"""Keeps a form that arrives after its log-in has expired, or from a page older than the present log-in.

The server stores nothing. What was typed travels in the log-in page, and comes back as a form with a new CSRF token,
which is sent only when the researcher presses its button.
"""

import re
from dataclasses import asdict, dataclass
from urllib.parse import urlencode

from django.conf import settings
from django.contrib.admin import AdminSite
from django.core import signing
from django.forms.utils import pretty_name
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.middleware.csrf import get_token
from django.shortcuts import render
from django.urls import reverse
from django.utils.cache import add_never_cache_headers

TOKEN, CARRIER = "csrfmiddlewaretoken", "unsent_form"
PASSWORD = re.compile(r"(old_|new_)?password\d?")
EXPIRED = "Your log-in has expired. Log in again."
OUTDATED = "This page is older than your log-in. Send the request again with the new csrf_token."


@dataclass(frozen=True)
class UnsentForm:
    address: str
    fields: list[tuple[str, str]]  # With the name and value of the button that was pressed.
    files: list[tuple[str, str]]  # Each field's name, and the names of its files. These must be chosen again.
    passwords: list[str]  # The names of fields. No page may hold their values.

    @classmethod
    def sent_with(cls, request: HttpRequest) -> "UnsentForm | None":
        """Read the form that was posted, or the one that a log-in form carries. None if no page's form was sent."""
        if TOKEN not in request.POST:
            return None
        if request.path == reverse("admin:login"):
            return cls._unpack(request.POST.get(CARRIER, ""))
        passwords = [name for name in request.POST if PASSWORD.fullmatch(name)]
        typed = ((name, values) for name, values in request.POST.lists() if name not in (TOKEN, *passwords))
        files = [(name, ", ".join(str(file.name) for file in chosen)) for name, chosen in request.FILES.lists()]
        return cls(request.get_full_path(), [(name, one) for name, values in typed for one in values], files, passwords)

    @classmethod
    def _unpack(cls, packed: str) -> "UnsentForm | None":
        try:
            return cls(**signing.loads(packed, salt=CARRIER))
        except signing.BadSignature:
            return None

    @property
    def packed(self) -> str:
        return signing.dumps(asdict(self), salt=CARRIER, compress=True)

    @property
    def password_labels(self) -> list[tuple[str, str]]:
        return [(name, pretty_name(name.rstrip("12")) + ", again" * name.endswith("2")) for name in self.passwords]


def is_fetch(request: HttpRequest) -> bool:
    """Whether a page's script is asking. Over plain HTTP, only a loopback address gets the browser's own header."""
    return request.headers.get("Sec-Fetch-Dest") == "empty" or "X-Requested-With" in request.headers


def is_from_this_site(request: HttpRequest) -> bool:
    """Whether the browser vouches that one of our pages sent this. No other site's page can set `Origin`."""
    return request.headers.get("Origin") in (f"{request.scheme}://{request.get_host()}", *settings.CSRF_TRUSTED_ORIGINS)


def turn_back(site: AdminSite, request: HttpRequest) -> HttpResponse | None:
    """Answer a request of our own pages that cannot be carried out as it is. None if it has nothing to keep."""
    logged_in = site.has_permission(request)
    if is_fetch(request):
        said = {"detail": OUTDATED, "csrf_token": get_token(request)} if logged_in else {"detail": EXPIRED}
        return JsonResponse(said, status=401)
    if not (unsent := UnsentForm.sent_with(request)):
        return None
    response = offer_again(site, request, unsent) if logged_in else _ask_to_log_in(site, request, unsent)
    response.status_code = 403
    add_never_cache_headers(response)
    return response


def offer_again(site: AdminSite, request: HttpRequest, unsent: UnsentForm) -> HttpResponse:
    shown = {"title": "Your form has not been sent yet", "unsent": unsent}
    return render(request, "core/admin/unsent_form.html", site.each_context(request) | shown)


def _ask_to_log_in(site: AdminSite, request: HttpRequest, unsent: UnsentForm) -> HttpResponse:
    assert site.login_form and site.login_template
    action = f"{reverse('admin:login')}?{urlencode({'next': unsent.address})}"
    shown = {"title": "Log in", "form": site.login_form(request), "app_path": action, "unsent": unsent}
    return render(request, site.login_template, site.each_context(request) | shown)
