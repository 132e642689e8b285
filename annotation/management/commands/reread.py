from typing import Any

from django.core.management.base import CommandParser

from annotation.management.base import StudyappCommand, find_study
from annotation.modelruns.rereading import reread
from studytext.wording import counted, listed


class Command(StudyappCommand):
    help = "After an upgrade, read models' stored replies again and check feedback for leaks again. It makes no call"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug", metavar="SLUG", help="the study's name, as load printed it")

    def handle(self, *, slug: str, **_: Any) -> None:
        changed = [counted(number, kind) for kind, number in reread(find_study(slug)).items() if number]
        self.stdout.write(f"Changed {listed(changed)}." if changed else "Nothing changed.")
