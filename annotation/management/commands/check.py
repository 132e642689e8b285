import shlex
from typing import Any

from django.apps import apps
from django.core.management.base import CommandError
from django.core.management.commands import check


class Command(check.Command):
    """Django's own command, whose name also suggests that it checks a study."""

    def handle(self, *app_labels: Any, **options: Any) -> None:
        if folder := next((label for label in app_labels if label not in apps.app_configs), None):
            raise CommandError(f"To check a study's folder, run: studyapp validate {shlex.quote(folder)}")
        super().handle(*app_labels, **options)
