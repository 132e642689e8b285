"""The base of every route that belongs to one study, and of what they accept."""

from typing import Any

from django.conf import settings
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.exceptions import NotFound, PermissionDenied, ValidationError
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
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
