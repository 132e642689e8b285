import pytest

from annotation.models import Message, ModelCall
from annotation.recruiting.launching import launch
from tests.chats.studies import HEAD, chat
from tests.chats.test_talking import say
from tests.participation.views.visitor import start
from tests.support.studies import load_folder, write_study

pytestmark = [pytest.mark.model, pytest.mark.django_db]


def test_a_real_server_streams_a_reply_and_counts_its_tokens(llama, worker, tmp_path):
    body = chat(f'models = ["{llama.model}"]\nmax_tokens = 12\ntemperature = 0')
    link = launch(load_folder(write_study(tmp_path / "study", head=HEAD, body=body)), "link")

    page = say(start(link), "What is the capital of France?", worker)

    call = ModelCall.objects.get()
    assert "Paris" in page.text and call.request["stream"] and not call.note
    assert 0 < Message.objects.get(side="A").output_tokens == call.output_tokens <= 12
