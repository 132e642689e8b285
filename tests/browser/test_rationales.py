"""The screens of the rationale loop, in Chromium."""

import pytest
from django.conf import settings
from django.contrib.auth.models import User
from playwright.sync_api import expect

from annotation.authoring.simulation import simulate
from annotation.participation.walk import current
from annotation.rationales.models import Coding, Feedback, Generation
from annotation.recruiting.recruitments import entry_url, launch_link
from annotation.studies.rehearsal import make_rehearsal
from annotation.studies.version_cache import row_of
from tests.browser.participant import DESKTOP, PHONE, axe_findings, go_on, kind_of, scrolls_sideways
from tests.rationales.loop.studies import generate, write_folder
from tests.support.jobs import drain
from tests.support.studies import launch_example, load_folder

LIMIT = {"timeout": 30_000}


@pytest.fixture
def begin(open_tab, live_server, db):
    def begin(recruitment, **options):
        tab = open_tab(**options)
        tab.goto(f"{entry_url(recruitment, live_server.url)}?participant=ann")
        while kind_of(tab) != "trial":
            go_on(tab)
        return tab

    return begin


def send_feedback(tab, suggestion="Read the next sentence."):
    for name in ("sufficiency", "faithfulness", "issue", "ease"):
        tab.locator(f"[name={name}]").first.check()
    tab.locator(".explanation .place").last.click()
    tab.get_by_label("Describe the error").fill("It mixes two things up.")
    tab.get_by_label("How should the explanation be changed?").fill(suggestion)
    step = tab.locator("[name=_step]").input_value()
    tab.locator("main form [type=submit]").first.click()
    expect(tab.locator(f"[name=_step][value='{step}']")).to_have_count(0, **LIMIT)


def test_every_format_works_on_a_phone_without_javascript(begin):
    recruitment = launch_example("rationale-repair")
    tab, trees = begin(recruitment, viewport=PHONE, java_script_enabled=False), 0

    for key in (screen[1] for screen in recruitment.assignments.get().screens):
        assignment = recruitment.assignments.get()
        page, row = current(assignment), row_of(assignment.version_id, key)
        offered = [box.get_attribute("value") for box in tab.locator("fieldset [name=location][type=checkbox]").all()]
        assert sorted(offered) == sorted(option.value for option in page.fields[2].options)
        assert offered[-2:] == ["a step is missing", "no error found"] and not scrolls_sideways(tab)
        shown = [row[name] for name in ("question", "model_answer", "answer", "passage", "rationale")]
        assert tab.locator("[data-stimulus]").all_text_contents() == shown
        assert tab.locator(".worked .place.faulty").count()
        trees += bool(tab.locator(".explanation .branch.taken .stem").count())
        send_feedback(tab)

    assert (kind_of(tab), trees, Feedback.objects.values("rationale__format").distinct().count()) == ("done", 1, 5)


def test_a_draft_survives_a_reload_and_a_leak_is_a_warning_that_does_not_block(begin):
    tab = begin(launch_example("rationale-repair"), viewport=DESKTOP)
    answer, suggestion = tab.locator(".reference [data-stimulus]").inner_text(), tab.locator("[name=suggestion]")
    tab.get_by_role("button", name="No error found").click()
    tab.get_by_role("button", name="A step is missing").click()
    accented = answer.translate(str.maketrans("aeiou", "áéíóú"))
    suggestion.fill(f"It is {accented}.")
    expect(tab.locator(".suggestion .leak")).to_contain_text(accented.split()[0], **LIMIT)
    suggestion.fill(f"It is {answer}.")
    expect(tab.locator(".suggestion .leak")).to_contain_text("may give the answer away", **LIMIT)

    tab.reload()

    expect(suggestion).to_have_value(f"It is {answer}.")
    assert [box.input_value() for box in tab.locator("[name=location]:checked").all()] == ["a step is missing"]
    expect(tab.get_by_role("button", pressed=True)).to_have_text("A step is missing")
    expect(tab.locator(".suggestion .leak")).to_be_visible()
    suggestion.scroll_into_view_if_needed()
    for part in (".passage", ".task", ".explanation"):
        expect(tab.locator(part)).to_be_in_viewport(ratio=0.9)
    assert axe_findings(tab) == []
    send_feedback(tab, f"It is {answer}.")
    assert Feedback.objects.get().leak_flagged and suggestion.input_value() == ""


def test_pointing_at_a_step_lights_its_quote_in_the_passage(begin):
    tab = begin(launch_example("rationale-repair"), viewport=DESKTOP)
    while not tab.locator(".explanation .notes").count():
        send_feedback(tab)

    (step := tab.locator(".explanation .place").last).hover()

    expect(tab.locator(".passage mark.lit")).to_have_text(step.locator("mark").first.inner_text().strip('"'))


def test_the_judging_queue_is_driven_by_the_keyboard(open_tab, live_server, db, client):
    copy = make_rehearsal(load_folder(settings.EXAMPLES / "rationale-repair"))
    simulate(copy, 1)
    client.force_login(User.objects.create_superuser("olga"))
    tab = open_tab()
    tab.context.add_cookies(
        [{"name": name, "value": c.value, "url": live_server.url} for name, c in client.cookies.items()]
    )
    tab.goto(f"{live_server.url}/admin/annotation/study/{copy.pk}/judge/")
    flagged = tab.locator("[name=leak]").is_checked()

    tab.keyboard.press("l")
    for key in "ysn":
        with tab.expect_navigation():
            tab.keyboard.press(key)

    labels = Coding.objects.filter(judge="olga").order_by("pk").values_list("label", "value")
    assert list(labels[:3]) == [("edit_made", True), ("leak", not flagged), ("edit_made", False)]


@pytest.mark.model
def test_a_real_model_revises_its_rationale_from_feedback_typed_in_a_browser(llama, begin, tmp_path):
    extra = (
        'formats = ["markup_mask"]\nmost_exemplars = 1\nrationale_tokens = 40\nanswer_tokens = 64\nuse_cut_off = true'
    )
    folder = write_folder(tmp_path / "repair", 1, extra=extra)
    (folder / "study.toml").write_text((folder / "study.toml").read_text().replace('"all"', "[0, 1]"))
    study, _ = generate(load_folder(folder), "--concurrency", 1, model=llama.model)

    send_feedback(begin(launch_link(study)))
    drain("revise")

    again = Generation.objects.get(step="revised_answer")
    assert again.text and again.parent.text and again.call.output_tokens and again.model == llama.model
