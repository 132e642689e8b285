"""Two kinds of question and a display that the app does not have, each one module and one template, work throughout."""

import json
from io import StringIO
from statistics import mean

import pytest
from django.core.management import call_command

from annotation.models import Response, Study
from annotation.privacy import identities
from annotation.recruiting import recruitments
from tests.engine.folders import problems
from tests.participation.views.visitor import start
from tests.privacy.traces import tables_with
from tests.support import exports, reports
from tests.support.fake_openai import prompt
from tests.support.model_runs import runmodel
from tests.support.studies import BLOCK
from tests.support.throwaway_display import shouting  # noqa: F401
from tests.support.throwaway_kinds import added_kinds  # noqa: F401

WORKER = "A5F3C9A17BE204"
HEAD = """format = 1
title = "New kinds"
minutes = 3
items = { file = "items.csv", id = "id", display = { text = "shouted" } }
"""
QUESTIONS = """
[[question]]
name = "warmth"
kind = "dial"
label = "How warm is it?"
high = 10

[[question]]
name = "notes"
kind = "bullets"
label = "What did you notice?"
"""


def command(*arguments):
    out = StringIO()
    call_command(*map(str, arguments), stdout=out, stderr=StringIO())
    return out.getvalue().strip().splitlines()[-1]


def reported(slug, folder):
    """The export's answers, and the dial's mean in the report on it: people's, and then any model's."""
    command("export", slug, "--out", folder / "export")
    command("report", folder / "export", "--out", folder / "report")
    means = reports.table(reports.results_in(folder / "report"), "ratings-warmth", "mean")
    return exports.read(folder / "export"), [one for (one,) in means]


@pytest.mark.usefixtures("added_kinds", "shouting")
def test_new_kinds_and_a_new_display_work_from_validation_to_the_report(launch, fake_openai, admin_client, tmp_path):
    assert problems(head=HEAD, body=QUESTIONS.replace("high = 10", "high = -1") + BLOCK) == [
        'study.toml, question "warmth", low: is not below high. Lower it.'
    ]
    assert 'Did you mean "high"?' in problems(head=HEAD, body=QUESTIONS.replace("high", "hihg") + BLOCK)[0]
    recruitment = launch(head=HEAD, body=QUESTIONS + BLOCK, items=2, people=3)
    study = recruitment.study
    assert json.loads(command("validate", tmp_path / "study", "--json"))["slots"] == 3

    page = start(recruitment, WORKER)
    assert "<strong>SENTENCE 1.</strong>" in page.html
    assert 'name="warmth" min="0.0" max="10.0"' in page.html
    assert "Give a number from 0 to 10." in page.send(warmth="11", notes="Hot").text
    page = page.send(warmth="0", notes=f"I am {WORKER}\r\nWrite to ann@example.org").send(warmth="7.5", notes="Mild")
    assert page.kind == "done"
    assert list(Response.objects.order_by("pk").values_list("data", "answer", "value"))[2:] == [
        (7.5, "7.5", 7.5),
        ({"points": ["Mild"]}, "Mild", None),
    ]

    fake_openai.reply = lambda body: "About 2.25, I think." if "from 0 to 10" in prompt(body) else "Short\nLoud"
    runmodel(study)
    assert "SENTENCE 1.\n\nHow warm is it?\nReply with a number from 0 to 10." in map(prompt, fake_openai.requests)

    rows, means = reported(study.slug, tmp_path / "real")
    masked = "I am [id removed] / Write to [email removed]"
    assert [(row["answer"], row["value"]) for row in rows] == [
        *[("0.0", "0"), (masked, ""), ("7.5", "7.5"), ("Mild", "")],
        *[("2.25", "2.25"), ("Short / Loud", "")] * 2,
    ]
    assert means == [3.75, 2.25]
    assert exports.column(tmp_path / "real" / "export", "value", "ratings.csv") == ["0", "7.5", "2.25", "2.25"]
    assert not any(WORKER.encode() in content for content in exports.contents(tmp_path / "real").values())
    shown = admin_client.get(f"/admin/annotation/response/{Response.objects.order_by('pk')[1].pk}/change/")
    assert masked in shown.text and "ann@example.org" not in shown.text

    copy = Study.objects.get(slug=command("simulate", study.slug, "--participants", 3))
    rows, means = reported(copy.slug, tmp_path / "simulated")
    values = [float(row["value"]) for row in rows if row["question"] == "warmth" and row["state"] == "completed"]
    assert len(values) == 6 and means == [pytest.approx(mean(values))]

    recruitments.close(recruitment)
    assert "response" in tables_with(WORKER)
    identities.erase(study)
    assert tables_with(WORKER) == []
    assert Response.objects.order_by("pk")[1].data["points"][0] == "I am [id removed]"
