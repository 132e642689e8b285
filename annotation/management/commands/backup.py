import sys
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from annotation.core import backups
from annotation.core.errors import Refusal
from annotation.management.base import StudyappCommand
from studytext.wording import counted


class Command(StudyappCommand):
    help = "Write the whole database to one file, while the server runs"
    needs_database = False  # It would be upgraded first.

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--out", required=True, metavar="FILE", help="a new file, or - for standard output")

    def handle(self, *, out: str, **_: Any) -> None:
        if out == "-" and sys.stdout.isatty():
            raise Refusal("A backup is not text. Send it to a file or a pipe, and give docker compose exec -T.")
        summary = backups.back_up(sys.stdout.buffer) if out == "-" else backups.back_up_to(Path(out))
        self.say(f"Saved {counted(summary.rows, 'row')}. They include platform ids, so keep the backup private.")
        if out != "-":
            self.stdout.write(out)
