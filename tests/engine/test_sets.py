"""The plan of a study whose items are sets of systems' outputs."""

from collections import Counter
from itertools import combinations

import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from annotation.engine.planning.meetings import draw_sets
from annotation.engine.tables import read_table
from tests.engine.folders import compiled, problems, warnings
from tests.support.needs import public_data
from tests.support.systems import ENDS, GOOD, ORDER, SYSTEMS, VOTE, of_sets, outputs


def members(study, size=2):
    return [tuple(item.columns[f"system.{n}"] for n in range(1, size + 1)) for item in study.items.values()]


@pytest.mark.parametrize(("systems", "prompts", "size", "appearances"), [(5, 12, 2, 1), (8, 20, 2, 3), (9, 10, 4, 2)])
def test_systems_meet_about_equally_often_and_each_row_appears_as_asked(systems, prompts, size, appearances):
    groups = [tuple(range(start, start + systems)) for start in range(0, systems * prompts, systems)]

    sets = draw_sets(groups, [*range(systems)] * prompts, size, appearances, 0, [])

    met = Counter(pair for one in sets for pair in combinations(sorted(row % systems for row in one), 2))
    times = Counter(row for one in sets for row in one)
    assert all(len({row // systems for row in one}) == 1 and len(set(one)) == size for one in sets)
    assert len(met) == systems * (systems - 1) / 2 and max(met.values()) - min(met.values()) <= 2
    assert len(times) == systems * prompts and set(times.values()) <= {appearances, appearances + 1}


@pytest.mark.parametrize("seed", range(5))
def test_the_fewest_sets_still_link_all_systems(seed):
    sets = draw_sets([tuple(range(20)), tuple(range(20, 40))], [*range(20)] * 2, 2, 1, seed, [])

    ends = tuple(zip(*((a % 20, b % 20) for a, b in sets), strict=True))
    assert connected_components(coo_array(([1] * len(sets), ends), (20, 20)), directed=False)[0] == 1


def test_every_pair_meets_on_every_prompt_if_appearances_allow():
    study = compiled(**of_sets())

    assert Counter(map(frozenset, members(study))) == dict.fromkeys(map(frozenset, combinations(SYSTEMS, 2)), 3)


def test_a_real_table_with_blank_and_missing_outputs():
    path = public_data("rankings/llmfao_outputs.jsonl")
    study = compiled(**of_sets(items=read_table(path.name, path.read_bytes()).rows, each=20))

    assert (study.outputs.blank.total(), study.outputs.missing.total()) == (69, 70 * 19 - 1133)
    assert all(item.columns[f"response.{n}"].strip() for item in study.items.values() for n in (1, 2))
    assert len({name for pair in members(study) for name in pair}) == 70


def test_blank_and_missing_outputs_are_counted_and_in_no_set():
    rows = outputs()[:-1]
    rows[0]["response"] = " "

    said = "\n".join(warnings(**of_sets(items=rows)))

    assert '1 output is blank and in no set, starting here: 1 of "alder"' in said
    assert '1 output is missing: 1 of "dogwood"' in said
    assert len(compiled(**of_sets(items=rows)).items) == 3 + 6 + 3


def test_a_text_that_names_its_system_is_warned_of():
    rows = outputs()
    rows[1]["response"] = "I am birch."

    assert any("its own system's name" in warning for warning in warnings(**of_sets(items=rows)))


def test_systems_that_never_meet_are_warned_of():
    rows = outputs(1, SYSTEMS[:2]) + outputs(2, SYSTEMS[2:])[2:]

    assert any("2 groups that never meet" in warning for warning in warnings(**of_sets(items=rows)))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"body": VOTE + '[[block]]\nname = "main"\nshow = ["system", "response"]\n'}, '"system"'),
        ({"size": 5}, "no 5 systems have an output"),
        ({"question": ENDS}, "needs from 3 to 9"),
        ({"more": '[analysis]\nleaderboard = { question = "votes" }'}, "question that has a score"),
        ({"more": '[analysis]\nleaderboard = { of = "maker" }'}, '"maker" is not the name of any column'),
        ({"more": '[analysis]\nleaderboard.better = { vote = "lower" }'}, "question that has a mean"),
        ({"more": '[analysis]\nexclude.x = { question = "vote", answers = "alder" }'}, "would bias the leaderboard"),
        ({"question": VOTE + 'gold = "aspen"\n'}, "names none of the compared texts"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(change, words):
    assert words in "\n".join(problems(**of_sets(**change)))


@pytest.mark.parametrize(("question", "size"), [(VOTE, 2), (ORDER, 4), (ENDS, 3), (GOOD, 2)])
def test_the_same_folder_always_gives_the_same_design(question, size):
    first, second = (compiled(**of_sets(question, size=size)) for _ in range(2))

    assert first.design_hash == second.design_hash and members(first, size) == members(second, size)
