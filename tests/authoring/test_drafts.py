import pytest
from django.conf import settings
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile

from annotation.authoring import archive, drafts
from annotation.engine.compiler import compile_folder
from annotation.engine.folder import write_files
from annotation.models import Draft, Study
from annotation.studies.loading import files_of
from tests.admin.browsing import Fields, draft_url, send, upload_folder
from tests.admin.pages import body, listed, make_study, url, words
from tests.support.studies import load_folder, write_study

TOML = "text:study.toml"


def saved():
    return files_of(Draft.objects.get())


def typed(page, name=TOML):
    return Fields(page).values[name][0]


@pytest.fixture
def editor(console, tmp_path):
    return upload_folder(console, write_study(tmp_path / "pilot"))


def test_errors_are_shown_beside_their_file_and_the_text_is_saved(console, editor):
    wrong = typed(editor).replace("minutes = 3", "minuts = 3") + "instructions = 'warm-up.md'"

    page = send(console, editor, {TOML: wrong, "text:consent.md": "\r\nWe </textarea> ask."}, then="load")

    shown = {text["name"]: [str(message.problem) for message in text["messages"]] for text in page.context["texts"]}
    assert shown["study.toml"] == ['study.toml, minuts: there is no setting "minuts" here. Did you mean "minutes"?']
    assert shown["warm-up.md"][0].startswith("warm-up.md: there is no such file in the folder.")
    assert (typed(page), saved()["consent.md"]) == (wrong, b"\nWe </textarea> ask.")
    assert not Study.objects.exists()


