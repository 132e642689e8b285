import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from annotation.core import backups
from annotation.management.base import StudyappCommand
from annotation.studies import staging
from studytext.wording import counted

AFTERWARDS = (
    "Whatever happened after the backup is missing: repeat any withdrawal, and look on the platform before a launch.\n"
    "So that nobody is paid twice, paying will first mark the backup's unpaid bonuses and payouts as unknown."
)


class Command(StudyappCommand):
    help = "Fill the database from a backup, all or nothing"
    needs_database = False  # Checking a file needs none.

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("file", metavar="FILE", help="what studyapp backup wrote, or - for standard input")
        add("--check", action="store_true", help="only check that the backup is whole")
        add("--replace", action="store_true", help="erase the studies and accounts that are there")
        add("--nothing-paid-since", action="store_true", help="for a planned move: put no payment in doubt")

    def handle(self, *, file: str, check: bool, replace: bool, nothing_paid_since: bool, **_: Any) -> None:
        with nullcontext(sys.stdin.buffer) if file == "-" else Path(file).open("rb") as source:
            if check:
                summary = backups.check(source)
            else:
                summary = backups.restore(source, replace, not nothing_paid_since, tidy=staging.clear_abandoned)
        if not (check or nothing_paid_since):
            self.say(AFTERWARDS)
        held = f"{counted(summary.rows, 'row')}, as of {summary.taken_at:%Y-%m-%d %H:%M:%S} UTC"
        self.stdout.write(f"The backup is whole: {held}." if check else f"Restored {held}.")
