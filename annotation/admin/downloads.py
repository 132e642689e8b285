"""A study's data, as files."""

import tempfile
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile

from django.conf import settings
from django.http import FileResponse, HttpRequest, StreamingHttpResponse
from django.utils.http import content_disposition_header

from annotation.admin.actions import StudyAction
from annotation.models import Study
from annotation.services.export import export_study, stream_csv


class DownloadResponses(StudyAction):
    name = "responses"
    label = "Download responses"
    in_list = for_viewers = True

    def get(self, request: HttpRequest) -> StreamingHttpResponse:
        disposition = content_disposition_header(True, f"{self.study.slug}-responses.csv")
        headers = {"Content-Type": "text/csv; charset=utf-8", "Content-Disposition": disposition}
        return StreamingHttpResponse(stream_csv(self.study, "responses.csv"), headers=headers)


class DownloadExport(StudyAction):
    name = "export"
    label = "Download everything (zip)"
    for_viewers = True

    def get(self, request: HttpRequest) -> FileResponse:
        return FileResponse(_zipped_export(self.study), as_attachment=True, filename=f"{self.study.slug}.zip")


def _zipped_export(study: Study) -> IO[bytes]:
    """On disk, since an export can be larger than memory. The file goes when the response closes it."""
    file = tempfile.TemporaryFile(dir=settings.DATA_DIR)  # noqa: SIM115
    with tempfile.TemporaryDirectory(dir=settings.DATA_DIR) as folder, ZipFile(file, "w", ZIP_DEFLATED) as archive:
        export_study(study, Path(folder) / study.slug)
        for path in sorted(Path(folder).rglob("*")):
            archive.write(path, path.relative_to(folder))
    file.seek(0)
    return file
