from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from annotation.core.database import prepare_database
from annotation.core.errors import Refusal
from annotation.engine.compiler import compile_folder
from annotation.management.base import StudyappCommand, find_study
from annotation.models import Study
from annotation.privacy.ethics import Review
from annotation.privacy.ethics_packet import packet


class Command(StudyappCommand):
    help = "Write the packet for a review board: consent, screens, pay, and what is stored and sent"
    needs_database = False  # A folder is described without one.

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("source", metavar="SLUG_OR_DIR", help="a loaded study, or a study folder")
        parser.add_argument("--out", required=True, metavar="DIR", type=Path, help="the folder to write to")

    def handle(self, *, source: str, out: Path, **_: Any) -> None:
        if (out / "study.toml").exists():
            raise Refusal(f"{out} is a study's folder, and the packet has a consent.md of its own. Choose another.")
        files = packet(self._review(source))
        out.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (out / name).write_text(text, encoding="utf-8")
        self.stdout.write(str(out / "ethics.html"))

    def _review(self, source: str) -> Review:
        """Review a study or a folder. A bare name is tried as a slug first, since that is what participants get."""
        path = Path(source)
        if source == path.name:
            prepare_database()
            if not path.is_dir() or Study.objects.filter(slug=source.lower()).exists():
                if path.is_dir():
                    self.say(f"{source} is a study and also a folder. For the folder, write ./{source}")
                return Review.of(find_study(source))
        return Review(compile_folder(path))
