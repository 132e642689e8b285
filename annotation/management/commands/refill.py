from typing import Any

from django.core.management.base import CommandParser

from annotation.management.base import SlugCommand, find_study
from annotation.results import refills
from studytext.wording import counted

SHOWN = 20


class Command(SlugCommand):
    help = "Show the cells that exclusions left short, and with --yes open a place for each missing person"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--yes", action="store_true", help="open the places")

    def handle(self, *, slug: str, yes: bool, **_: Any) -> None:
        study = find_study(slug)
        short = refills.short_cells(study)
        for cell in short[:SHOWN]:
            self.say(f"{cell.cell}: {cell.usable} usable, {cell.to_come} to come, {cell.missing} short")
        if len(short) > SHOWN:
            self.say(f"and {counted(len(short) - SHOWN, 'more cell')}")
        needed = sum(cell.missing for cell in short)
        if not needed:
            self.stdout.write("No cell needs a refill.")
        elif yes:
            opened = refills.refill(study, needed)
            self.say(f"To offer them on a platform, or on a link with a limit, run studyapp launch {study.slug} again.")
            self.stdout.write(f"Opened {counted(opened, 'place')}.")
        else:
            self.stdout.write(f"A refill would open {counted(needed, 'place')}. Add --yes to do that.")
