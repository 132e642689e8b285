from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from annotation.core.errors import Refusal
from annotation.management.base import SlugCommand, find_study
from annotation.studies import preregistration


class Command(SlugCommand):
    help = "Freeze a study's analysis plan, and write it as a document with the design's hash"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--out", metavar="FILE", type=Path, help="a Markdown file; without it, standard output")

    def handle(self, *, slug: str, out: Path | None, **_: Any) -> None:
        study = find_study(slug)
        if out and out.exists() and not (out.is_file() and out.read_bytes().startswith(b"# Analysis plan: ")):
            raise Refusal(f"{out} exists, and is not an analysis plan. Give the name of a new file, such as plan.md.")
        document = preregistration.document(study, preregistration.preregister(study))
        if study.recruitments.exists():
            self.say("The study is launched, so this is the plan that was frozen before, with any deviations.")
        else:
            self.say("The plan is frozen. A later change to [analysis] is reported as a deviation.")
        if out:
            out.parent.mkdir(parents=True, exist_ok=True)
            out.write_text(document, encoding="utf-8")
        self.stdout.write(str(out or document))
