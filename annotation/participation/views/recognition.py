"""How the entry link knows the browser that started an attempt. An id proves nothing, since others can guess it."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import timedelta
from typing import Self

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.urls import get_script_prefix

from annotation.models import Assignment, Study, statements
from annotation.studies.version_cache import script_of

COOKIE_AGE = timedelta(days=180)  # The consent page says six months.


@dataclass(frozen=True)
class ConsentKey:
    """A secret in each consent form. A form that is sent twice leads to the same attempt, with no cookie."""

    value: str

    @classmethod
    def of(cls, request: HttpRequest) -> Self:
        return cls(request.POST.get("_key") or secrets.token_hex(16))

    @property
    def guest_id(self) -> str:
        """An id for someone who came with none."""
        return f"guest-{self._digest('id')[:12]}"

    def token(self, study: Study, platform_id: str) -> str:
        return self._digest("token", study.pk, platform_id)[:32]

    def _digest(self, *purpose: object) -> str:
        return hashlib.sha256(ascii((self.value, *purpose)).encode()).hexdigest()


def remembered(request: HttpRequest, study: Study) -> Assignment | None:
    """The attempt at this study that this browser's cookie names."""
    token = request.COOKIES.get(_cookie_name(study), "")
    if not token.isalnum() or not _uses_cookies(study):
        return None
    return statements.first(Assignment, token=token, study=study.pk)


def remember(response: HttpResponse, study: Study, assignment: Assignment) -> HttpResponse:
    """Set the cookie. Only entry links are sent it, and never from another site's frame or form."""
    if _uses_cookies(study):
        name, path, secure = _cookie_name(study), f"{get_script_prefix()}s/", settings.SESSION_COOKIE_SECURE
        response.set_cookie(name, assignment.token, COOKIE_AGE, path=path, secure=secure, httponly=True, samesite="Lax")
    return response


def _uses_cookies(study: Study) -> bool:
    return not script_of(study.current_id).design.shared_computers


def _cookie_name(study: Study) -> str:
    """Name the cookie by a hash of the slug, because the slug may say what the study is testing."""
    return f"attempt-{hashlib.sha256(study.slug.encode()).hexdigest()[:12]}"
