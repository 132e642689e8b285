from typing import Any

from analysis.wording import counted
from annotation.management.base import StudyappCommand
from annotation.services.errors import Refusal
from studyapp.doctor import examine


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
