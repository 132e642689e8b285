from typing import Any

from annotation.management.base import find_study
from annotation.management.run_command import JobCommand
from annotation.rationales.loop import judging, revising


class Command(JobCommand):
    help = (
        "Make the revisions that are waiting, failed or were cut off. A running server makes them as feedback arrives"
    )

    def handle(self, *, slug: str, **_: Any) -> None:
        study = find_study(slug)
        if revising.waiting(study).exists():
            self.attend(revising.start(study, attended=True), "revisions")
        if advice := revising.advice_on_cut_offs(study):
            self.say(advice)
        self.stdout.write(
            f"Revised: {judging.judgeable(study).count():,}. Waiting: {revising.waiting(study).count():,}"
        )
