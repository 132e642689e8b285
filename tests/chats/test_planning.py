from collections import Counter
from itertools import combinations

import pytest
from django.core.management import CommandError

from annotation.authoring.simulation import simulate
from annotation.models import Message
from annotation.studies.rehearsal import make_rehearsal
from tests.chats.studies import BELIEF, HEAD, SCORE, TWO, VOTE, chat
from tests.chats.test_talking import ONE
from tests.engine.folders import compiled, problems
from tests.support.model_runs import runmodel

REFUSED = {
    "no models": (chat(""), "needs from 1 to 200 models"),
    "too few models": (chat(ONE + "at_once = 2"), "needs from 2 to"),
    "no backend": (chat('models = ["gpt"]'), 'Write it as "openai:NAME".'),
    "a local model": (chat('models = ["hf:gpt2"]'), "Serve it with llama.cpp"),
    "turns the wrong way": (chat(turns="[3, 2]"), "Write the fewest first"),
    "too many turns": (chat(turns="[1, 51]"), "from 1 to 50"),
    "a vote on one reply": (chat(after=VOTE), "Set at_once on the chat"),
    "a score before the chat": (chat(TWO, before=SCORE), "could meet it without a chat"),
    "a later answer": (chat(ONE + 'system = "{answer.belief}"', after=BELIEF), "has not been asked yet"),
    "an unknown placeholder": (chat(ONE + 'system = "Argue for {claim}"'), "nothing fills {claim}"),
    "an unknown question": (chat(TWO + 'after_each = ["scor"]', after=SCORE), 'Did you mean "score"?'),
    "following a text": (chat(TWO + 'after_each = "belief"\nfollow = "belief"', after=BELIEF), "does not choose among"),
    "a budget with no prices": (chat() + '[models]\nchat_budget = "5"', "has no prices"),
    "a cap for nobody": (chat() + "[models]\nchat_tokens = 10", "so nobody could start"),
    "a model in a chat": (chat() + '[models]\nblocks = ["main"]', "which no model takes"),
}


@pytest.mark.parametrize(("body", "said"), REFUSED.values(), ids=REFUSED)
def test_a_mistake_is_refused_with_its_remedy(body, said):
    assert said in " ".join(problems(head=HEAD, body=body))


@pytest.mark.parametrize(("models", "at_once", "people"), [(3, 1, 9), (5, 2, 40), (4, 3, 24)])
def test_the_plan_balances_models_sides_and_meetings(models, at_once, people):
    names = [f"openai:m{number}" for number in range(models)]
    study = compiled(head=HEAD, body=chat(f"models = {names}\nat_once = {at_once}"), people=people)

    lineups = [study.design.questions["talk"].lineup(slot.screens[0].rotation) for slot in study.plan.slots]

    for start in range(0, people, models):  # So a study that stops early is balanced too.
        assert all(sorted(side) == names for side in zip(*lineups[start : start + models], strict=True))
    assert all(len(set(lineup)) == at_once for lineup in lineups)
    assert len(set(Counter(pair for one in lineups for pair in combinations(one, 2)).values())) <= 1


def test_simulated_people_chat_with_no_call_to_a_model(launch, fake_openai):
    body = chat(TWO + 'opening = "Begin."\nafter_each = ["score"]\nfollow = "score"', after=SCORE + VOTE)
    copy = make_rehearsal(launch(head=HEAD, body=body, people=8).study)

    assert simulate(copy, 8)["completed"] == 8

    assert not fake_openai.requests and set(Message.objects.values_list("turn", flat=True)) == {0, 1, 2}
    assert all("Scripted" in one.text if one.side else "simulated" in one.text for one in Message.objects.all())


def test_no_model_takes_a_chat(launch, fake_openai):
    with pytest.raises(CommandError, match="No model takes a block that has a chat"):
        runmodel(launch(head=HEAD, body=chat()).study)
