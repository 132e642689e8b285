from decimal import Decimal

import pytest
from django.conf import settings
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from annotation.authoring import archive
from annotation.authoring.scaffold import example_names
from annotation.engine.compiler import compile_folder
from annotation.engine.folder import write_files
from annotation.models import Draft, Study
from annotation.studies.loading import files_of
from annotation.studies.version_cache import design_of
from tests.admin.browsing import NEW, Fields, draft_url, send, upload_folder, upload_table, workbook
from tests.admin.pages import body, listed, make_study, url, words
from tests.support.studies import HEAD, load_folder, write_study

REVIEWS = workbook(
    [["No", "Review", "Stars"], *([n, f"Kettle {n} boils fast, and is quiet.", n % 2] for n in range(1, 13))]
)
QUESTION = {"title": "Kettles", "label": "Is it kind?", "options": "Kind\r\n\r\nHarsh\r\n", "people": "2"}
TOML = "text:study.toml"


def saved():
    return files_of(Draft.objects.get())


def typed(page, name=TOML):
    return Fields(page).values[name][0]


@pytest.fixture
def editor(console, tmp_path):
    return upload_folder(console, write_study(tmp_path / "pilot"))


def test_a_spreadsheet_becomes_a_study_with_the_chosen_columns_question_people_and_pay(console, owner):
    setup = upload_table(console, "reviews.xlsx", REVIEWS)
    assert "reviews.xlsx has 12 rows" in words(setup)

    asked = send(console, setup, QUESTION | {"column-label": "Stars", "column-index": "No"}, base="1.2", currency="gbp")
    zero, one = (field.name for field in asked.context["form"].meaning_fields)
    page = send(console, send(console, asked, {zero: "Harsh", one: "Kind"}), then="load")

    study = Study.objects.get()
    design = design_of(study.version)
    assert (study.slug, list(study.owners.all()), Draft.objects.count()) == ("kettles", [owner], 0)
    assert (design.block[0].show, design.items.id, design.assign.people) == (("Review",), "No", 2)
    assert (design.question[0].label, design.question[0].options) == ("Is it kind?", ("Kind", "Harsh"))
    assert design.question[0].gold.map == {"0": ("Harsh",), "1": ("Kind",)}
    assert (design.pay.currency, design.pay.base) == ("GBP", Decimal("1.20"))
    assert files_of(study.version).keys() == {"study.toml", "reviews.xlsx", "README.md"}
    assert files_of(study.version)["reviews.xlsx"] == REVIEWS
    assert "Next: Preview or rehearse the study" in words(page)


def test_with_no_key_nothing_is_scored_and_there_is_no_bonus(console):
    checked = send(console, upload_table(console, "reviews.xlsx", REVIEWS), QUESTION, base="").context["checked"]

    design = checked.compiled.design
    assert (design.question[0].gold, design.pay.per_correct, design.pay.base) == (None, 0, 0)


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"people": "0"}, "greater than or equal to 1"),
        ({"base": "0,50"}, "Enter a number"),
        ({"show": []}, "Choose at least one column"),
        ({"options": "Yes\nyes"}, "at least two different answers"),
        ({"column-label": "Review"}, "is already shown"),
        ({"column-index": "Stars"}, 'the id "1" is also on'),
        ({"people": "999999"}, "the limit is 1,000,000"),
    ],
)
def test_a_mistake_in_the_setup_is_named_and_loses_nothing(console, wrong, message):
    page = send(console, upload_table(console, "reviews.xlsx", REVIEWS), QUESTION | wrong)

    assert message in words(page)
    assert "Kettles" in body(page) and "Is it kind?" in body(page)
    assert bytes(Draft.objects.get().upload) == REVIEWS


@pytest.mark.parametrize("example", example_names(settings.EXAMPLES))
def test_every_example_starts_as_it_is_and_with_a_table_like_its_own(console, example):
    original = compile_folder(settings.EXAMPLES / example)
    table = (original.design.items.join or original.design.items).file

    as_it_is = send(console, console.post(reverse(NEW), {"example": example}, follow=True))
    assert as_it_is.context["checked"].compiled.design_hash == original.design_hash
    if not table:
        assert "example shows no items" in words(upload_table(console, "mine.csv", b"text\nHello\n", example))
        return

    with_table = send(console, upload_table(console, f"mine-{table}", original.files[table], example))
    errors = with_table.context["checked"].errors  # Its clips have yet to be uploaded.
    assert [error.kind for error in errors] == ["no_media"] * bool(original.media_files)
    assert errors or f"mine-{table}" in with_table.context["checked"].compiled.files


def test_another_example_can_be_chosen_for_the_same_upload(console):
    upload_table(console, "pairs.csv", b"Ask,Old,New\nWhy?,Because.,No idea.\nHow?,Like so.,Somehow.\n")
    setup = console.get(draft_url("setup"), {"example": "preference"})
    assert "This design needs it" in words(send(console, setup))

    page = send(console, setup, {"column-prompt": "Ask", "column-response_a": "Old", "column-response_b": "New"})

    assert page.context["checked"].compiled.design.question[0].columns == ("Old", "New")


def test_choosing_the_columns_again_keeps_the_question_and_the_texts(console):
    editor = send(console, upload_table(console, "reviews.xlsx", REVIEWS), QUESTION)

    page = send(console, send(console, editor, {"text:consent.md": "Mine."}, then="setup"), show=["No", "Review"])

    compiled = page.context["checked"].compiled
    assert (compiled.design.block[0].show, compiled.design.question[0].options) == (("No", "Review"), ("Kind", "Harsh"))
    assert (compiled.design.title, compiled.script.consent) == ("Kettles", "Mine.")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [("a.pdf", b"%PDF", "Save it as one of"), ("a.xlsx", b"text", "a.xlsx: "), ("a.zip", b"text", "not a zip")],
)
def test_an_upload_that_cannot_be_read_says_why(console, name, content, message):
    page = upload_table(console, name, content, "preference")

    assert message in words(page)
    assert Fields(page).values["example"] == ["preference"]
    assert not Draft.objects.exists()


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


def test_the_form_edits_a_study_file_and_keeps_its_comments(console, tmp_path):
    editor = upload_folder(console, write_study(tmp_path / "pilot", head=f"# Ours.\n{HEAD}"))

    page = send(console, send(console, editor, then="basics"), base="2", per_correct="", items_per_person="2")

    design = page.context["checked"].compiled.design
    assert (design.pay.base, design.pay.per_correct, design.assign.items_per_person) == (2, 0, 2)
    assert typed(page).startswith("# Ours.")
    assert "Mend it here first" in words(send(console, page, {TOML: "pay = ["}, then="basics"))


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
    editor = console.post(url("study", study, "edit"), follow=True)

    outlook = send(console, editor, {TOML: typed(editor).replace("Is it true?", "Is it so?")}, then="load")

    assert "This makes version 2. It keeps 0 places already taken, and reopens 2" in words(outlook)
    assert study.versions.count() == 1
    page = words(send(console, outlook, lenient))
    assert "This is now version 2" in page and f"{completed} of 2" in page


def test_a_draft_says_when_its_study_has_moved_on(console, owner, tmp_path):
    study = make_study(tmp_path / "pilot", owner)
    console.post(url("study", study, "edit"))
    assert "updated after you began" not in words(console.get(draft_url("load")))

    make_study(tmp_path / "pilot", owner, items=6)

    assert "updated after you began" in words(console.get(draft_url("load")))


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
