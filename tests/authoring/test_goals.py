"""From a goal and a table to a first study."""

import csv
import io

import pytest
from django.conf import settings
from django.urls import reverse

from annotation.authoring import archive
from annotation.authoring.builder import document
from annotation.authoring.goals import GOALS
from annotation.authoring.scaffold import example_names
from annotation.authoring.simulation import simulate
from annotation.engine.compiler import compile_folder
from annotation.models import Draft, Study
from annotation.studies.loading import files_of
from annotation.studies.rehearsal import make_rehearsal
from tests.admin.browsing import NEW, Fields, draft_url, send, upload_table, workbook
from tests.admin.pages import words

REVIEWS = workbook([["No", "Review", "Stars"], *([n, f"Kettle {n} boils fast.", n % 2] for n in range(1, 13))])
PICTURE = next((settings.EXAMPLES / "images").rglob("*.png")).read_bytes()


def table(header, rows):
    csv.writer(text := io.StringIO()).writerows([header, *rows])
    return text.getvalue().encode()


OUTPUTS = table(
    ["Prompt", "Model", "Response", "judge_score", "secret"],
    (
        [f"What is {n} and {n}?", system, f"It is **{2 * n + k}**, I think.", 1 + (n + k) % 5, "hush"]
        for n in range(6)
        for k, system in enumerate(["ash", "birch", "cedar", "dogwood"])
    ),
)


def compiled(page):
    assert page.context["checked"].errors == ()
    return page.context["checked"].compiled


def start(console, goal):
    return console.post(reverse(NEW), {"start": goal}, follow=True)


@pytest.mark.parametrize("goal", GOALS)
def test_each_goal_gives_a_study_that_people_can_finish_and_that_hides_the_system(console, goal):
    page = send(console, upload_table(console, "out.csv", OUTPUTS, goal)) if GOALS[goal].roles else start(console, goal)
    design, study_file = compiled(page).design, compiled(page).files["study.toml"].decode()

    send(console, page, then="load")

    assert simulate(make_rehearsal(Study.objects.get()), 2)["completed"] == 2
    assert {column.partition(".")[0] for column in design.block[0].show} <= {"Prompt", "Response"}
    assert design.pay.base * 60 / int(design.minutes) == 15
    if design.items.file and goal != "chat":
        assert document.read(study_file)["items"]["display"] == {"Response": "text" if goal == "mark" else "markdown"}


def test_the_columns_are_guessed_and_can_be_chosen(console):
    setup = upload_table(console, "out.csv", OUTPUTS, "judge")
    assert [role for _, role, _ in setup.context["columns"]] == ["shown", "system", "output", "judge", ""]

    design = compiled(send(console, setup, {"role-0": "", "role-4": "shown"})).design

    assert (design.block[0].show, design.analysis.judge.column) == (("secret", "Response"), ("judge_score",))
    assert design.question[0].answers == ("1", "2", "3", "4", "5")


def test_a_keys_labels_become_the_options_and_are_not_shown(console):
    setup = upload_table(console, "reviews.xlsx", REVIEWS)
    assert "reviews.xlsx has 12 rows" in words(setup)

    design = compiled(send(console, setup, {"role-0": "id", "role-2": "key"})).design

    assert (design.block[0].show, design.items.id) == (("Review",), "No")
    assert (design.question[0].options, design.question[0].gold.column) == (("0", "1"), "Stars")
    assert files_of(Draft.objects.get())["reviews.xlsx"] == REVIEWS


def test_outputs_in_columns_are_compared_with_one_display(console):
    rows = ([f"Why {n}?", "Because of it.", "**No** idea."] for n in range(4))
    pairs = table(["question", "answer_a", "answer_b"], rows)

    design = compiled(send(console, upload_table(console, "pairs.csv", pairs, "compare"))).design

    assert design.question[0].columns == ("answer_a", "answer_b")
    assert design.items.display == {"answer_a": "markdown", "answer_b": "markdown"}


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        ({"role-1": ""}, "no column is shown"),
        ({"role-2": "id"}, "cannot be the id"),
        ({"role-0": "key", "role-2": "key"}, "one column only"),
    ],
)
def test_roles_that_cannot_work_are_named_and_kept(console, wrong, message):
    page = send(console, upload_table(console, "reviews.xlsx", REVIEWS), wrong)

    assert message in words(page)
    assert {name: Fields(page).values[name] for name in wrong} == {name: [role] for name, role in wrong.items()}
    assert (bytes(Draft.objects.get().upload), Draft.objects.get().revision) == (REVIEWS, 0)


