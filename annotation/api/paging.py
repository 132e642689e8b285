"""Pages that follow a cursor, so that a late page costs no more than the first."""

from typing import Any
from urllib.parse import urlencode

from django.core import signing
from drf_spectacular.utils import inline_serializer
from rest_framework import serializers
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.api.base import Input, address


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
