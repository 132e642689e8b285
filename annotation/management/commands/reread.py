from typing import Any

from annotation.management.base import SlugCommand, find_study
from annotation.modelruns.rereading import reread
from studytext.wording import counted, listed


class Command(SlugCommand):
    help = "After an upgrade, read models' stored replies again and check feedback for leaks again. It makes no call"

    def handle(self, *, slug: str, **_: Any) -> None:
        changed = [counted(number, kind) for kind, number in reread(find_study(slug)).items() if number]
        self.stdout.write(f"Changed {listed(changed)}." if changed else "Nothing changed.")
