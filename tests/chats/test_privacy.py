import threading

import pytest
from django.core.management import call_command

from annotation.models import Assignment, Message, ModelCall, Run
from annotation.privacy import identities
from annotation.privacy.withdrawal import withdraw
from annotation.recruiting import recruitments
from annotation.results.export import export_study
from tests.admin.pages import body, url
from tests.chats.studies import BELIEF, HEAD, chat
from tests.chats.test_talking import ONE, say
from tests.participation.views.visitor import enter, start
from tests.support.exports import contents
from tests.support.studies import write_study

WORKER = "5f3c9a17be204d68a1c0e7d2"
TOLD = chat(ONE + 'system = "Ask lab@example.org. They believe: {answer.belief}"', before=BELIEF)


@pytest.fixture
def talked(open_chat, worker, fake_openai):
    """Someone gives their id and two addresses to a model that repeats all that it is sent."""
    link = open_chat(TOLD, HEAD.replace('"0.50"', '"0"'))
    fake_openai.reply = lambda body: " ".join(one["content"] for one in body["messages"])
    page = say(start(link, WORKER).send(belief="I am one@example.org"), f"{WORKER}, two@example.org <i>", worker)
    page.send(finish="1")
    return link


def test_a_provider_is_never_sent_the_persons_id(talked, fake_openai):
    assert WORKER not in str(fake_openai.requests) and "two@example.org" in str(fake_openai.requests)


def test_exports_and_pages_mask_transcripts_replies_and_calls(talked, tmp_path, admin_client):
    export_study(talked.study, tmp_path / "out")

    files = contents(tmp_path / "out")
    pages = [url("study", talked.study, "chats"), url("assignment", Assignment.objects.get())]
    for text in (
        files["messages.csv"].decode(),
        files["model_calls.jsonl"].decode(),
        *map(body, map(admin_client.get, pages)),
    ):
        assert "lab@example.org" in text
        assert not any(secret in text for secret in (WORKER, "one@example.org", "two@example.org"))
    assert all("&lt;i&gt;" in page and "&lt;section" not in page for page in map(body, map(admin_client.get, pages)))


def test_withdrawing_erases_the_transcript_and_its_calls_and_keeps_what_was_spent(talked):
    spent = Run.objects.get().input_tokens

    withdraw(Assignment.objects.get())

    assert not (Message.objects.exists() or ModelCall.objects.exists())
    assert Run.objects.get().input_tokens == spent > 0


def test_a_reply_that_comes_after_a_withdrawal_is_not_stored(open_chat, worker, fake_openai):
    page, release = start(open_chat()), threading.Event()
    fake_openai.reply = lambda body: release.wait(30) and "About your secret"
    page.send(message="My secret")
    worker.until(lambda: fake_openai.requests)

    withdraw(Assignment.objects.get())
    release.set()
    worker.finish()

    assert not (Message.objects.exists() or ModelCall.objects.exists())


def test_erasing_identities_masks_ids_in_transcripts_for_good(talked):
    recruitments.close(talked)

    identities.erase(talked.study)

    assert WORKER not in str([*Message.objects.values(), *ModelCall.objects.values()])


@pytest.mark.parametrize(
    ("address", "named"),
    [
        ("https://api.openai.com/v1", "OpenAI (api.openai.com)"),
        ("https://user:pw@models.example.com/v1", "models.example.com"),
        ("http://10.0.0.5:8080/v1", "the researchers, on their own server"),
    ],
)
def test_the_consent_page_and_the_ethics_packet_name_the_provider(launch, tmp_path, monkeypatch, address, named):
    monkeypatch.setenv("OPENAI_BASE_URL", address)  # Nothing here makes a call.

    consent = enter(launch(head=HEAD, body=TOLD))
    call_command("ethics", str(write_study(tmp_path / "own", head=HEAD, body=TOLD)), "--out", str(tmp_path / "out"))

    packet = (tmp_path / "out" / "ethics.html").read_text(encoding="utf-8")
    assert f"It is run by: {named}." in consent.text and "some of your earlier answers" in consent.text
    assert (
        f"It is run by: {named}." in packet and "They believe" in packet and "Nothing that participants" not in packet
    )
    assert not any(secret in consent.html for secret in ("They believe", "pw", "10.0.0.5", "openai:first"))


def test_a_scripted_model_is_marked_and_needs_no_key(launch, worker, monkeypatch):
    monkeypatch.setattr("annotation.llm.scripted.SECONDS_A_WORD", 0)
    consent = enter(launch(head=HEAD, body=chat('models = ["scripted:ash"]')))

    page = say(consent.send(), "Hello", worker)

    assert "are scripted" in consent.text and "It is run by" not in consent.text
    assert "are scripted" in page.text and "Scripted reply" in page.text
