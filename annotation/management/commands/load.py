from pathlib import Path
from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import CommandParser

from annotation.core.errors import Refusal
from annotation.engine import summary
from annotation.engine.compiler import compile_folder
from annotation.management.base import StudyappCommand
from annotation.models import Version
from annotation.money import bonus_corrections
from annotation.studies.loading import Loaded, load
from studytext.wording import counted


class Command(StudyappCommand):
    help = "Freeze a study folder as a study, or as its next version"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("folder", metavar="DIR", type=Path, help="the study folder")
        parser.add_argument("--owner", metavar="USERNAME", help="load as this researcher, who then owns a new study")
        parser.add_argument(
            "--keep-completions",
            action="store_true",
            help="the edit only mends typos: count finished work, and keep mended texts and options together",
        )

    def handle(self, *, folder: Path, owner: str | None, keep_completions: bool, **_: Any) -> None:
        user = User.objects.filter(username=owner).first() if owner else None
        if owner and not user:
            raise Refusal(f'There is no account "{owner}". Add it in the admin, or with: studyapp createsuperuser')
        compiled = compile_folder(folder)
        loaded = load(compiled, user, keep_completions=keep_completions)
        compiled = loaded.compiled or compiled
        self.say(*summary.overview(compiled))
        self.warn(compiled.warnings)
        self.say(_outcome(loaded), *loaded.changes)
        if offer := bonus_corrections.in_words(bonus_corrections.offered(loaded.study)):
            self.say(f"{offer} To owe it to them, run: studyapp pay {loaded.study.slug} --correct-bonuses")
        self.stdout.write(loaded.study.slug)


def _outcome(loaded: Loaded) -> str:
    number = loaded.study.version.number
    if loaded.study.version.state == Version.State.LOADED:
        return (
            f"Loaded version {number}. It has no plan until: studyapp generate {loaded.study.slug} --model BACKEND:NAME"
        )
    return {
        "new": f"Loaded. Launch it in the admin, or with: studyapp launch {loaded.study.slug} --on link",
        "replaced": f"Replaced version {number}, which had not been launched.",
        "none": f"Nothing has changed since version {number}.",
        "models": f"Only the settings for models changed, so it is still version {number}.",
        "analysis": f"Only the analysis settings changed, so it is still version {number}. The change is logged.",
        "version": (
            f"Loaded version {number}. It keeps {counted(loaded.kept, 'place')} already taken, and reopens "
            f"{counted(loaded.reopened, 'place')}. People under way finish the version that they began."
        ),
    }[loaded.change]
