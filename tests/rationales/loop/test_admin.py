import re
from html import unescape

import pytest
from django.contrib.auth.models import User
from django.test import Client

from annotation.models import Study
from annotation.rationales.loop import judging
from annotation.rationales.models import Coding, Feedback, Generation
from tests.admin.pages import words
from tests.rationales.loop.studies import ALL_EXAMPLES, WORKER, give_feedback, scripted, step_of
from tests.support.jobs import drain


def console_of(name, study):
    study.owners.add(user := User.objects.create_user(name, is_staff=True))
    client = Client()
    client.force_login(user)
    return client


def url(study, action):
    return f"/admin/annotation/study/{study.pk}/{action}/"


def on_show(response):
    found = re.search(r'name="feedback" value="(\d+)"', response.text)
    return found and int(found[1])


def follow(client, response, key):
    return client.get(unescape(re.search(rf'href="([^"]+)" data-key="{key}"', response.text)[1]))


@pytest.fixture
def revised(study, model):
    model.reply = lambda body: "Yes, indubitably." if step_of(body) == "answer" else scripted(body)
    give_feedback(study, description=f"<b>Bold</b> {WORKER}")
    drain("revise")
    return study


def test_generate_starts_in_the_admin_and_its_scores_appear_on_the_study(loaded, model):
    olga = console_of("olga", loaded)
    assert "has yet to write them" in olga.get(url(loaded, "change")).text
    assert "Calls 66" in words(olga.get(url(loaded, "generate")))
    assert "does not name a model" in olga.post(url(loaded, "generate"), {"model": "gpt", "concurrency": 8}).text

    olga.post(url(loaded, "generate"), {"model": "openai:fake", "concurrency": 8, "limit": 5})
    drain()

    page = olga.get(url(loaded, "change")).text
    assert len(model.requests) == 55 and "<b>1</b>wrong in all 5 formats" in page and ">80.0<" in page
    give_feedback(Study.objects.get())
    assert "frozen" in olga.post(url(loaded, "generate"), {"model": "openai:b", "concurrency": 8}, follow=True).text


def test_the_queue_shows_the_diff_and_the_feedback_but_no_answer_or_identity(revised):
    page = console_of("olga", revised).get(url(revised, "judge")).text

    assert re.search(r"<ins>[^<]*triumph", page) and re.search(r"<del>[^<]*failed", page)
    assert "&lt;b&gt;Bold&lt;/b&gt; [id removed]" in page
    assert "indubitably" not in page and revised.assignments.get().pseudonym not in page


def test_a_judge_can_skip_go_back_and_change_a_label(revised):
    olga, queue = console_of("olga", revised), url(revised, "judge")
    first = on_show(page := olga.get(queue))
    assert on_show(follow(olga, page, "s")) not in (first, None)
    assert olga.post(queue, {"feedback": first}).status_code == 400
    assert olga.post(queue, {"feedback": "x", "edit_made": "no"}).status_code == 404

    page = olga.post(queue, {"feedback": first, "edit_made": "yes", "leak": "on"}, follow=True)
    assert on_show(page) != first and "4 left" in page.text
    assert on_show(back := follow(olga, page, "b")) == first and "You said yes" in back.text
    olga.post(queue, {"feedback": first, "edit_made": "no"})

    assert sorted(Coding.objects.values_list("label", "value", "judge")) == [
        ("edit_made", False, "olga"),
        ("leak", False, "olga"),
    ]


def test_a_second_judge_gets_only_what_another_has_judged_and_sees_no_label(revised):
    olga, theo, queue = console_of("olga", revised), console_of("theo", revised), url(revised, "judge")
    olga.post(queue, {"feedback": (first := on_show(olga.get(queue))), "edit_made": "yes", "leak": "on"})

    page = theo.get(f"{queue}?second=1")

    assert on_show(page) == first and "You said" not in page.text and 'data-key="l" checked' not in page.text
    assert on_show(olga.get(f"{queue}?second=1")) is None and on_show(theo.get(queue)) != first
    assert on_show(theo.post(f"{queue}?second=1", {"feedback": first, "edit_made": "no"}, follow=True)) is None


def test_a_models_labels_do_not_empty_the_queue(revised):
    olga = console_of("olga", revised)
    assert "Calls 5" in words(olga.get(url(revised, "model-judge")))

    olga.post(url(revised, "model-judge"), {"model": "openai:judge", "concurrency": 2})
    drain("judge")

    assert "5 left" in olga.get(url(revised, "judge")).text
    assert olga.get("/admin/annotation/feedback/").text.count("Yes, model-labelled") == 5


@ALL_EXAMPLES
def test_the_lists_filter_download_and_link_each_step_to_the_next(revised):
    olga, feedback = console_of("olga", revised), Feedback.objects.get(rationale__format="procedural")
    for critique in Feedback.objects.all():
        judging.label(critique, "olga", edit_made=True, leaked=False)

    def rows(name, query):
        return olga.get(f"/admin/annotation/{name}/csv/?study=repair&{query}").getvalue().count(b",repair,1,")

    assert [rows("feedback", query) for query in ("repaired=1", "leaked=1", "format=procedural")] == [5, 0, 1]
    assert [rows("generation", query) for query in ("step=revised_answer", "correct=0", "format=none")] == [5, 15, 6]
    page = olga.get(f"/admin/annotation/feedback/{feedback.pk}/change/").text
    assert WORKER not in page + olga.get("/admin/annotation/feedback/").text
    for step in Generation.objects.filter(example="q5", format="procedural"):
        assert f"/generation/{step.pk}/change/" in page
        assert "What the model was sent" in olga.get(f"/admin/annotation/generation/{step.pk}/change/").text
    assert "triumph" in olga.get("/admin/annotation/generation/").text
