"""What every command shares: a database that exists, and refusals without a traceback."""

import sys
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Iterable
from typing import Any

from django import db
from django.core.management.base import BaseCommand, CommandError, CommandParser
from tqdm import tqdm

from annotation.core.database import prepare_database
from annotation.core.db import faults
from annotation.core.errors import Refusal
from annotation.engine.problems import DesignError, suggest
from annotation.engine.tables import Saved
from annotation.models import Study
from studytext.wording import counted


class RefusingCommand(BaseCommand):
    """Ends with a message for anything that its user can mend. A bug keeps its traceback."""

    needs_database = True

    def execute(self, *args: Any, **options: Any) -> Any:
        try:
            if self.needs_database:
                prepare_database()
            return super().execute(*args, **options)
        except (Refusal, DesignError, db.Error, OSError) as error:
            if isinstance(error, db.Error) and not (isinstance(error, db.OperationalError) or faults.fault_of(error)):
                raise
            if not getattr(self, "_called_from_command_line", False):
                raise CommandError(_explain(error)) from error
            if options.get("traceback"):
                raise
            sys.exit(_explain(error))


class StudyappCommand(RefusingCommand):
    requires_system_checks: list[str] = []
    suppressed_base_arguments = {
        *("--version", "--verbosity", "--settings", "--pythonpath", "--traceback", "--no-color", "--force-color")
    }

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        return super().create_parser(prog_name, subcommand, allow_abbrev=False, **kwargs)

    def say(self, *lines: str) -> None:
        """Write progress to standard error, so that the result stays the last line of standard output."""
        for line in lines:
            self.stderr.write(line, style_func=str)

    def warn(self, warnings: Iterable[object]) -> None:
        self.say(*(f"Warning: {warning}" for warning in warnings))

    def progress_bar(self, total: int, unit: str) -> "tqdm[Any]":
        return tqdm(total=total, unit=f" {unit}", disable=None, leave=False)


class SlugCommand(StudyappCommand):
    """A command whose first argument is a study's slug."""

    def create_parser(self, prog_name: str, subcommand: str, **kwargs: Any) -> CommandParser:
        slug = ArgumentParser(add_help=False)
        slug.add_argument("slug", metavar="SLUG", help="the study's name, as load printed it")
        return super().create_parser(prog_name, subcommand, parents=[slug], **kwargs)


def _explain(error: Exception) -> str:
    if isinstance(error, DesignError) and len(error.problems) > 1:
        return "\n".join([f"{counted(len(error.problems), 'problem')}:", *(f"- {p}" for p in error.problems)])
    if isinstance(error, db.Error):
        return faults.explain(error)
    if isinstance(error, OSError):
        return f"{error.filename or 'A file'} cannot be used: {error.strerror or error}. Check the path and the disk."
    return str(error)


def find_study(slug: str) -> Study:
    if study := Study.objects.filter(slug=slug.strip().rstrip("/").lower()).first():
        return study
    slugs = list(Study.objects.order_by("slug").values_list("slug", flat=True))
    remedy = suggest(slug, slugs) if slugs else "Load one with: studyapp load DIR"
    raise Refusal(f'There is no study "{slug}". {remedy}')


def count(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= 1_000_000_000:
        raise ArgumentTypeError(f'"{text}" is not a whole number from 1 to 1000000000')
    return int(text)


def add_table_options(parser: ArgumentParser) -> None:
    parser.add_argument("--encoding", metavar="NAME", help="the table's encoding, such as windows-1250 or mac-roman")
    parser.add_argument("--header", nargs="+", metavar="COLUMN", help="the columns' names, if the table has no header")


def saved_as(options: dict[str, Any]) -> Saved:
    """Read --encoding and --header. The columns' names may also come as one argument, with commas."""
    names = options["header"] or []
    names = names[0].split(",") if len(names) == 1 else names
    return Saved(options["encoding"] or "", tuple(name.strip() for name in names))
