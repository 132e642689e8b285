"""What `validate` says of chats among other questions."""

import pytest

from annotation.engine.compiler import compile_folder
from annotation.engine.flow.answers import bonus_chances
from annotation.engine.planning.plan import Screen
from annotation.engine.problems import DesignError
from tests.chats.studies import BLOCK, HEAD, chat, question
from tests.support.studies import write_study

ONE = 'models = ["openai:first"]\n'
YES_NO = 'options = ["Yes", "No"]\n'
TWO_CHATS = question("one", "chat", ONE) + question("two", "chat", ONE)
MAYBE = question("want", "choice", YES_NO) + question("talk", "chat", ONE + 'when = { want = ["Yes"] }')


@pytest.mark.parametrize(
    ("body", "said"),
    [
        (TWO_CHATS + question("score", "slider", 'each = "one"') + BLOCK, 'would be asked of "two"'),
        (MAYBE + question("after", "slider") + BLOCK + "min_seconds = 4", "whoever skips the chat would not wait"),
    ],
)
def test_what_would_go_wrong_for_some_people_is_refused(tmp_path, body, said):
    with pytest.raises(DesignError, match=said):
        compile_folder(write_study(tmp_path / "study", head=HEAD, body=body))


def test_a_scored_question_after_each_turn_can_earn_a_bonus_each_time(tmp_path):
    body = chat(
        ONE + 'after_each = ["true"]', after=question("true", "choice", YES_NO + 'gold = "Yes"'), turns="[1, 3]"
    )

    design = compile_folder(write_study(tmp_path / "study", head=HEAD, body=body)).design

    assert bonus_chances(design, Screen("main"), {}) == 3
