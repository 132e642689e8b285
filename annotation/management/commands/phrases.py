from pathlib import Path
from typing import Any

import tomlkit
from django.core.management.base import CommandParser

from annotation.engine.checks.rules import phrases_of
from annotation.engine.compiler import compile_folder
from annotation.engine.spec.phrases import PHRASES
from annotation.management.base import StudyappCommand


class Command(StudyappCommand):
    help = "Print the fixed phrases of participant pages, as a [phrases] table to translate"
    needs_database = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("folder", metavar="DIR", type=Path, nargs="?", help="with this study's own in place")

    def handle(self, *, folder: Path | None, **_: Any) -> None:
        design = compile_folder(folder).design if folder else None
        phrases = {name: design.words[name] for name in phrases_of(design)} if design else PHRASES
        self.stdout.write(tomlkit.dumps({"phrases": phrases}))
