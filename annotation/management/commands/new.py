import shlex
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings

from annotation.authoring.examples import Choices
from annotation.authoring.scaffold import OwnItems, example_names, scaffold
from annotation.core.errors import Refusal
from annotation.engine.tables import USUAL
from annotation.management.base import StudyappCommand, add_table_options, saved_as


class Command(StudyappCommand):
    help = "Start a study folder from an example, with its items or your own."
    needs_database = False

    def add_arguments(self, parser: ArgumentParser) -> None:
        examples = ", ".join(example_names(settings.EXAMPLES))
        parser.add_argument("folder", type=Path, metavar="DIR", help="a new or empty folder")
        parser.add_argument("--from", dest="example", required=True, help=f"one of: {examples}")
        parser.add_argument("--items", type=Path, metavar="FILE", help="your table, in place of the example's")
        for name, metavar, text in (
            ("--column", "OURS=THEIRS", "your column for one of the example's, such as sentence1=premise"),
            ("--label", "LABEL=ANSWER", "the answer that one of your labels means, such as 0=Yes"),
            ("--show", "COLUMN", "the columns that people see, whatever their names. For --from labelling"),
        ):
            parser.add_argument(name, action="extend", nargs="+", default=[], metavar=metavar, help=text)
        add_table_options(parser)

    def handle(self, *, folder: Path, example: str, items: Path | None, **options: Any) -> None:
        columns, labels = _pairs("--column", options["column"]), _pairs("--label", options["label"])
        choices = Choices(columns, labels, options["show"], captions=len(options["show"]) > 1)
        saved = saved_as(options)
        if (columns or labels or choices.show or saved != USUAL) and not items:
            described = "--encoding, --header, --column, --label and --show describe your own table"
            raise Refusal(f"{described}. Name it with --items FILE.")
        own = OwnItems(items, choices, saved) if items else None
        self.say(*scaffold(folder, settings.EXAMPLES, example, own, with_schema=True))
        self.say(
            f"Check the wording, time and pay in study.toml, then run: studyapp validate {shlex.quote(str(folder))}"
        )
        self.stdout.write(str(folder))


def _pairs(option: str, given: list[str]) -> dict[str, str]:
    if bad := [pair for pair in given if "=" not in pair]:
        raise Refusal(f'{option} "{bad[0]}" has no "=". Write it as --column sentence1=premise, or --label 0=Yes.')
    return {left.strip(): right.strip() for left, _, right in (pair.partition("=") for pair in given)}
