import shlex
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from django.core.management.base import CommandParser

from annotation.core.database import prepare_database
from annotation.core.errors import Refusal
from annotation.importing.importer import import_batches
from annotation.management.base import StudyappCommand, find_study
from annotation.models import Study
from annotation.results.reporting import report_export, report_study


class Command(StudyappCommand):
    help = "Write a study's results: report.html, results.json, tables and figures"
    needs_database = False  # An export is reported without one.

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "source", metavar="SLUG_OR_PATH", help="a loaded study, a folder that export or import wrote, or a table"
        )
        parser.add_argument("--out", required=True, metavar="DIR", type=Path, help="the folder to write to")
        explore = "also break accuracy down by this column, marked as unplanned; can be repeated"
        parser.add_argument("--by", action="append", default=[], metavar="COLUMN", help=explore)
        mapping = "for a table of answers from elsewhere: its mapping, as for import"
        parser.add_argument("--mapping", metavar="FILE.toml", type=Path, help=mapping)

    def handle(self, *, source: str, out: Path, by: list[str], mapping: Path | None, **_: Any) -> None:
        if mapping:
            with TemporaryDirectory() as folder:
                imported = import_batches([Path(source)], mapping, Path(folder), raw=True)
                self.warn(imported.warnings)
                self.say(imported.summary)
                self.warn(report_export(Path(folder), out, by))
        else:
            study = self._study(source)
            self.warn(report_study(study, out, by) if study else report_export(Path(source), out, by))
        self.stdout.write(str(out / "report.html"))

    def _study(self, source: str) -> Study | None:
        """Find the study, or None for a folder. A slug wins over a folder of that name, which may hold older data."""
        path = Path(source)
        if path.is_file():
            raise Refusal(
                f"{source} is a file. Give a study's slug or an export's folder, unzipped. For a table of answers, add "
                f"--mapping. To get a likely one: studyapp import {shlex.quote(source)}"
            )
        is_export = any((path / name).exists() for name in ("datapackage.json", "export-incomplete.json"))
        if is_export and source != path.name:
            return None
        prepare_database()
        study = Study.objects.filter(slug=path.name.lower()).first() if len(path.parts) == 1 else None
        if study and is_export:
            self.say(f"{source} is a study and also a folder. Reporting the study: for the folder, write ./{source}")
        return study or (None if path.is_dir() or len(path.parts) > 1 else find_study(source))