def test_another_goal_can_be_chosen_for_the_same_table_and_the_texts_stay(console):
    builder = send(console, upload_table(console, "out.csv", OUTPUTS, "rate"))
    send(console, send(console, builder, go="texts"), {"text:consent.md": "Mine."})

    page = send(console, console.get(draft_url("setup"), {"goal": "rank"}))

    assert (compiled(page).design.question[0].kind, compiled(page).script.consent) == ("rank", "Mine.")


@pytest.mark.parametrize("named", ["pics/{}.png", "{}.PNG", r"data\pics\{}.png"])
def test_a_zip_brings_the_images_that_its_table_names(console, named):
    files = {"items.csv": table(["image", "system"], ([named.format(n), "ash"] for n in range(3))), "README.txt": b"Hi"}
    files |= {f"pics/{n}.png": PICTURE for n in range(4)}

    page = send(console, upload_table(console, "Mine.zip", archive.pack("set", files), "rate"))

    assert (compiled(page).design.items.display, len(compiled(page).media_files)) == ({"image": "image"}, 3)
    assert len(files_of(Draft.objects.get())) == 5


def test_a_zip_of_images_alone_gets_a_table(console):
    zipped = archive.pack("ash", {f"{n}.png": PICTURE for n in range(3)})

    assert len(compiled(send(console, upload_table(console, "a.zip", zipped, "rate"))).items) == 3


def test_a_table_cannot_name_a_file_outside_its_zip(console):
    files = {"items.csv": table(["image"], [["../a.png"], ["/a.png"]]), "a.png": PICTURE}

    page = send(console, upload_table(console, "a.zip", archive.pack("set", files), "rate"))

    assert "outside the study folder" in words(page)
    assert set(files_of(Draft.objects.get())) == {"study.toml", "items.csv"}


@pytest.mark.parametrize(
    ("name", "content", "goal", "message"),
    [
        ("a.pdf", b"%PDF", "rank", "Save it as one of"),
        ("a.xlsx", b"text", "rank", "a.xlsx: "),
        ("a.zip", b"text", "rank", "not a zip"),
        ("a.zip", archive.pack("a", {"a.csv": b"a\nb", "b.csv": b"a\nb"}), "rank", "several tables"),
        ("a.zip", archive.pack("a", {"a.pdf": b"%PDF"}), "rank", "holds no table"),
        ("a.csv", b"text\nHello\n", "survey", "a survey shows no items"),
    ],
    ids=["pdf", "xlsx", "zip", "two tables", "no table", "survey"],
)
def test_an_upload_that_cannot_be_used_says_why(console, name, content, goal, message):
    page = upload_table(console, name, content, goal)

    assert message in words(page)
    assert (Fields(page).values["start"], Draft.objects.exists()) == ([goal], False)


def test_a_goal_that_needs_a_table_asks_for_one(console):
    assert "Rate: this needs a table" in words(start(console, "rate"))
    assert compiled(start(console, "chat")).design.chats


@pytest.mark.parametrize("example", example_names(settings.EXAMPLES))
def test_every_example_starts_as_it_is_and_with_a_table_like_its_own(console, example):
    original = compile_folder(settings.EXAMPLES / example)
    name = (original.design.items.join or original.design.items).file

    assert compiled(start(console, f"example:{example}")).design_hash == original.design_hash
    if not name:
        assert "example shows no items" in words(upload_table(console, "a.csv", b"text\nHi\n", f"example:{example}"))
        return

    page = send(console, upload_table(console, f"mine-{name}", original.files[name], f"example:{example}"))
    errors = page.context["checked"].errors  # Its clips have yet to be uploaded.
    assert [error.kind for error in errors] == ["no_media"] * bool(original.media_files)
    assert errors or f"mine-{name}" in compiled(page).files


def test_a_table_that_does_not_suit_an_example_is_pointed_to_the_goals(console):
    page = send(console, upload_table(console, "reviews.xlsx", REVIEWS, "example:preference"))

    assert "choose a goal above" in words(page) and "--column" not in words(page)


def test_an_empty_draft_of_an_example_from_an_earlier_release_opens(console, owner):
    Draft.objects.create(author=owner, name="old", example="labelling")

    assert compiled(console.get(draft_url("change"), follow=True)).design.question
