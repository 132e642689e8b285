from typing import Any

from annotation.management.base import find_study
from annotation.management.run_command import RunCommand
from annotation.modelruns import runs
from annotation.models import Assignment
from annotation.rationales.loop import judging


class Command(RunCommand):
    help = "Have a model judge a repair study's revisions. Its labels are kept apart from people's"

    def handle(self, *, slug: str, model: str, **options: Any) -> None:
        study, model = find_study(slug), runs.model_name(model)
        if not self.announce(study.version, model, judging.estimate(study.version, model), options):
            return
        if self.carry_out(run := judging.prepare(study.version, model), options, "revisions"):
            if unread := run.outcomes.get("undecided"):
                self.say(f"Replies with no verdict that could be read: {unread:,}. Try another model.")
            labelled, total = judging.judged_by(study, model, Assignment.Kind.MODEL), judging.judgeable(study).count()
            made = labelled.filter(value=True).count()
            self.stdout.write(
                f"Model-labelled by {model}: {labelled.count():,} of {total:,}, {made:,} with the edit made"
            )
