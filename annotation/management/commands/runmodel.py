from typing import Any

from annotation.management.base import find_study
from annotation.management.run_command import RunCommand
from annotation.modelruns import model_walk, runs
from annotation.models import Response


class Command(RunCommand):
    help = "Have a model take a study"

    def handle(self, *, slug: str, model: str, **options: Any) -> None:
        version, model = find_study(slug).version, runs.model_name(model)
        estimate = model_walk.estimate(version, model)
        self.warn(model_walk.warnings(version))
        if not self.announce(version, model, estimate, options):
            return
        run = model_walk.prepare(version, model)
        if self.carry_out(run, options, "conversations" if run.settings["history"] else "screens"):
            for follow_up in model_walk.FOLLOW_UPS:
                follow_up(version.study, self.say, self.attend)
            found = model_walk.outcomes(run)
            shown = (name for name in Response.Outcome.values if found[name] or name in ("answered", "failed"))
            self.stdout.write(f"Run {run.pk}, {run.model}: {', '.join(f'{found[name]:,} {name}' for name in shown)}")
