"""Every error is a JSON object whose `detail` gives the cause and the remedy."""

from typing import Any

from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from rest_framework import exceptions, serializers
from rest_framework.response import Response
from rest_framework.views import exception_handler

from annotation.core.errors import Refusal


class ErrorSerializer(serializers.Serializer):
    detail = serializers.CharField(help_text="The cause, and the remedy.")


def explain(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, Refusal):
        return Response({"detail": str(error)}, 409)
    if isinstance(error, RequestDataTooBig | RecursionError):
        return Response({"detail": "The request is too large, or nested too deeply. Send one flat JSON object."}, 400)
    if isinstance(error, exceptions.ValidationError):
        return Response({"detail": " ".join(f"{name}: {first}" for name, (first, *_) in error.detail.items())}, 400)
    if isinstance(error, exceptions.NotAuthenticated):
        error.detail = 'Send the header "Authorization: Bearer TOKEN". Create a token under API tokens in the admin.'
    return exception_handler(error, context)


@csrf_exempt
def no_route(request: HttpRequest) -> JsonResponse:
    detail = "There is nothing at this address. /api/v1/docs/ lists them: all but a file's end with a slash."
    return JsonResponse({"detail": detail}, status=404)
