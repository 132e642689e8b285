from typing import Any

from django.core.management.base import CommandParser

from annotation.management.base import SlugCommand, find_study
from annotation.results import exclusions


class Command(SlugCommand):
    help = "Leave a participant out of the analysis, with a reason. Their answers and pay stay"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("pseudonym", metavar="PARTICIPANT", help="the pseudonym, as in participants.csv")
        decision = parser.add_mutually_exclusive_group(required=True)
        decision.add_argument("--reason", metavar="TEXT", help="it is exported, and shown in the report")
        decision.add_argument("--undo", action="store_true", help="take the decision back; the rules still apply")

    def handle(self, *, slug: str, pseudonym: str, reason: str | None, undo: bool, **_: Any) -> None:
        person = exclusions.find_participant(find_study(slug), pseudonym)
        if undo:
            exclusions.include(person)
        else:
            exclusions.exclude(person, reason or "")
        reasons = exclusions.exclusion_reasons(person.study).get(person.pk)
        self.stdout.write(f"{person} is excluded ({reasons})" if reasons else f"{person} is in the analysis")
