"""The base of every route that belongs to one study, of what they accept, and of their pages."""

from typing import Any
from urllib.parse import urlencode

from django.conf import settings
from django.core import signing
from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.exceptions import NotFound, PermissionDenied, ValidationError
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotation.api.errors import ErrorSerializer
from annotation.engine.problems import suggest
from annotation.models import Study
from annotation.studies.owners import is_owner, require_owner


class StudyView(APIView):
    """As in the admin, a route is for owners unless it says that viewers may read it."""

    for_viewers = False
    study: Study

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        if not (study := Study.objects.visible_to(request.user).filter(slug=kwargs["slug"]).first()):
            raise NotFound("You have no study with this slug. Check it, or ask one of its owners to add you.")
        self.study = study
        if not (self.for_viewers and request.method in SAFE_METHODS):
            self.require_owner()

    def require_owner(self) -> None:
        require_owner(self.request.user, self.study)
        if self.request.auth and not self.request.auth.full_access:
            raise PermissionDenied("This token is read-only. Create one with full access under API tokens.")

    @property
    def is_viewer(self) -> bool:
        """A read-only token sees what a viewer does, whoever owns it."""
        return not is_owner(self.request.user, self.study) or bool(
            self.request.auth and not self.request.auth.full_access
        )

    @property
    def actor(self) -> str:
        return self.request.user.get_username()


class Input(serializers.Serializer):
    """A name that it does not know is an error: a misspelt `places` must not launch every place."""

    @classmethod
    def read(cls, given: Any) -> dict[str, Any]:
        if not isinstance(given, dict):
            raise ValidationError({"body": ["Send a JSON object."]})
        parsed = cls(data=dict(given.items()))
        for name in sorted(given.keys() - parsed.fields.keys()):
            raise ValidationError({ascii(name[:60]): [f"Unknown. {suggest(name[:60], list(parsed.fields))}"]})
        parsed.is_valid(raise_exception=True)
        return dict(parsed.validated_data)


class Flag(serializers.BooleanField):
    """JSON's true or false alone, where a guess at what was meant would spend money."""

    def to_internal_value(self, given: Any) -> bool:
        if not isinstance(given, bool):
            raise ValidationError("Must be true or false, without quotes.")
        return given


def described(name: str, tag: str, gives: Any, media: str = "application/json", **more: Any) -> Any:
    """Make the decorator that describes a route in the schema."""
    responses = {(200, media): gives, "4XX": ErrorSerializer}
    return extend_schema(operation_id=name, tags=[tag], responses=responses, **more)


def address(request: Request, path: str) -> str:
    """Make an absolute URL, with the public URL if one is set, as a proxy needs. `path` starts with its prefix."""
    origin = settings.PUBLIC_URL.removesuffix(settings.FORCE_SCRIPT_NAME or "")
    return f"{origin}{path}" if origin else request.build_absolute_uri(path)


class PageQuery(Input):
    limit = serializers.IntegerField(default=1000, min_value=1, max_value=10_000, help_text="The most rows on a page.")
    cursor = serializers.CharField(required=False, help_text="Part of `next`. Leave it out for the first page.")


class Pager:
    def __init__(self, request: Request) -> None:
        query = PageQuery.read(request.query_params)
        self.request, self.limit, self.signer = request, query["limit"], signing.Signer(salt=request.path, sep=".")
        try:
            self.place = self.signer.unsign_object(query["cursor"]) if "cursor" in query else None
        except signing.BadSignature:
            raise ValidationError({"cursor": ["It is not from this list. Follow `next`, or leave it out."]}) from None

    def respond(self, results: Any, following: Any) -> Response:
        """Send a page of results. `following` becomes the next page's `place`, and is None on the last page."""
        query = urlencode({"limit": self.limit, "cursor": self.signer.sign_object(following)})
        link = None if following is None else f"{address(self.request, self.request.path)}?{query}"
        return Response({"next": link, "results": results})


def page_of(name: str, rows: Any) -> Any:
    link = serializers.URLField(allow_null=True, help_text="The next page, or null on the last.")
    return inline_serializer(f"{name}Page", {"next": link, "results": rows})
