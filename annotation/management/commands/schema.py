from typing import Any

from annotation.engine.spec.json_schema import schema_text
from annotation.management.base import StudyappCommand


class Command(StudyappCommand):
    help = "Print the JSON Schema of study.toml, with which an editor completes and checks it"
    needs_database = False

    def handle(self, **_: Any) -> None:
        self.stdout.write(schema_text())
