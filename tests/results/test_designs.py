"""Each published design runs from a short study file to its main analysis, with simulated people and a model."""

from io import StringIO

import pytest
from django.conf import settings
from django.core.management import call_command

from annotation.authoring.simulation import simulate
from annotation.studies.rehearsal import make_rehearsal
from tests.support.random_model import at_random
from tests.support.reports import results_of, table
from tests.support.studies import load_folder

MOST_LINES = 60
MODEL = "openai:fake"
# The tables of each example's main analysis. The first has rows for a model too, unless the study has a live chat.
DESIGNS = {
    "error-spans": ["leaderboard-errors", "leaderboard-quality", "agreement"],
    "ranking": ["leaderboard"],
    "best-worst": ["leaderboard", "split-half"],
    "arena": ["leaderboard"],
    "live-arena": ["leaderboard"],
    "rated-chat": ["leaderboard", "leaderboard-by-use"],
    "advice": ["advice", "advice-gain", "comparisons"],
    "persuasion": ["changes-by-arm", "comparisons"],
    "persuasion-follow-up": ["changes-by-arm", "comparisons", "return"],
    "rating-scales": ["leaderboard"],
    "label-distributions": ["label-distributions"],
    "attribution": ["choices-by-system", "asked"],
    "model-judge": ["judges", "predictions"],
    "images": ["leaderboard"],
    "listening": ["leaderboard"],
    "post-editing": ["editing-by-system"],
    "conversations": ["leaderboard"],
}
WITH_LIVE_CHAT = ("live-arena", "rated-chat", "persuasion", "persuasion-follow-up")


def rehearsed(example):
    copy = make_rehearsal(load_folder(settings.EXAMPLES / example))
    simulate(copy, copy.version.slots.count())
    return copy


@pytest.mark.slow
@pytest.mark.parametrize("example", DESIGNS)
def test_a_design_is_full(db, fake_openai, example):
    fake_openai.reply = at_random
    if example == "persuasion-follow-up":
        rehearsed("persuasion")
    copy = rehearsed(example)
    if example not in WITH_LIVE_CHAT:
        call_command("runmodel", copy.slug, "--model", MODEL, stdout=StringIO(), stderr=StringIO())

    results = results_of(copy)

    assert len((settings.EXAMPLES / example / "study.toml").read_text().splitlines()) <= MOST_LINES
    assert results["findings"] and results["main_figure"] and not results["interim"]
    first, *others = (table(results, name) for name in DESIGNS[example])
    judges = {row.get("series") or row.get("model") for row in first}
    assert all(others) and judges - {"llm"} <= {"People", MODEL} and (MODEL in judges) != (example in WITH_LIVE_CHAT)
