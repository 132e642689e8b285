from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from annotation.importing.batches import FORMAT_NAME
from annotation.importing.importer import import_batches
from annotation.management.base import StudyappCommand, add_table_options, saved_as


class Command(StudyappCommand):
    help = f"Turn a table of answers, such as an {FORMAT_NAME} batch, into an export that report reads"
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        files = f"tables of answers, or {FORMAT_NAME}'s batch results"
        parser.add_argument("files", nargs="+", metavar="BATCH.csv", type=Path, help=files)
        mapping = "which columns hold the items and answers"
        parser.add_argument("--mapping", required=True, metavar="FILE.toml", type=Path, help=mapping)
        parser.add_argument("--out", required=True, metavar="DIR", type=Path, help="the folder to write to")
        parser.add_argument("--raw", action="store_true", help="do not escape cells that a spreadsheet would run")
        parser.add_argument(
            "--identifiers", action="store_true", help="also write identifiers.csv, with the raters' ids"
        )
        add_table_options(parser)

    def handle(
        self, *, files: list[Path], mapping: Path, out: Path, raw: bool, identifiers: bool, **options: Any
    ) -> None:
        imported = import_batches(files, mapping, out, raw=raw, identifiers=identifiers, saved=saved_as(options))
        self.warn(imported.warnings)
        self.say(imported.summary)
        self.stdout.write(str(out))
