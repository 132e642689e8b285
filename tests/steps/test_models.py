"""Models, simulated people and edits follow the same steps and conditions."""

import pytest

from annotation.authoring.simulation import simulate
from annotation.engine.compiler import compile_folder
from annotation.modelruns.rereading import reread
from annotation.models import Response, Trial
from annotation.participation import progress
from annotation.participation.slots import claim
from annotation.results.exclusions import exclusion_reasons
from annotation.studies.loading import load
from annotation.studies.rehearsal import make_rehearsal
from tests.steps.studies import ARMS, KEY, ON_ONE_PAGE, ONLY_AFTER_YES, ROWS, SECOND, block, choice
from tests.support.fake_openai import prompt
from tests.support.model_runs import answers, runmodel
from tests.support.studies import answer, write_study


def yes_to_the_first_item(body):
    return "Yes" if "Sentence 1." in str(body["messages"]) else "No"


def test_a_model_answers_before_it_is_sent_the_advice_and_skips_what_people_skip(launch, fake_openai):
    fake_openai.reply = yes_to_the_first_item
    study = launch(body=ONLY_AFTER_YES + "min_seconds = 60\n", items=ROWS).study

    runmodel(study)

    assert answers("trial__item", "question", "outcome") == [
        ("1", "final", "answered"),
        ("1", "first", "answered"),
        ("2", "final", "not_asked"),
        ("2", "first", "answered"),
    ]
    [advised] = [body for body in fake_openai.requests if "Secret" in str(body)]
    assert len(fake_openai.requests) == 3 and "Secret" not in str(advised["messages"][:-1])
    assert "You said Yes." in prompt(advised)
    assert reread(study)["answer"] == 0


def test_a_model_is_not_asked_what_its_answer_on_the_same_page_rules_out(launch, fake_openai):
    fake_openai.reply = yes_to_the_first_item

    said, _ = runmodel(launch(body=ON_ONE_PAGE, items=ROWS).study)

    assert answers("trial__item", "question", "outcome")[1::2] == [("1", "why", "not_asked"), ("2", "why", "answered")]
    assert len(fake_openai.requests) == 3 and "0 failed" in said


def test_a_model_takes_the_block_that_another_depends_on_and_each_screen_afresh(launch, fake_openai):
    later = 'show = ["text"]\nask = ["final"]\nwhen = { first = "Yes" }\ntext = "Before: {answer.first}"'
    body = choice("first") + choice("final") + block(name="about", more='ask = ["first"]') + block(more=later)

    runmodel(launch(body=body, items=ROWS).study)

    assert answers("question", "outcome") == [("final", "answered")] * 2 + [("first", "answered")]
    assert [len(body["messages"]) for body in fake_openai.requests] == [1, 1, 1]
    assert "Before: Yes" in prompt(fake_openai.requests[-1])


def test_a_model_takes_each_arms_steps(launch, fake_openai):
    steps = 'ask = ["first"]', f'{SECOND}arms = ["on"]', 'ask = ["final"]\narms = ["off"]'

    runmodel(launch(body=ARMS + choice("first") + choice("final") + block(*steps), items=ROWS[:1]).study)

    assert answers("trial__assignment__arm", "trial__step") == [("off", 1), ("off", 3), ("on", 1), ("on", 2)]


def test_simulated_people_follow_the_conditions_and_wait(launch):
    copy = make_rehearsal(launch(body=ONLY_AFTER_YES + "min_seconds = 600\n", items=ROWS, people=20).study)

    simulate(copy, 20)

    given = Response.objects.filter(trial__assignment__state="completed").order_by("pk")
    pairs = list(zip(*[iter(given.values_list("answer", "outcome"))] * 2, strict=True))
    assert {(first, outcome) for (first, _), (_, outcome) in pairs} == {("Yes", "answered"), ("No", "not_asked")}
    assert min(Trial.objects.filter(step=2, skipped=0).values_list("response_ms", flat=True)) >= 600_000


def test_changing_who_is_asked_reopens_places_and_changing_a_key_does_not(launch, tmp_path):
    link = launch(body=ONLY_AFTER_YES, items=ROWS)
    answer(claim(link, "ann"))

    def completed_after(body, items=ROWS):
        study = load(compile_folder(write_study(tmp_path / "study", body=body, items=items))).study
        return progress.tallies([study])[study.pk].completed

    assert completed_after(ONLY_AFTER_YES, [row | {"label": "No"} for row in ROWS]) == 1
    assert completed_after(ONLY_AFTER_YES.replace('first = ["Yes"]', 'first = ["No"]')) == 0


@pytest.mark.parametrize("rule", ['question = "final"\nanswers = ["Yes"]', 'blocks = ["later"]\nmin_correct = 1'])
def test_no_exclusion_rule_counts_what_was_not_asked(launch, rule):
    later = block(name="later", more='show = ["text"]\nask = ["final"]\nwhen = { first = "Yes" }')
    body = choice("first") + choice("final", KEY) + block(more='show = ["text"]\nask = ["first"]') + later
    link = launch(body=f"{body}[analysis.exclude.careless]\n{rule}", items=ROWS[:1], people=2)
    for name, first in (("skipped", "No"), ("wrong", "Yes")):
        answer(claim(link, name), choose=lambda page, first=first: {"first": [first], "final": ["No"]})

    [excluded] = exclusion_reasons(link.study)

    assert link.study.assignments.get(pk=excluded).participant.platform_id == "wrong"
