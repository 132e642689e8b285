import pytest

from analysis.data.scales import number_options
from annotation.engine.compiler import compile_folder
from annotation.engine.problems import DesignError
from annotation.participation.slots import claim
from tests.support.reports import results_of, table
from tests.support.studies import BLOCK, answer, write_study

OFF = None


def rating(options, more=""):
    return f'[[question]]\nname = "q"\nkind = "likert"\nlabel = "How good?"\noptions = {options}\n{more}\n{BLOCK}'


@pytest.mark.parametrize(
    ("options", "numbers"),
    [
        (["Bad", "OK", "Good"], [1, 2, 3]),
        (["-2 (much worse)", "-1", "0", "1", "2 (much better)"], [-2, -1, 0, 1, 2]),
        (["−1", "0", "+1"], [-1, 0, 1]),
        (["5 - Excellent", "4", "3", "2", "1 – Poor"], [5, 4, 3, 2, 1]),
        (["Poor (0)", "Fair = 5", "10: Good"], [0, 5, 10]),
        (["Very bad", "1", "2", "3", "Very good"], [0, 1, 2, 3, 4]),
        (["3 stars", "2 stars", "1 star"], [3, 2, 1]),
        (["1", "1.5", "2"], [1, 1.5, 2]),
        (["18-24", "25-34", "35-44"], [1, 2, 3]),
        (["None", "1 to 5", "6 to 20"], [1, 2, 3]),
        (["30 seconds", "2 minutes", "1 hour"], [1, 2, 3]),
        (["Bad", "Good", "Not applicable"], [1, 2, OFF]),
        (["N/A", "Bad", "Good"], [OFF, 1, 2]),
        (["Bad", "Good", "Don’t know", "Prefer not to say"], [1, 2, OFF, OFF]),
        (["1", "2", "3", "99 - Not applicable"], [1, 2, 3, OFF]),
        (["1", "2", "3", "I have never used one"], [1, 2, 3, OFF]),
        (["Mauvais", "Bon", "Sans objet"], [1, 2, OFF]),
        (["Disagree", "Don't know", "Agree"], [1, 2, 3]),
        (["Very sure", "Fairly sure", "Not sure"], [1, 2, 3]),
        (["Does not apply", "Applies a little", "Applies fully"], [1, 2, 3]),
    ],
)
def test_a_label_has_its_own_number_and_an_option_that_is_no_rating_has_none(options, numbers):
    assert list(map(number_options(options).get, options)) == numbers


@pytest.mark.parametrize(
    ("values", "off_scale", "numbers"),
    [
        ([0, 10], None, [0, 10, OFF]),
        ([0, 10, 99], None, [0, 10, OFF]),
        ([], [], [1, 2, 3]),
        ([], ["bad"], [OFF, 1, 2]),
    ],
)
def test_values_and_off_scale_overrule_the_labels(values, off_scale, numbers):
    options = ["Bad", "Good", "Not applicable"]

    assert list(map(number_options(options, values, off_scale).get, options)) == numbers


def test_the_report_averages_the_labels_own_numbers_without_the_option_that_is_off_the_scale(launch):
    link = launch(people=3, body=rating(["-2 (much worse)", "-1", "0", "1", "2 (much better)", "Not applicable"]))
    for who, given in {"ann": "0", "bo": "0", "cy": "Not applicable"}.items():
        answer(claim(link, who), choose=lambda page, given=given: {"q": [given]})

    assert table(results_of(link.study), "ratings-q", "mean", "n", "n_Not applicable") == [(0, 8, 4)]


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ('off_scale = ["Unsur"]', 'Did you mean "Unsure"'),
        ('off_scale = ["Bad", "Unsure"]', "fewer than two options"),
        ("values = [1]", "each of the 2 options on the scale"),
    ],
)
def test_a_scale_that_cannot_be_numbered_is_refused(tmp_path, more, message):
    with pytest.raises(DesignError, match=message):
        compile_folder(write_study(tmp_path, body=rating(["Bad", "Good", "Unsure"], more)))


def test_validate_names_an_option_that_it_takes_off_the_scale(tmp_path):
    compiled = compile_folder(write_study(tmp_path, body=rating(["Bad", "Good", "N/A"])))

    assert any('"N/A" is taken to be no rating' in str(warning) for warning in compiled.warnings)
