"""The API's routes, and what it says about itself."""

from typing import Any

from django.urls import path, re_path, reverse
from django.views.generic import TemplateView
from drf_spectacular.extensions import OpenApiAuthenticationExtension
from drf_spectacular.renderers import OpenApiJsonRenderer, OpenApiJsonRenderer2, OpenApiYamlRenderer
from drf_spectacular.views import SpectacularAPIView
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from annotation.admin import site
from annotation.api import errors, exports, launches, studies
from annotation.api.base import address
from annotation.api.guards import TokenAuthentication
from annotation.results.export.files import TABLES


class TokenScheme(OpenApiAuthenticationExtension):
    target_class = TokenAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}


class Root(APIView):
    schema = None

    def get(self, request: Request) -> Response:
        return Response({name: address(request, reverse(f"api:{name}")) for name in ("studies", "schema", "docs")})


docs = TemplateView.as_view(template_name="api/docs.html", http_method_names=["get", "head"])
# JSON, unless YAML is asked for.
schema = SpectacularAPIView.as_view(renderer_classes=[OpenApiJsonRenderer, OpenApiJsonRenderer2, OpenApiYamlRenderer])

STUDY = "studies/<slug:slug>"

app_name = "api"
urlpatterns = [
    path("", Root.as_view(), name="root"),
    path("schema/", schema, name="schema"),
    path("docs/", site.admin_view(docs), name="docs"),
    path("studies/", studies.Studies.as_view(), name="studies"),
    path(f"{STUDY}/", studies.OneStudy.as_view(), name="study"),
    path(f"{STUDY}/progress/", studies.Progress.as_view(), name="progress"),
    path(f"{STUDY}/launch/", launches.Launch.as_view(), name="launch"),
    path(f"{STUDY}/recruitments/", launches.Recruitments.as_view(), name="recruitments"),
    path(f"{STUDY}/close/", launches.Close.as_view(), name="close"),
    path(f"{STUDY}/runmodel/", studies.RunModel.as_view(), name="runmodel"),
    *(path(f"{STUDY}/{exports.stem(one)}/", exports.rows_view(one), name=exports.stem(one)) for one in TABLES.values()),
    path(f"{STUDY}/export/", exports.Export.as_view(), name="export"),
    path(f"{STUDY}/export/<str:file>", exports.ExportTable.as_view(), name="export-table"),
    re_path("", errors.no_route, name="no-route"),
]
