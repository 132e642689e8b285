"""What the API says about itself."""

from typing import Any

from django.urls import reverse
from django.views.generic import TemplateView
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.renderers import OpenApiJsonRenderer, OpenApiJsonRenderer2, OpenApiYamlRenderer
from drf_spectacular.views import SpectacularAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotation.api.base import address
from annotation.api.guards import TokenAuthentication


class TokenScheme(OpenApiAuthenticationExtension):
    target_class = TokenAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class Schema(SpectacularAPIView):
    """JSON, unless YAML is asked for."""

    renderer_classes = [OpenApiJsonRenderer, OpenApiJsonRenderer2, OpenApiYamlRenderer]


class Root(APIView):
    schema = None

    def get(self, request: Request) -> Response:
        return Response({name: address(request, reverse(f"api:{name}")) for name in ("studies", "schema", "docs")})


docs = TemplateView.as_view(template_name="api/docs.html", http_method_names=["get", "head"])
