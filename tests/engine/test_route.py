"""`advance` and `page_of`, with no database."""

from types import SimpleNamespace

import pytest

from annotation.engine.compiler import compile_folder
from annotation.engine.flow.route import advance, page_of, start
from tests.support.studies import BLOCK, QUESTION, write_study

GATE = '[[question]]\nname = "gate"\nkind = "choice"\nlabel = "Ready?"\noptions = ["Yes", "No"]\ngold = "Yes"\n'
CHECKS = "".join(
    f'[[block]]\nname = "{kind}"\ncheck = "{kind}"\nask = ["gate"]\n' for kind in ("screener", "comprehension")
)
RIGHT, WRONG = [SimpleNamespace(correct=True)], [SimpleNamespace(correct=False)]


@pytest.fixture
def study(tmp_path):
    body, files = GATE + QUESTION + CHECKS + BLOCK + "reveal = true", {"instructions.md": "Read this."}
    return compile_folder(write_study(tmp_path, items=2, body=body, files=files))


def first(study, **options):
    return start(study.script, "", study.plan.slots[0].screens, **options)


def test_steps_keep_the_numbers_that_stored_assignments_have(study):
    assert [(step.kind, step.screen, step.try_number) for step in first(study).steps] == [
        *[("screen", 0, 1), ("instructions", 1, 1), ("screen", 1, 1), ("screen", 1, 2)],
        *[("screen", 2, 1), ("reveal", 2, 1), ("screen", 3, 1), ("reveal", 3, 1)],
    ]


@pytest.mark.parametrize(
    ("step", "answers", "enforces_checks", "following", "screened_out"),
    [
        (0, RIGHT, True, 1, False),
        (0, WRONG, True, 8, True),
        (0, WRONG, False, 1, False),
        (1, [], True, 2, False),
        (2, RIGHT, True, 4, False),
        (2, WRONG, True, 3, False),
        (2, WRONG, False, 4, False),
        (3, WRONG, True, 8, True),
        (4, WRONG, True, 5, False),
    ],
)
def test_only_a_failed_check_changes_what_comes_next(study, step, answers, enforces_checks, following, screened_out):
    state = advance(study.script, first(study, enforces_checks=enforces_checks)._replace(step=step), answers)

    assert (state.step, state.screened_out, state.answered) == (following, screened_out, len(answers))


def test_nothing_is_left_to_answer_on_the_last_reveal_page(study):
    state = advance(study.script, first(study)._replace(step=6))

    assert (state.has_screens_left, state.is_over) == (False, False)
    assert page_of(study.script, advance(study.script, state), {}.get).kind == "done"
