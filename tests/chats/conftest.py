import time

import pytest

from annotation.modelruns.chat.worker import ChatWorker
from annotation.models import Message
from annotation.recruiting.launching import launch
from tests.chats.studies import HEAD, chat
from tests.marketplace.fixtures import marketplace, marketplace_server  # noqa: F401
from tests.support.routes import platforms, route  # noqa: F401
from tests.support.studies import load_folder, write_study


class Worker(ChatWorker):
    """Works in the test's own thread."""

    def until(self, condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline, "the worker never got there"
            self.turn()

    def finish(self):
        self.until(lambda: not (self.open or Message.objects.filter(outcome="waiting").exists()))


@pytest.fixture
def worker(monkeypatch):
    monkeypatch.setattr("annotation.modelruns.chat.calls.WAITS", (0, 0, 0))
    return Worker()


@pytest.fixture
def open_chat(db, tmp_path, fake_openai):
    """Launch a study with a chat. The fake then has no requests, and numbers its replies."""

    def open_chat(body=None, head=HEAD, **options):
        fake_openai.reply = lambda body: "Yes"
        link = launch(load_folder(write_study(tmp_path / "study", head=head, body=body or chat(), **options)), "link")
        fake_openai.requests.clear()
        fake_openai.reply = lambda body: f"**Reply** {len(body['messages'])} of {body['model'][::-1]}"
        return link

    return open_chat
