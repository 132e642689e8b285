"""What a model is sent of a study's images and clips."""

import json
from base64 import b64decode
from io import BytesIO

import pytest
import soundfile
from django.core.management import CommandError
from PIL import Image

from annotation.llm.openai_backend import OpenAIBackend
from annotation.modelruns import model_walk
from annotation.models import ModelCall
from tests.support import rich
from tests.support.fake_openai import error
from tests.support.model_runs import answers, runmodel

FILES = {"a.png": rich.image("red"), "b.png": rich.image("blue"), "c.wav": rich.clip()}
ROWS = [{"prompt": "A disc", "s0": "a.png", "s1": "b.png", "clip": "c.wav"}]
IMAGES = 'display = { s0 = "image", s1 = "image" }'


@pytest.fixture
def study(launch_rich):
    return launch_rich(ROWS, rich.comparing("pick", 2), IMAGES, FILES, head="assign = { people = 2 }").study


def corner(part):
    return Image.open(BytesIO(b64decode(part["image_url"]["url"].removeprefix("data:image/png;base64,")))).getpixel(
        (0, 0)
    )


def test_each_image_follows_its_caption_and_is_recorded_by_its_hash(study, fake_openai):
    def the_red_one(body):
        prompt, a, first, b, _, _ = body["messages"][0]["content"]
        assert (prompt["text"], a["text"], b["text"]) == ("A disc", "Text A:\n", "Text B:\n")
        return "Text A" if corner(first) == (255, 0, 0) else "Text B"

    fake_openai.reply = the_red_one
    runmodel(study)

    assert answers("answer", "side") == [("s0", "A"), ("s0", "B")]
    recorded = json.dumps(list(ModelCall.objects.values_list("request")))
    assert "base64" not in recorded and "digest" in recorded and "a.png" not in json.dumps(fake_openai.requests)


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (400, "Invalid content type. image_url is only supported by certain models."),
        (500, "image input is not supported - hint: if this is unexpected, you may need to provide the mmproj"),
        (404, "No endpoints found that support image input"),
        (400, "Qwen/Qwen2.5-7B is not a multimodal model"),
    ],
)
def test_a_server_that_takes_no_images_stops_the_run_with_the_reason(study, fake_openai, status, message):
    fake_openai.reply = lambda body: error(status, message)

    with pytest.raises(CommandError, match="this model does not take them"):
        runmodel(study)
    assert len(fake_openai.requests) <= 2


def test_a_backend_that_takes_no_images_is_refused_before_any_call(study, fake_openai, monkeypatch):
    monkeypatch.setattr(OpenAIBackend, "takes_media", False)

    with pytest.raises(CommandError, match='The block "main" shows images, which openai:fake cannot be sent'):
        runmodel(study)
    assert not fake_openai.requests


@pytest.mark.parametrize(("shown", "where"), [("clip", 'The block "main"'), ("prompt", "instructions.md")])
def test_no_model_takes_a_study_that_it_cannot_hear(launch_rich, fake_openai, shown, where):
    files = FILES | ({"instructions.md": "![Listen](c.wav)"} if shown == "prompt" else {})
    study = launch_rich(ROWS, rich.CHOICE + rich.block(shown), 'display = { clip = "audio" }', files).study

    with pytest.raises(CommandError, match=f"{where} plays sound"):
        runmodel(study)


@pytest.fixture
def heard(launch_rich):
    body, display = rich.CHOICE + rich.block("clip"), 'display = { clip = "audio" }'
    return launch_rich(ROWS, body, display, FILES, head="models = { audio = true }").study


def test_a_clip_is_sent_whole_and_is_recorded_by_its_hash(heard, fake_openai):
    assert model_walk.estimate(heard.version).input_tokens > 750

    assert runmodel(heard)[0].endswith("1 answered, 0 failed")

    sound = fake_openai.requests[0]["messages"][0]["content"][0]["input_audio"]
    sent, own = (soundfile.read(BytesIO(wav))[0].tolist() for wav in (b64decode(sound["data"]), FILES["c.wav"]))
    assert (sound["format"], sent) == ("wav", own)
    recorded = json.dumps(list(ModelCall.objects.values_list("request")))
    assert sound["data"][:40] not in recorded and "digest" in recorded


@pytest.mark.parametrize(
    ("status", "message"),
    [(500, "audio input is not supported"), (400, "Content blocks are expected to be either text or image_url type.")],
)
def test_a_server_that_takes_no_sound_stops_the_run_with_the_reason(heard, fake_openai, status, message):
    fake_openai.reply = lambda body: error(status, message)

    with pytest.raises(CommandError, match="has clips, and this model does not take them"):
        runmodel(heard)
