from typing import Any

from django.core.management.base import CommandParser

from annotation.management.base import find_study
from annotation.management.run_command import JobCommand
from annotation.modelruns import run_costs
from annotation.rationales.loop import controls, judging, revising
from annotation.rationales.loop.generations import reviser_of


class Command(JobCommand):
    help = (
        "Make the revisions that are waiting, failed or were cut off. A running server makes them as feedback arrives"
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--dry-run", action="store_true", help="show the calls and tokens, and make none")

    def handle(self, *, slug: str, dry_run: bool, **_: Any) -> None:
        study = find_study(slug)
        if dry_run:
            model, estimate = reviser_of(study.version), revising.estimate(study)
            if estimate.calls:
                self.say(run_costs.usual_in_words(study.version, model, estimate))
            self.stdout.write(run_costs.bound_in_words(study.version, model, estimate))
            return
        for unit, job in revising.start(study, attended=True).items():
            self.attend(job, unit)
        if advice := revising.advice_on_cut_offs(study):
            self.say(advice)
        waiting = revising.waiting(study).count() + controls.waiting(study.pk).count()
        self.stdout.write(f"Revised: {judging.judgeable(study).count():,}. Waiting: {waiting:,}")
