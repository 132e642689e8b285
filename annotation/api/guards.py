"""Who is calling, and how often. DRF imports this while it defines its views, so it must not import those."""

from typing import Any

from rest_framework.authentication import BaseAuthentication
from rest_framework.exceptions import AuthenticationFailed
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from annotation.core import api_tokens
from annotation.core.rate_limits import Rate
from annotation.models import ApiToken

REQUESTS = Rate("API requests", most=600, seconds=60)
EXPORTS = Rate("API exports", most=30, seconds=60)


class TokenAuthentication(BaseAuthentication):
    def authenticate(self, request: Request) -> tuple[Any, ApiToken] | None:
        scheme, _, secret = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() not in ("bearer", "token"):
            return None
        if token := api_tokens.use(secret.strip()):
            return token.user, token
        raise AuthenticationFailed("This token is unknown or revoked. Create one under API tokens in the admin.")

    def authenticate_header(self, request: Request) -> str:
        return "Bearer"


class Throttle(BaseThrottle):
    """For each account, over all its tokens. DRF's own throttles count in each process, and by IP address."""

    def allow_request(self, request: Request, view: Any) -> bool:
        self.seconds = getattr(view, "rate", REQUESTS).take(str(request.user.pk))
        return not self.seconds

    def wait(self) -> int:
        return self.seconds
