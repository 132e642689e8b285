from annotation.models import Assignment, Payment
from annotation.participation.slots import claim
from annotation.results.exclusions import exclusion_reasons
from tests.results.helpers import FIXED, SPEEDER, take
from tests.support.studies import BLOCK, QUESTION, answer, load_folder, write_study

CARELESS = '[analysis.exclude.careless]\nblocks = ["main"]\nmin_correct = 1\n'
SURVEY = """
[[question]]
name = "age"
kind = "text"
label = "Age?"
[[block]]
name = "survey"
ask = ["age"]
"""


def test_the_cutoff_is_computed_once_over_completers(launch, clock):
    recruitment = launch(items=1, people=9, body=QUESTION + BLOCK + SPEEDER)
    fast, *_ = [take(recruitment, clock, f"p{seconds}", seconds) for seconds in (1, 50, 60, 61, 62)]
    voided = take(recruitment, clock, "slow", 590)
    Assignment.objects.filter(pk=voided.pk).update(state="voided")

    assert exclusion_reasons(recruitment.study) == {fast.pk: "speeder", voided.pk: "voided"}


def test_models_neither_set_nor_break_a_timing_rule(launch, clock):
    recruitment = launch(items=1, people=9, body=QUESTION + BLOCK + SPEEDER + FIXED)
    fast, _, _, model = [take(recruitment, clock, f"p{seconds}", seconds) for seconds in (40, 60, 61, 0)]
    Assignment.objects.filter(pk=model.pk).update(kind="model")

    assert exclusion_reasons(recruitment.study) == {fast.pk: "speeder"}


def test_several_reasons_are_joined_and_pay_stands(launch, clock):
    recruitment = launch(items=1, people=3, body=QUESTION + BLOCK + FIXED + CARELESS)
    both, wrong = take(recruitment, clock, "a", 4, "No"), take(recruitment, clock, "b", 5, "No")
    take(recruitment, clock, "c", 5)

    assert exclusion_reasons(recruitment.study) == {both.pk: "rushed;careless", wrong.pk: "careless"}
    assert Payment.objects.filter(kind="base", state="owed").count() == 3
    assert Assignment.objects.filter(state="completed").count() == 3


def test_time_on_a_survey_counts_only_for_a_rule_that_names_it(launch, clock):
    named = '[analysis.exclude.overall]\nfaster_than = 5\nblocks = ["survey", "main"]\n'
    recruitment = launch(items=1, body=QUESTION + SURVEY + BLOCK + FIXED + named)
    person = take(recruitment, clock, "a", 60)

    assert exclusion_reasons(recruitment.study) == {person.pk: "rushed"}


def test_a_block_that_someone_was_never_given_does_not_exclude_them(launch, clock):
    rule, scored = CARELESS.replace("main", "survey"), SURVEY.replace('"Age?"', '"Age?"\ngold = "30"')
    recruitment = launch(items=1, body=QUESTION + BLOCK + scored + "enabled = false\n" + rule)
    take(recruitment, clock, "a", 9)

    assert exclusion_reasons(recruitment.study) == {}


def test_a_first_try_adds_nothing_to_the_score(launch):
    quiz = "".join(QUESTION.replace("answer", name).replace('{ column = "label" }', '"Yes"') for name in "xy")
    quiz += '[[block]]\nname = "quiz"\nask = ["x", "y"]\ncheck = "comprehension"\n'
    rule = '[analysis.exclude.careless]\nblocks = ["quiz", "main"]\nmin_correct = 3\n'
    recruitment = launch(items=1, body=QUESTION + quiz + BLOCK + rule)
    person = claim(recruitment, "a")
    replies = iter([{"x": ["Yes"], "y": ["No"]}, {"x": ["Yes"], "y": ["Yes"]}, {"answer": ["No"]}])
    answer(person, choose=lambda page: next(replies))

    assert exclusion_reasons(recruitment.study) == {person.pk: "careless"}


def test_a_rule_added_after_launch_applies_to_earlier_people(launch, clock, tmp_path):
    person = take(launch(items=1), clock, "a", 1)

    study = load_folder(write_study(tmp_path / "study", items=1, body=QUESTION + BLOCK + FIXED))

    assert exclusion_reasons(study) == {person.pk: "rushed"}