def test_saving_untouched_texts_changes_no_byte(console, tmp_path):
    folder = write_study(tmp_path / "pilot")
    (folder / "debrief.md").write_bytes("\r\nMerci, à bientôt.\r\n".encode("utf-16"))
    editor = upload_folder(console, folder)
    before = saved()

    send(console, editor)

    assert saved() == before == {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_save_from_an_older_window_overwrites_nothing_until_it_is_repeated(console, editor):
    send(console, editor, {"text:consent.md": "First."})

    refused = send(console, editor, {"text:consent.md": "Second."})

    assert "saved in another window" in words(refused)
    assert saved()["consent.md"] == b"First."
    send(console, refused)
    assert saved()["consent.md"] == b"Second."


def test_a_table_can_be_replaced_and_one_too_large_costs_no_typing(console, editor, monkeypatch):
    monkeypatch.setattr(archive, "MOST_UPLOAD_BYTES", 100_000)
    files = [
        SimpleUploadedFile("big.csv", bytes(300_000)),
        SimpleUploadedFile("Items.csv", b"id,text,label\n1,New.,Yes\n"),
    ]

    page = send(console, editor, {"text:consent.md": "Kept."}, files=files)

    assert "big.csv: the file is larger than" in words(page)
    assert (set(saved()), saved()["consent.md"]) == ({"study.toml", "Items.csv", "consent.md"}, b"Kept.")
    assert len(page.context["checked"].compiled.items) == 1


def test_a_folder_cannot_grow_past_its_limit(console, editor, monkeypatch):
    monkeypatch.setattr(archive, "MOST_FILES", 2)

    page = send(console, editor, {"text:consent.md": "Typed."})

    assert "more than 2 files" in words(page)
    assert (typed(page, "text:consent.md"), len(saved())) == ("Typed.", 2)


def test_a_draft_reads_and_writes_nothing_outside_itself(console, editor, tmp_path):
    (private := tmp_path / "private.md").write_text("Confidential.")

    written = send(console, editor, {"text:../out.md": "x"})
    read = send(console, editor, {TOML: f"{typed(editor)}instructions = '{private}'"})

    assert "outside the study folder" in words(written) and "outside the study folder" in words(read)
    assert "Confidential" not in body(read)
    assert "Nothing was saved" not in words(send(console, read, {TOML: typed(editor)}))
    assert set(saved()) == {"study.toml", "items.csv"}


def test_the_downloaded_folder_is_the_same_study(console, editor, tmp_path):
    page = send(console, editor, {"text:consent.md": "Mine."})
    from_draft = console.get(draft_url("download")).content
    send(console, page, then="load")
    study = Study.objects.get()

    name, files = archive.unpack("any.zip", console.get(url("study", study, "folder")).content)

    assert (name, files) == archive.unpack("any.zip", from_draft)
    write_files(tmp_path / "again", files)
    assert (name, compile_folder(tmp_path / "again").design_hash) == ("pilot", study.version.design_hash)


@pytest.mark.parametrize(("lenient", "completed"), [({}, 0), ({"keep_completions": "on"}, 2)])
def test_editing_a_launched_study_says_what_it_reopens_first(console, owner, tmp_path, lenient, completed):
    study = make_study(tmp_path / "pilot", owner, finishers=2)
    console.post(url("study", study, "edit"))
    editor = console.get(draft_url("files"))

    outlook = send(console, editor, {TOML: typed(editor).replace("Is it true?", "Is it so?")}, then="load")

    assert "This makes version 2. It keeps 0 places already taken, and reopens 2" in words(outlook)
    assert study.versions.count() == 1
    page = words(send(console, outlook, lenient))
    assert "This is now version 2" in page and f"{completed} of 2" in page


def test_a_zip_never_replaces_a_study_without_asking(console, owner, editor, tmp_path):
    study = make_study(tmp_path / "other" / "pilot", owner)

    assert "already has this name" in words(send(console, editor, then="load"))
    assert Study.objects.get().current_id == study.current_id


def test_another_researchers_study_cannot_be_replaced(console, editor, tmp_path):
    study = load_folder(write_study(tmp_path / "theirs" / "pilot", items=6), user=User.objects.create_user("theo"))

    assert 'The name "pilot" is taken' in words(send(console, editor, then="load"))
    assert "is taken" in words(console.post(draft_url("load"), {"revision": Draft.objects.get().revision}, follow=True))
    assert (Study.objects.get().current_id, Draft.objects.count()) == (study.current_id, 1)


def test_a_draft_is_listed_until_it_is_discarded(console, editor):
    assert listed(console.get(url("draft"))) == [Draft.objects.get()]

    assert listed(console.post(draft_url("discard"), follow=True)) == []


def test_an_old_draft_says_so_before_it_is_edited_and_can_be_started_again(console, owner, tmp_path):
    study = make_study(tmp_path / "pilot", owner)
    page = send(console, console.post(url("study", study, "edit"), follow=True), {"question.0.label": "Mine?"})
    assert "older than its study" not in words(page)

    make_study(tmp_path / "pilot", owner, items=6)

    assert "older than its study" in words(console.post(url("study", study, "edit"), follow=True))
    assert "older than its study" in words(console.get(draft_url("files")))
    assert "updated after you began" in words(console.get(draft_url("load")))
    fresh = console.post(draft_url("discard"), {"again": ""}, follow=True)
    assert "older than its study" not in words(fresh) and len(fresh.context["checked"].compiled.items) == 6


def test_an_old_draft_that_was_never_edited_is_replaced(console, owner, tmp_path):
    study = make_study(tmp_path / "pilot", owner)
    send(console, console.post(url("study", study, "edit"), follow=True), go="pay")
    make_study(tmp_path / "pilot", owner, items=6)

    page = console.post(url("study", study, "edit"), follow=True)

    assert "older than its study" not in words(page) and len(page.context["checked"].compiled.items) == 6


def test_a_new_draft_of_a_study_with_clips_is_not_called_old(console, owner):
    study = load_folder(settings.EXAMPLES / "listening", user=owner)

    assert "older than its study" not in words(console.post(url("study", study, "edit"), follow=True))
    assert drafts._digest(Draft.objects.get()) == drafts._digest(study.version)


@pytest.mark.parametrize(("end", "said"), [("create", "now a study"), ("discard", "You discarded it")])
def test_going_back_to_a_draft_that_has_ended_says_what_became_of_it(console, editor, end, said):
    addresses = [draft_url(page) for page in ("change", "setup", "files")]
    send(console, editor, then="load") if end == "create" else console.post(draft_url("discard"))

    assert [(page.status_code, said in words(page)) for page in map(console.get, addresses)] == [(200, True)] * 3
    assert send(console, editor, {"text:consent.md": "Too late."}).status_code == 410
    assert Study.objects.count() == (end == "create")


def test_a_zip_of_clips_is_unpacked_into_the_draft(console, editor):
    send(console, editor, files=SimpleUploadedFile("more.zip", archive.pack("clips", {"a.wav": b"RIFF"})))

    assert saved()["clips/a.wav"] == b"RIFF"
