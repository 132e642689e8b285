"""Images and clips, from a loaded study to a participant, a researcher, an export and a backup."""

import re
import shutil
from html import unescape
from io import BytesIO

import pytest
from django.test import Client

from annotation.core import backups
from annotation.core.errors import Refusal
from annotation.engine.compiler import compile_folder
from annotation.models import Assignment, Study, Trial
from annotation.privacy.withdrawal import withdraw
from annotation.results.export import export_study
from annotation.studies.loading import load
from studyapp import environment
from tests.admin.browsing import draft_url, upload_folder
from tests.admin.pages import url
from tests.participation.views.visitor import enter, start, visit
from tests.production.databases import saved
from tests.support import exports, rich
from tests.support.fake_s3 import FakeS3

ROWS = [{"id": "one", "photo": "gpt-photo.png", "about": 'A "disc"', "clip": "gpt-clip.wav"}]
ITEMS = 'id = "id"\ndisplay = { photo = "image", clip = "audio" }\nalt = { photo = "about" }'
FILES = {"gpt-photo.png": rich.image(), "gpt-clip.wav": rich.clip(2), "logo.png": rich.image("navy", (20, 20))}
FILES["consent.md"] = "![Our logo](logo.png) Please take part."


@pytest.fixture(autouse=True)
def storage(settings, tmp_path, monkeypatch):
    """Each test has an empty storage. It returns a function that names another."""

    def use(place):
        monkeypatch.setenv("STUDYAPP_MEDIA_STORAGE", str(place))
        settings.STORAGES = settings.STORAGES | {"default": environment.media_storage(tmp_path)}

    use(tmp_path / "media")
    return use


@pytest.fixture
def live(launch_rich):
    def live(settings="", **files):
        body = rich.CHOICE + rich.block("photo", "clip", settings=settings)
        return launch_rich(ROWS, body, ITEMS, FILES | files, head="assign = { people = 3 }")

    return live


def sources(page):
    return [unescape(found) for found in re.findall(r'<(?:img|audio) src="([^"]*)"', getattr(page, "html", page))]


def test_a_page_shows_each_file_without_its_name(live, client):
    page = start(live())
    photo, clip = map(client.get, sources(page))

    assert "gpt" not in page.html + str(photo.headers) + str(clip.headers) and 'alt="A &quot;disc&quot;"' in page.html
    assert (photo["Content-Type"], clip["Content-Type"], clip.content) == (
        "image/png",
        "audio/wav",
        FILES["gpt-clip.wav"],
    )
    assert "how often you play" in enter(Study.objects.get().recruitments.get(), "bo").text


@pytest.mark.parametrize(
    ("wanted", "status", "part"),
    [
        ("0-3", 206, slice(4)),
        ("32000-", 206, slice(32000, None)),
        ("-5", 206, slice(-5, None)),
        ("40-99999", 206, slice(40, None)),
        ("x", 200, slice(None)),
        ("32044-", 416, slice(0)),
    ],
)
def test_a_range_of_a_clip_is_served(live, client, wanted, status, part):
    whole = FILES["gpt-clip.wav"]

    reply = client.get(sources(start(live()))[1], headers={"Range": f"bytes={wanted}"})

    assert (reply.status_code, reply.content) == (status, whole[part])
    first, end, _ = part.indices(len(whole))
    assert reply.get("Content-Range") == {206: f"bytes {first}-{end - 1}/32044", 416: "bytes */32044"}.get(status)


def test_a_file_reaches_only_people_in_its_study(live, launch, client, tmp_path):
    recruitment = live()
    entry, [logo] = f"/s/{recruitment.token}/", sources(enter(recruitment))
    photo = sources(start(recruitment))[0]
    query = photo.partition("?")[2]
    (tmp_path / "study").rename(tmp_path / "rich")
    outsider = start(launch(head='slug = "other"\n' + rich.HEAD + 'items = { file = "items.csv" }\n'), "bo")

    def status(address):
        return client.get(address).status_code

    assert status(logo) == status(photo) == status(f"{entry}?participant=ann&{query}") == 200
    assert {
        status(f"{entry}?{query}"),
        status(f"{entry}?participant=bo&{query}"),
        status(f"{outsider.action}?{query}"),
    } == {404}
    assert status(f"/p/guessed/?{query}") == status(photo.replace("_media=", "_media=../")) == 404
    assert Assignment.objects.get(study=recruitment.study).reloads == 0
    withdraw(Assignment.objects.get(study=recruitment.study))
    assert status(photo) == 404


