from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from annotation.authoring import demo
from annotation.management.base import StudyappCommand, count
from studyapp.marketplace.rehearsal import rehearsal
from studyapp.server import address_of, check_free, serve

HOST = "127.0.0.1"


class Command(StudyappCommand):
    help = "Make an account and serve, and meanwhile load the examples with simulated data"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=count, default=8000, metavar="N", help="port to listen on (%(default)s)")
        parser.add_argument("--empty", action="store_true", help="leave out the examples")

    def handle(self, *, port: int, empty: bool, **_: Any) -> None:
        check_free(HOST, port)
        with rehearsal(settings.DATA_DIR, settings.PUBLIC_URL or address_of(HOST, port)) as marketplace:
            user, password = demo.make_account()
            if not empty:
                demo.request_examples(user)
                self.say("The examples appear one by one in the first minutes, each with simulated participants.")

            def announce(address: str) -> None:
                self.say(f"The rehearsal marketplace, where no real money moves, is at {marketplace.worker_url}/")
                self.say(f"Data is kept in {settings.DATA_DIR}. Stop with Ctrl-C.\n\n")
                self.stdout.write(f"Address:  {address}/admin/\nUsername: {user.username}\nPassword: {password}")
                self.stdout.flush()

            serve(HOST, port, announce)
