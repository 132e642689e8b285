from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.management.base import CommandParser

from annotation.management.base import StudyappCommand, count
from studyapp.environment import is_loopback
from studyapp.server import serve


class Command(StudyappCommand):
    help = "Serve participants and the admin"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", metavar="H", help="address to listen on (%(default)s)")
        parser.add_argument("--port", type=count, default=8000, metavar="N", help="port to listen on (%(default)s)")
        parser.add_argument(
            "--processes", type=count, default=1, metavar="N", help="web processes; more than 1 suits PostgreSQL"
        )

    def handle(self, *, host: str, port: int, processes: int, **_: Any) -> None:
        if not settings.PUBLIC_URL and not is_loopback(host):
            self.say("STUDYAPP_PUBLIC_URL is not set, so links and the admin work on this computer only.")
        if not User.objects.filter(is_staff=True).exists():
            self.say("Nobody can log in yet. Make an account with: studyapp createsuperuser")
        serve(host, port, self._announce, processes)

    def _announce(self, address: str) -> None:
        self.say(f"Data is kept in {settings.DATA_DIR}. Stop with Ctrl-C.")
        self.stdout.write(f"{address}/admin/")
        self.stdout.flush()
