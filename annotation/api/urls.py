from django.urls import path, re_path

from annotation.admin import site
from annotation.api import errors, exports, launches, reference, runs, studies
from annotation.results.export.files import TABLES

STUDY = "studies/<slug:slug>"

app_name = "api"
urlpatterns = [
    path("", reference.Root.as_view(), name="root"),
    path("schema/", reference.Schema.as_view(), name="schema"),
    path("docs/", site.admin_view(reference.docs), name="docs"),
    path("studies/", studies.Studies.as_view(), name="studies"),
    path(f"{STUDY}/", studies.OneStudy.as_view(), name="study"),
    path(f"{STUDY}/progress/", studies.Progress.as_view(), name="progress"),
    path(f"{STUDY}/launch/", launches.Launch.as_view(), name="launch"),
    path(f"{STUDY}/recruitments/", launches.Recruitments.as_view(), name="recruitments"),
    path(f"{STUDY}/close/", launches.Close.as_view(), name="close"),
    path(f"{STUDY}/runmodel/", runs.RunModel.as_view(), name="runmodel"),
    *(path(f"{STUDY}/{exports.stem(one)}/", exports.rows_view(one), name=exports.stem(one)) for one in TABLES.values()),
    path(f"{STUDY}/export/", exports.Export.as_view(), name="export"),
    path(f"{STUDY}/export/<str:file>", exports.ExportTable.as_view(), name="export-table"),
    re_path("", errors.no_route, name="no-route"),
]
