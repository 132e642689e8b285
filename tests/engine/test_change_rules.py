"""`validate` refuses a change, an adjustment, a difference of differences or advice that could have no result."""

import shutil

import pytest
from django.conf import settings

from annotation.engine.checks.change_rules import earlier_problems
from annotation.engine.compiler import compile_folder
from annotation.engine.problems import DesignError

SHIFT, ADJUSTED = 'before = "before", after = "after"', 'question = "after", adjust_for = "before"'
ACROSS = 'across = { column = "model" }'


@pytest.fixture
def edited(tmp_path):
    def edited(example, old, new):
        file = shutil.copytree(settings.EXAMPLES / example, tmp_path / example) / "study.toml"
        assert old in file.read_text()
        file.write_text(file.read_text().replace(old, new, 1))
        return compile_folder(file.parent)

    return edited


@pytest.mark.parametrize(
    ("example", "old", "new", "said"),
    [
        ("persuasion", SHIFT, 'before = "befor", after = "after"', 'shift, before: "befor" is not the name'),
        ("persuasion", SHIFT, 'before = "after", after = "before"', '"after" is not asked before "before"'),
        ("persuasion", SHIFT, 'before = "after", after = "after"', "the same question"),
        ("persuasion", SHIFT, 'before = "belief", after = "after"', '"belief" has no right answer and no scale'),
        ("persuasion", SHIFT, 'before = "earlier.before", after = "after"', "this study follows none"),
        ("persuasion", "step = 1", "step = 1\nscale = [0, 10]", "do not have the same scale"),
        ("persuasion", '["before"] }', '["before"], arms = ["evidence"] }', 'arm "control" is not asked "before"'),
        ("persuasion", '["after"] }', '["after"], arms = ["evidence"] }', 'arm is never "control"'),
        ("persuasion", ADJUSTED, 'question = "before", adjust_for = "after"', 'adjust_for: "after" is not asked'),
        ("persuasion", ADJUSTED, 'question = "after", adjust_for = "after"', 'adjust_for: "after" is not asked'),
        ("persuasion", ADJUSTED, 'question = "after", adjust_for = "belief"', "no right answer and no scale"),
        ("persuasion", ADJUSTED, 'measure = "shfit"', 'Did you mean "shift"?'),
        ("persuasion", ADJUSTED, 'measure = "shift", question = "after"', "takes the place of question"),
        ("persuasion", "[analysis]", "[analysis]\nexclude.reported = { faster_than = 1 }", "Rename the rule"),
        ("persuasion-follow-up", '"earlier.after"', '"after"', 'write "earlier.after"'),
        ("persuasion-follow-up", 'after = "later"', 'after = "earlier.after"', "not a question of this study"),
        ("advice", 'column = "advice"', 'column = "advise"', 'Did you mean "advice"?'),
        ("advice", 'column = "advice"', 'column = "reason"', 'is not an option of "answer"'),
        ("advice", 'show = ["review"]', 'show = ["review", "advice"]', "on a page that has the advice"),
        ("advice", 'before = "first"', 'before = "confidence"', "not a choice of one option with a right answer"),
        ("advice", "[50, 100]", "[1, 7]", "is not a chance of being right"),
        ("advice", '"over_reliance"', '"over-reliance"', 'Did you mean "over_reliance"?'),
        ("zero-shot", ACROSS, 'across = { column = "pool" }', "across, between: it needs two values"),
        ("zero-shot", ACROSS, 'across = { column = "category" }', "the column that is compared"),
        ("zero-shot", ACROSS, 'across = { column = "nil", between = ["a", "b"] }', "not the name of any column"),
        ("zero-shot", ACROSS, 'across = { column = "nli", between = ["Yes", "Nope"] }', 'nli is never "Nope"'),
        ("zero-shot", '"model" }', '"prompt", between = ["MNLI-YN", "justified-in-saying"] }', "have both sides"),
    ],
)
def test_what_could_have_no_result_is_refused_with_a_place_and_a_remedy(edited, example, old, new, said):
    with pytest.raises(DesignError) as refused:
        edited(example, old, new)

    assert any(said in str(one) and "analysis" in one.place and one.remedy for one in refused.value.problems)


@pytest.mark.parametrize(
    ("example", "old", "new"),
    [
        ("persuasion", ADJUSTED, 'measure = "shift", margin = 5'),
        ("advice", '"over_reliance"', '"brier"'),
        ("advice", "[analysis]", "[analysis]\nexclude.reported = { faster_than = 1 }"),
        ("advice", "[analysis]", '[analysis]\nchange.up = { before = "first", after = "answer", answer = "Positive" }'),
        ("zero-shot", ACROSS, 'across = { column = "nli", between = ["Yes", "No"] }'),
        ("rated-chat", 'by = ["use"]', 'by = ["use", "system"], leaderboard = { question = "score" }'),
    ],
)
def test_what_can_have_a_result_is_allowed(edited, example, old, new):
    assert edited(example, old, new).design.analysis != compile_folder(settings.EXAMPLES / example).design.analysis


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"earlier.after"', '"earlier.aftr"', ['Did you mean "earlier.after"?']),
        ('"earlier.after"', '"earlier.earlier.after"', ["further than the first wave"]),
        ('adjust_for = "earlier.before"', 'adjust_for = "earlier.belief"', ["no right answer and no scale"]),
        ("step = 1", "step = 1\nscale = [0, 10]", ["later question's scale"] * 2),
        ("after_days = 10", "after_days = 9", []),
    ],
)
def test_a_follow_ups_analysis_is_checked_against_the_earlier_wave(edited, old, new, said):
    earlier = compile_folder(settings.EXAMPLES / "persuasion").design

    found = earlier_problems(edited("persuasion-follow-up", old, new).design, [[earlier]])

    assert all(words in str(problem) for words, problem in zip(said, found, strict=True))


def test_a_confidence_that_is_asked_before_the_final_answer_is_refused(tmp_path):
    file = shutil.copytree(settings.EXAMPLES / "advice", tmp_path / "advice") / "study.toml"
    file.write_text(file.read_text().replace(', "confidence"]', "]").replace('["first"]', '["first", "confidence"]'))

    with pytest.raises(DesignError, match="not about the final answer"):
        compile_folder(file.parent)
