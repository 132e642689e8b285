"""Studies that are built by forms alone, on the server that `make run` starts."""

import re
import subprocess
from random import Random

import pytest
from django.conf import settings
from playwright.sync_api import expect

from annotation.authoring.scaffold import example_names
from tests.browser.participant import go_on
from tests.browser.researcher import download_responses
from tests.support.needs import public_data
from tests.support.processes import Installation, wait_until
from tests.support.visitors import visit

pytestmark = pytest.mark.slow
PATIENT = {"timeout": 240_000}
OUTPUTS = "source,system,output\n" + "".join(
    f"Il pleut {n} fois.,{system},It rain {n} {word}.\n"
    for n in (2, 3)
    for system, word in (("a", "times"), ("b", "time"))
)
TABLE = {"name": "outputs.csv", "mimeType": "text/csv", "buffer": OUTPUTS.encode()}


def log_in(tab, app, printed):
    tab.set_default_timeout(120_000)
    tab.goto(printed["Address:"])
    return [
        lambda: tab.get_by_label("Username").fill(printed["Username:"]),
        lambda: tab.get_by_label("Password").fill(printed["Password:"]),
        lambda: press(tab, "Log in", exact=False),
    ]


def press(tab, name, exact=True):
    with tab.expect_navigation():
        tab.get_by_role("button", name=name, exact=exact).click()


def launching(tab):
    return [
        lambda: press(tab, "Create the study"),
        lambda: tab.get_by_role("link", name="Launch", exact=True).click(),
        lambda: press(tab, "Launch with a link"),
    ]


def carry_out(actions):
    for action in actions:
        action()


def link_on(tab):
    return tab.locator("input[readonly]").first.input_value()


def open_report(tab):
    tab.get_by_role("link", name="Report", exact=True).click()
    tab.get_by_role("button", name="Build the report").click()
    tab.get_by_role("link", name="Open the report").click(**PATIENT)


def serve(folder, command):
    app = Installation(folder, first_use=command == "demo")
    with app.serving(command, stdout=subprocess.PIPE, text=True) as server:
        yield app, dict(server.stdout.readline().split() for _ in range(3))


@pytest.fixture
def demo(tmp_path):
    yield from serve(tmp_path, "demo")


@pytest.fixture(scope="module")
def empty_demo(tmp_path_factory):
    yield from serve(tmp_path_factory.mktemp("demo"), "demo --empty")


@pytest.fixture
def start(open_tab, empty_demo):
    def start(goal, table=None):
        tab = open_tab(viewport={"width": 1280, "height": 800})
        tab.on("pageerror", faults.append)
        carry_out(log_in(tab, *empty_demo))
        tab.get_by_role("link", name="New study").click()
        tab.get_by_label(goal, exact=True).check()
        if table:
            tab.get_by_label("Your items").set_input_files(table)
            press(tab, "Continue")
        press(tab, "Continue")
        return tab, tab.frame_locator("#preview")

    faults = []
    yield start
    assert faults == []


def test_a_table_of_outputs_is_a_launched_comparison_in_twelve_actions_and_then_a_leaderboard(open_tab, demo):
    tab, table = open_tab(), public_data("rankings/llmfao_outputs.jsonl")
    actions = [
        *log_in(tab, *demo),
        lambda: tab.get_by_role("link", name="New study").click(),
        lambda: tab.get_by_label("Compare systems").check(),
        lambda: tab.get_by_label("Your items").set_input_files(table),
        lambda: press(tab, "Continue"),
        lambda: press(tab, "Continue"),
        *launching(tab),
    ]

    carry_out(actions)
    link, any_vote = link_on(tab), Random(0).choice
    for person in range(20):
        assert visit(f"{link}?participant=p{person}").finish(any_vote).kind == "done"
    open_report(tab)

    assert len(actions) <= 12
    expect(tab.get_by_role("listitem").first).to_contain_text(re.compile("ranks? first of"))
    tab.locator("summary", has_text="Leaderboard for “vote”").click()
    leaderboard = tab.get_by_role("table").filter(has=tab.get_by_role("columnheader", name="Rank")).first
    expect(leaderboard).to_contain_text("GPT 4")
    assert leaderboard.get_by_role("row").count() > 40


