from typing import Any

from django.contrib.auth.management.commands import createsuperuser

from annotation.core.database import prepare_database
from annotation.management.base import refusing_plainly


class Command(createsuperuser.Command):
    help = "Make an account for the admin"

    def execute(self, *args: Any, **options: Any) -> Any:
        with refusing_plainly(self, options):
            prepare_database()
            return super().execute(*args, **options)
