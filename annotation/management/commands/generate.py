from typing import Any

from django.core.management.base import CommandParser

from annotation.core.errors import Refusal
from annotation.management.base import count, find_study
from annotation.management.run_command import RunCommand
from annotation.modelruns import runs
from annotation.models import Version
from annotation.rationales.loop import generating, originals
from studytext.wording import counted


class Command(RunCommand):
    help = "Have a model write a study's rationales and answer from them, then make the plan"

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--limit", type=count, metavar="N", help="only the first N examples")

    def handle(self, *, slug: str, model: str, limit: int | None, **options: Any) -> None:
        version, model = find_study(slug).version, runs.model_name(model)
        estimate = generating.estimate(version, generating.material_of(version), model, limit)
        if not self.announce(version, model, estimate, options):
            return
        if estimate.calls or not generating.is_frozen(version):
            run = generating.prepare(version, model, limit)
            try:
                if not self.carry_out(run, options, "answers"):
                    return
            except Refusal:
                self._show_scores(run.version)
                raise
        self._show_scores(version := find_study(slug).version)
        rationales, slots = version.items.filter(source="").count(), version.slots.count()
        self.stdout.write(
            f"Planned {version.study.slug}: {counted(rationales, 'rationale')}, {counted(slots, 'place')}"
        )

    def _show_scores(self, version: Version) -> None:
        if not (scores := originals.scores_by_dataset(version)):
            return
        for dataset, own in scores.items():
            self._show_table(dataset, own)
        self.stdout.write("Examples:")
        for pool, size in originals.pool_sizes(version).items():
            self.stdout.write(f"{size:>7,} {pool}")
        if lacking := originals.incomplete(version):
            self.say(
                f"The scores leave out {counted(len(lacking), 'example')} for which a call failed or was not made."
            )

    def _show_table(self, dataset: str, scores: list[originals.Score]) -> None:
        if dataset:
            self.stdout.write(f"{dataset}:")
        width = max(len(score.format) for score in scores) + 2
        spans = any(score.f1 is not None for score in scores)
        rows = [["Format", "Answered", "No answer", *(["EM", "F1"] if spans else ["Accuracy"]), "Parsed"]]
        for score in scores:
            shares = map(originals.percent, [score.accuracy, score.f1][: 1 + spans])
            parsed = f"{score.parsed:,}/{score.rationales:,}" if score.rationales else "-"
            rows.append([score.format, f"{score.answered:,}", f"{score.unanswered:,}", *shares, parsed])
        for name, *cells in rows:
            self.stdout.write(name.ljust(width) + "".join(cell.rjust(12) for cell in cells))
        self.stdout.write("")
