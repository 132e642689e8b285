"""A study's data, as files."""

from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from django.conf import settings
from django.http import FileResponse, HttpRequest

from annotation.models import Study
from annotation.results.export import export_study
from annotation.results.export.answers import RESPONSES
from annotation.results.export.snapshot import snapshot_of
from annotation.results.export.table import Table, write_csv
from annotation.studies.admin.actions import Section, StudyAction, add_section

ENDINGS = {"raw": "-raw", "identifiers": "-with-identifiers"}  # Of a zip's name, by the export's options.


class DownloadResponses(StudyAction):
    name = "responses"
    label = "Download responses"
    in_list = for_viewers = True

    def get(self, request: HttpRequest) -> FileResponse:
        return csv_download(self.study, RESPONSES, for_viewer=self.is_viewer)


class DownloadExport(StudyAction):
    name = "export"
    label = "Download everything (zip)"
    for_viewers = True

    def get(self, request: HttpRequest) -> FileResponse:
        return zip_download(self.study, request.user, for_viewer=self.is_viewer)


class DownloadRaw(StudyAction):
    """Texts are not escaped for a spreadsheet. Ids are masked as in any export."""

    name = "export-raw"
    label = "Download raw, for scripts (zip)"
    for_viewers = True

    def get(self, request: HttpRequest) -> FileResponse:
        return zip_download(self.study, request.user, for_viewer=self.is_viewer, raw=True)


class DownloadIdentified(StudyAction):
    """A POST, so that no link that someone follows can put an export of identities in their name."""

    name = "export-identifiers"
    label = "Download with platform ids (logged)"

    def post(self, request: HttpRequest) -> FileResponse:
        return zip_download(self.study, request.user, identifiers=True, actor=self.actor)


def csv_download(study: Study, table: Table, *, for_viewer: bool, raw: bool = False) -> FileResponse:
    """Send one table, without platform ids.

    It goes through a temporary file, so that a slow download holds no transaction open, and a failure is an error and
    never a file that looks whole.
    """
    file = TemporaryFile(dir=settings.DATA_DIR)  # noqa: SIM115
    with snapshot_of(study, for_viewer=for_viewer) as snapshot:
        write_csv(table, snapshot, file, raw)
    file.seek(0)
    name = f"{study.slug}-{table.name}"
    return FileResponse(file, as_attachment=True, filename=name, content_type="text/csv; charset=utf-8")


def zip_download(study: Study, reader: Any, **options: Any) -> FileResponse:
    """Send a zipped export from a temporary file, since it can be larger than memory. Closing the file deletes it."""
    file = TemporaryFile(dir=settings.DATA_DIR)  # noqa: SIM115
    with TemporaryDirectory(dir=settings.DATA_DIR) as folder, ZipFile(file, "w", ZIP_DEFLATED) as archive:
        export_study(study, Path(folder) / study.slug, readers=[reader], **options)
        for path in sorted(Path(folder).rglob("*")):
            archive.write(path, path.relative_to(folder))
    file.seek(0)
    name = study.slug + "".join(ending for option, ending in ENDINGS.items() if options.get(option)) + ".zip"
    return FileResponse(file, as_attachment=True, filename=name, content_type="application/zip")


add_section(Section(80, "Results", [DownloadResponses, DownloadExport, DownloadRaw, DownloadIdentified]))
