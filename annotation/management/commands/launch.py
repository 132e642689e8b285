from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from annotation.design.wording import counted
from annotation.management.base import StudyappCommand, count, find_study
from annotation.services.frozen import script_of
from annotation.services.recruiting import entry_url, launch_link


class Command(StudyappCommand):
    help = "Open a study to participants, and print its entry URL"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug", metavar="SLUG")
        parser.add_argument("--on", required=True, choices=["link"], type=str.lower, help="where to recruit")
        parser.add_argument("--places", type=count, metavar="N", help="stop after N people (default: every slot)")
        parser.add_argument("--live", action="store_true", help="accepted for a link, which is always live")
        parser.add_argument("--yes", action="store_true", help="do not ask for confirmation")

    def handle(self, *, slug: str, places: int | None, **_: Any) -> None:
        study = find_study(slug)
        recruitment = launch_link(study, places)
        slots, pay = study.version.slots.count(), script_of(study.version.pk).design.pay
        self.say(f"{study.slug} is open for {counted(min(places or slots, slots), 'place')}.")
        if pay.base or pay.per_correct:
            self.say("What each person earns is recorded in payments.csv. A link pays nobody by itself.")
        if not settings.PUBLIC_URL:
            self.say("This link works on this computer only. Set STUDYAPP_PUBLIC_URL to invite other people.")
        self.stdout.write(entry_url(recruitment))
