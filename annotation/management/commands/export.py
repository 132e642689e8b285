from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.db import DatabaseError

from annotation.core.db.faults import explain
from annotation.management.base import SlugCommand, find_study
from annotation.models import Study
from annotation.results import exclusions
from annotation.results.export import export_study
from studytext.wording import counted


class Command(SlugCommand):
    help = "Write a study's data as CSV files, with a codebook"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--out", required=True, metavar="DIR", type=Path, help="the folder to write to")
        parser.add_argument("--raw", action="store_true", help="do not escape text that a spreadsheet would run")
        parser.add_argument("--identifiers", action="store_true", help="add platform ids, and mask no contact details")

    def handle(self, *, slug: str, out: Path, raw: bool, identifiers: bool, **_: Any) -> None:
        study = find_study(slug)
        for name, rows in export_study(study, out, raw=raw, identifiers=identifiers).items():
            self.say(f"{name}: {counted(rows, 'row')}")
        self.warn(self._warnings(study))
        if study.is_rehearsal:
            self.say("This is a rehearsal: its data is not from the study's participants.")
        self.stdout.write(str(out))

    def _warnings(self, study: Study) -> list[str]:
        try:
            return exclusions.refresh(study)
        except DatabaseError as error:
            self.say(f"The export is whole, but the study's page was not updated. {explain(error)}")
            return exclusions.judge(study).warnings
