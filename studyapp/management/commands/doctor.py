from typing import Any

from annotation.core.errors import Refusal
from annotation.management.base import StudyappCommand
from studyapp.doctor import examine
from studytext.wording import counted


class Command(StudyappCommand):
    help = "Check the settings, the services and the public URL, and name each remedy"
    needs_database = False  # That is one of the checks.

    def handle(self, **_: Any) -> None:
        faults = []
        for finding in examine():
            self.stdout.write(f"{finding.level:<7}{finding.subject:<12}{finding.text}")
            faults += [f"- {finding.subject}: {finding.text}"] * (finding.level == "FAULT")
        if faults:
            raise Refusal("\n".join([f"{counted(len(faults), 'fault')}:", *faults]))
        self.stdout.write("No faults.")
