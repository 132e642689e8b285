from typing import Any

from annotation.engine.spec.studyfile import SCHEMA
from annotation.management.base import StudyappCommand


class Command(StudyappCommand):
    help = "Print the JSON Schema of study.toml, with which an editor completes and checks it"
    needs_database = False

    def handle(self, **_: Any) -> None:
        self.stdout.write(SCHEMA.read_text(encoding="utf-8"))