def test_someone_who_returns_by_their_id_gets_the_files_and_not_the_private_link(live, client):
    start(recruitment := live())

    page = enter(recruitment)

    assert [client.get(source).status_code for source in sources(page)] == [200, 200]
    assert Assignment.objects.get().token not in page.html


def test_an_answer_before_the_clip_can_have_ended_is_held_back_and_kept(live, clock):
    early = start(live("play_to_end = true")).send(q="No")

    assert "listen to the end" in early.text and early.checked == {"q": ["No"]} and not Trial.objects.exists()
    clock.advance(seconds=2)
    assert early.send(q="No", _plays="2", _clips_heard="1").kind == "done"
    assert Trial.objects.values_list("plays", "played_to_end").get() == ({"clip": 2}, True)


def test_the_admin_shows_the_files_of_a_study_and_of_a_draft(live, admin_client, tmp_path):
    start(live()).send(q="Yes", _plays="3")
    transcript = admin_client.get(url("assignment", Assignment.objects.get())).text
    upload_folder(admin_client, tmp_path / "study")
    preview = admin_client.get(draft_url("preview-page"), {"step": 0}).text

    addresses = [*sources(transcript)[-2:], *sources(preview)]
    assert [admin_client.get(one)["Content-Type"] for one in addresses] == ["image/png", "audio/wav"] * 2
    assert "clip: 3 plays" in transcript and Client().get(addresses[0]).status_code == 302


def test_an_export_holds_the_files_and_loads_as_the_same_study(live, tmp_path):
    start(recruitment := live()).send(q="Yes", _plays="1", _clips_heard="0")

    export_study(recruitment.study, out := tmp_path / "out")

    assert compile_folder(out / "study").design_hash == recruitment.study.version.design_hash
    assert [(row["plays"], row["played_to_end"]) for row in exports.read(out)] == [('{"clip": 1}', "0")]


def test_another_recording_under_the_same_name_is_another_item_but_a_renamed_one_is_not(live, client, tmp_path):
    start(recruitment := live()).send(q="Yes")
    under_way, folder = start(recruitment, "bo"), tmp_path / "study"
    (folder / "gpt-clip.wav").rename(folder / "b.wav")
    (folder / "items.jsonl").write_text((folder / "items.jsonl").read_text().replace("gpt-clip", "b"))

    renamed = load(compile_folder(folder))
    (folder / "b.wav").write_bytes(rich.clip(1))
    replaced = load(compile_folder(folder))

    assert (renamed.kept, renamed.reopened, replaced.kept, replaced.reopened) == (2, 0, 0, 2)
    assert client.get(sources(visit(under_way.action))[1]).content == FILES["gpt-clip.wav"]


def test_a_lost_file_is_named_and_loading_again_mends_it(live, client, tmp_path):
    photo = sources(start(recruitment := live()))[0]
    shutil.rmtree(tmp_path / "media")

    assert client.get(photo).status_code == 503
    with pytest.raises(Refusal, match=r"The stored copy of gpt-clip\.wav is missing"):
        export_study(recruitment.study, tmp_path / "out")
    assert load(compile_folder(tmp_path / "study")).change == "none" and client.get(photo).status_code == 200


@pytest.mark.django_db(transaction=True)
def test_a_backup_restores_the_files_into_s3(live, storage, client, monkeypatch):
    photo = sources(start(live()))[0]
    before, backup = client.get(photo).content, saved()

    with FakeS3() as s3:
        for name, value in s3.environment.items():
            monkeypatch.setenv(name, value)
        storage("s3://lab/studies")
        backups.restore(BytesIO(backup), replace=True)

        assert client.get(photo).content == before
        assert sum(name.startswith("/lab/studies/original/") for name in s3.objects) == 3


def test_a_storage_that_fails_loads_nothing(live, storage, tmp_path):
    (tmp_path / "full").write_text("A file where the folder should be.")
    storage(tmp_path / "full")

    with pytest.raises(Refusal, match="could not be stored, so nothing was changed"):
        live()
    assert not Study.objects.exists()
