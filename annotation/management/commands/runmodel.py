from typing import Any

from annotation.management.attending import RunCommand
from annotation.management.base import find_study
from annotation.modelruns import model_walk, runs
from annotation.models import Response, Study
from annotation.rationales.loop import generating, revising


class Command(RunCommand):
    help = "Have a model take a study"

    def handle(self, *, slug: str, model: str, **options: Any) -> None:
        version, model = find_study(slug).version, runs.model_name(model)
        estimate = model_walk.estimate(version, model)
        for warning in generating.freezing(version):
            self.say(f"Warning: {warning}")
        if not self.announce(version, model, estimate, options):
            return
        run = model_walk.prepare(version, model)
        if self.carry_out(run, options, "conversations" if run.settings["history"] else "screens"):
            self._revise(version.study)
            found = model_walk.outcomes(run)
            shown = (name for name in Response.Outcome.values if found[name] or name in ("answered", "failed"))
            self.stdout.write(f"Run {run.pk}, {run.model}: {', '.join(f'{found[name]:,} {name}' for name in shown)}")

    def _revise(self, study: Study) -> None:
        """A model's critiques are followed by revisions, as a person's are."""
        if not (waiting := revising.waiting(study).count()):
            return
        model = revising.reviser_of(study.version)
        self.say(f"Critiques to revise with {model}: {waiting:,}." if model else revising.NO_REVISER)
        if model:
            self.attend(revising.start(study, attended=True), "revisions")
        if advice := revising.advice_on_cut_offs(study):
            self.say(advice)