@pytest.mark.long
def test_the_demo_rehearses_every_example_while_it_serves(open_tab, demo):
    carry_out(log_in(tab := open_tab(), *demo))

    def examples_are_ready():
        tab.goto(f"{demo[0].url}/admin/annotation/study/")
        return "being prepared" not in tab.content() or tab.wait_for_timeout(3_000)

    wait_until(examples_are_ready, 900)
    assert [name for name in example_names(settings.EXAMPLES) if f"{name}-rehearsal" not in tab.content()] == []


def test_a_rating_study_is_built_beside_its_preview(start, open_tab):
    tab, preview = start("Rate", TABLE)
    tab.get_by_label("Wording", exact=True).first.fill("Is it fluent?")
    tab.get_by_role("textbox", name="Options one on each line").fill("Not at all\nMostly\nFully")
    expect(preview.get_by_text("Mostly")).to_be_visible(**PATIENT)
    tab.get_by_label("Kind of new question").select_option("Move a slider")
    press(tab, "Add a question")
    tab.get_by_label("Wording", exact=True).first.fill("How much is kept?")
    press(tab, "Move slider up")
    tab.get_by_role("button", name="People and pay").click()
    tab.get_by_label("People for each item").fill("none")
    expect(tab.get_by_role("heading", name="1 error to mend")).to_be_visible(**PATIENT)
    tab.get_by_label("People for each item").fill("1")
    carry_out(launching(tab))

    person = open_tab()
    person.goto(f"{link_on(tab)}?participant=ann")
    go_on(person)
    for _ in range(4):
        person.get_by_role("slider").click()
        person.get_by_text("Fully").click()
        go_on(person)

    rows = download_responses(tab)
    assert [row["question"] for row in rows] == ["slider", "quality"] * 4
    assert {row["answer"] for row in rows if row["question"] == "quality"} == {"Fully"}


def test_an_error_span_study_is_built_by_forms(start, open_tab):
    tab, preview = start("Mark errors", TABLE)
    tab.get_by_role("textbox", name="Options one on each line").fill("Small\nGrave")
    press(tab, "Remove quality")
    press(tab, "Undo")
    press(tab, "Remove quality")
    expect(preview.get_by_text("Mark every error.")).to_be_visible(**PATIENT)
    carry_out(launching(tab))

    person = open_tab()
    person.goto(f"{link_on(tab)}?participant=ann")
    go_on(person)
    for _ in range(4):
        person.locator("[data-word]", has_text="rain").first.click()
        person.locator(".editor label", has_text="Grave").click()
        expect(person.locator(".editor")).to_be_hidden(**PATIENT)
        with person.expect_navigation():
            person.get_by_role("button", name=re.compile("Continue|Finish")).click()

    rows = download_responses(tab)
    assert [(row["question"], "Grave" in row["answer"], row["value"]) for row in rows] == [("errors", True, "5")] * 4


def test_a_chat_study_is_built_by_forms(start, open_tab):
    tab, preview = start("Chat")
    tab.get_by_label("Wording", exact=True).first.fill("Plan a dinner with the assistant.")
    tab.get_by_label("Turns").fill("1\n3")
    expect(preview.get_by_text("Plan a dinner")).to_be_visible(**PATIENT)
    carry_out(launching(tab))

    person = open_tab()
    person.goto(f"{link_on(tab)}?participant=ann")
    go_on(person)
    person.fill("#message", "Soup?")
    person.keyboard.press("Enter")
    expect(person.locator("[data-role=assistant]")).to_contain_text("Scripted reply", **PATIENT)
    person.locator("[name=finish]").click()
    person.get_by_text("4 Good").click()
    person.locator("main form").first.locator("[type=submit]").first.click()
    expect(person.locator("[data-page=done]")).to_be_visible(**PATIENT)

    assert [(row["question"], row["answer"]) for row in download_responses(tab)] == [
        ("talk", "1"),
        ("quality", "4 Good"),
    ]


def test_what_is_typed_outlasts_a_log_in_and_the_back_button_finds_the_study(start, empty_demo):
    tab, preview = start("Survey")
    tab.context.clear_cookies(name="sessionid")
    tab.get_by_label("Wording", exact=True).first.fill("Do you cook?")
    expect(tab.locator("#expired")).to_be_visible(**PATIENT)

    carry_out(log_in(tab.context.new_page(), *empty_demo))
    tab.get_by_label("Help", exact=True).fill("Toast counts.")

    expect(preview.get_by_text("Do you cook?")).to_be_visible(**PATIENT)
    press(tab, "Create the study")
    tab.go_back()
    expect(tab.get_by_text("This draft is now a study").first).to_be_visible(**PATIENT)
