"""The API's tokens."""

import secrets
from datetime import timedelta
from hashlib import sha256
from typing import Any

from django.utils import timezone

from annotation.models import ApiToken

NOTED_EVERY = timedelta(minutes=1)


def issue(user: Any, name: str, *, full_access: bool = False) -> str:
    """Make a token and return its secret, which cannot be read again."""
    secret = f"studyapp_{secrets.token_hex(24)}"
    ApiToken.objects.create(user=user, name=name, digest=_digest(secret), full_access=full_access)
    return secret


def use(secret: str) -> ApiToken | None:
    """Find the token for a secret, and note its use. It works only while its user could log in."""
    usable = ApiToken.objects.filter(user__is_active=True, user__is_staff=True).select_related("user")
    token, now = usable.filter(digest=_digest(secret)).first(), timezone.now()
    if token and (token.last_used_at is None or token.last_used_at + NOTED_EVERY < now):
        ApiToken.objects.filter(pk=token.pk).update(last_used_at=now)
    return token


def _digest(secret: str) -> str:
    return sha256(secret.encode()).hexdigest()
