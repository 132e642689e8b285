from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from annotation.core.errors import Refusal
from annotation.importing.batches import FORMAT_NAME
from annotation.importing.importer import import_batches, write_likely_mapping
from annotation.management.base import StudyappCommand, add_table_options, saved_as


class Command(StudyappCommand):
    help = "Turn ratings, votes or rankings that were collected elsewhere into an export that report reads"
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        files = f"tables of answers, or {FORMAT_NAME}'s batch results"
        parser.add_argument("files", nargs="+", metavar="TABLE", type=Path, help=files)
        mapping = (
            "which columns hold what, or mqm for WMT's tables; without it, a likely one is written for you to edit"
        )
        parser.add_argument("--mapping", metavar="FILE.toml", type=Path, help=mapping)
        parser.add_argument("--out", metavar="DIR", type=Path, help="the folder to write to")
        parser.add_argument("--raw", action="store_true", help="do not escape cells that a spreadsheet would run")
        parser.add_argument(
            "--identifiers", action="store_true", help="also write identifiers.csv, with the raters' ids"
        )
        add_table_options(parser)

    def handle(self, *, files: list[Path], mapping: Path | None, out: Path | None, **options: Any) -> None:
        if not mapping:
            path, warnings = write_likely_mapping(files[0], out, saved_as(options))
            self.warn(warnings)
            self.say("Nothing is imported yet. Check this likely mapping, then run again with --mapping and its path.")
            self.stdout.write(str(path))
            return
        if not out:
            raise Refusal("Say where the export goes, with --out DIR.")
        how = {name: options[name] for name in ("raw", "identifiers")}
        imported = import_batches(files, mapping, out, **how, saved=saved_as(options))
        self.warn(imported.warnings)
        self.say(imported.summary)
        self.stdout.write(str(out))
