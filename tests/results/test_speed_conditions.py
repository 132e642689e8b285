"""The database and the report take a speed cutoff within the same conditions."""

import pytest

from annotation.models import ExclusionSummary
from annotation.participation.slots import claim
from annotation.results import conditions, exclusions
from tests.admin.pages import url, words
from tests.support.reports import results_of, table
from tests.support.studies import BLOCK, HEAD, QUESTION, answer, load_folder, write_study

RULE = 'exclude.speeder = { faster_than = "mean - sd" }\n'
ARMS = '[[arm]]\nname = "long"\n[[arm]]\nname = "short"\n'
SLOW, QUICK = [60, 100, 110, 120, 110], [6, 10, 11, 12, 11]
ROLE = """
[[question]]
name = "role"
kind = "choice"
label = "Are you an expert?"
options = ["Expert", "Novice"]
[[block]]
name = "survey"
ask = ["role"]
"""


def outputs(documents=1):
    pairs = [(system, n) for system in ("long", "short") for n in range(documents)]
    return [{"id": f"{s}{n}", "text": f"{s} {n}", "label": "Yes", "System": s, "doc": f"d{n}"} for s, n in pairs]


def assign(settings):
    return f"{HEAD}assign = {{ {settings} }}\n"


def fill(recruitment, clock, is_slow, people=10):
    """Each condition has one person far under the rest of it. Returns the pseudonyms of those two."""
    times, quickest = {True: iter(SLOW), False: iter(QUICK)}, set()
    for number in range(people):
        person = claim(recruitment, f"p{number}")
        slow = is_slow(person, number)
        clock.advance(seconds=(seconds := next(times[slow])))
        role = "Novice" if slow else "Expert"
        answer(person, choose=lambda page, r=role: {f.name: [r if f.name == "role" else "Yes"] for f in page.fields})
        quickest |= {person.pseudonym} if seconds in (SLOW[0], QUICK[0]) else set()
    return quickest


def excluded(study, results):
    stored = {study.assignments.get(pk=pk).pseudonym for pk in exclusions.exclusion_reasons(study)}
    assert stored == {row["participant"] for row in table(results, "excluded")}
    return stored


def long_item(person, _):
    return person.screens[0][1].startswith("long")


@pytest.mark.parametrize(
    ("study", "analysis", "is_slow", "labels"),
    [
        ({"items": 1, "people": 5, "more": ARMS}, "", lambda person, _: person.arm == "long", ("long", "short")),
        ({"items": outputs(), "head": assign('people = 5, cells = ["System"]')}, 'by = ["system"]', long_item, None),
        ({"items": outputs(5), "each": 1}, 'by = ["doc", "System"]', long_item, None),
        ({"items": 1, "people": 10, "more": ROLE}, 'by = ["role"]', lambda _, n: n % 2 == 0, ("Novice", "Expert")),
    ],
    ids=["arms", "cells", "one item each", "a survey answer"],
)
def test_each_condition_has_its_own_cutoff(launch, clock, study, analysis, is_slow, labels):
    options = {name: value for name, value in study.items() if name != "more"}
    recruitment = launch(**options, body=f"{QUESTION}{BLOCK}{study.get('more', '')}[analysis]\n{analysis}\n{RULE}")
    quickest = fill(recruitment, clock, is_slow)

    results = results_of(recruitment.study)

    assert excluded(recruitment.study, results) == quickest
    slow, quick = labels or ("long", "short")
    cutoffs = results["sections"]["participants"]["cutoffs_by_condition"]["speeder"]
    assert cutoffs == pytest.approx({slow: 76.5479, quick: 7.65479}, abs=1e-4)
    assert f"76.55 s for “{slow}”" in results["methods"] and f"7.65 s for “{quick}”" in results["methods"]


def test_an_empty_within_gives_one_cutoff(launch, clock):
    rule = RULE.replace(" }", ", within = [] }")
    recruitment = launch(items=1, people=5, body=f"{QUESTION}{BLOCK}{ARMS}[analysis]\n{rule}")
    fill(recruitment, clock, lambda person, _: person.arm == "long")

    results = results_of(recruitment.study)

    assert results["sections"]["participants"]["cutoffs"] == {"speeder": pytest.approx(5.0, abs=0.1)}
    assert exclusions.exclusion_reasons(recruitment.study) == {}


def test_within_names_conditions_that_would_not_be_inferred(launch, clock):
    rule = RULE.replace(" }", ', within = ["system"] }')
    recruitment = launch(items=outputs(5), each=1, body=f"{QUESTION}{BLOCK}[analysis]\n{rule}")
    quickest = fill(recruitment, clock, long_item)

    assert excluded(recruitment.study, results_of(recruitment.study)) == quickest


@pytest.mark.parametrize(
    ("settings", "more", "within"),
    [
        ("people = 20, items_per_person = 2", "", ()),
        ("people = 20", '[analysis]\nby = ["system"]', ()),
        ('people = 3, cells = ["id"]', '[analysis]\nby = ["id", "system"]', ("system",)),
        ('people = 5, cells = ["doc"]', "", ()),
        ('people = 10, cells = ["doc"]', "", ("doc",)),
        ('people = 2, cells = ["system"]', f'{ARMS}[analysis]\nby = ["system"]', ("arm",)),
        ('people = 5, cells = ["system"]', f'{ARMS}[analysis]\nby = ["system"]', ("arm", "system")),
    ],
    ids=["batches", "everyone sees both", "cells of three", "small cells", "large cells", "arms first", "crossed"],
)
def test_the_design_decides_what_is_a_condition(launch, settings, more, within):
    recruitment = launch(items=outputs(3), head=assign(settings), body=QUESTION + BLOCK + more)
    claim(recruitment, "ann"), claim(recruitment, "bo")

    assert conditions.inferred_within(recruitment.study) == within


def test_the_admin_shows_each_cutoff_and_reads_a_single_stored_one(launch, clock, admin_client):
    recruitment = launch(items=1, people=5, body=f"{QUESTION}{BLOCK}{ARMS}[analysis]\n{RULE}")
    fill(recruitment, clock, lambda person, _: person.arm == "long")
    exclusions.refresh(recruitment.study)
    page = url("study", recruitment.study)

    assert "the same arm (76.55 s for “long” and 7.65 s for “short”)" in words(admin_client.get(page))
    ExclusionSummary.objects.update(cutoffs={"speeder": 33.0})
    assert "less one standard deviation (33.00 s)" in words(admin_client.get(page))


@pytest.mark.parametrize("by", ["system", "role"])
def test_conditions_follow_corrections_after_launch(launch, clock, tmp_path, by):
    """Everyone is in the conditions that they were in, though these are now spelt otherwise."""
    body = f'{QUESTION}{BLOCK}{ROLE}[analysis]\nby = ["{by}"]\n{RULE}'
    quickest = fill(launch(items=outputs(5), each=1, body=body), clock, long_item)
    items = [row | {"System": f"{row['System']}er"} for row in outputs(5)]
    folder = write_study(tmp_path / "study", items=items, each=1, body=body.replace('"Novice"', '"Novices"'))

    study = load_folder(folder, keep_completions=True)

    results = results_of(study)
    assert excluded(study, results) == quickest
    cutoffs = results["sections"]["participants"]["cutoffs_by_condition"]["speeder"]
    assert (
        cutoffs.keys()
        == study.exclusion_summary.cutoffs["speeder"]["seconds"].keys()
        <= {"longer", "shorter", "Expert", "Novices"}
    )


def test_the_plan_decides_the_conditions_of_a_study_that_is_not_full(launch, clock):
    head, body = assign('people = 5, cells = ["System"]'), f'{QUESTION}{BLOCK}[analysis]\nby = ["system"]\n{RULE}'
    recruitment = launch(items=outputs(), head=head, body=body)
    quickest = fill(recruitment, clock, long_item, people=8)

    assert excluded(recruitment.study, results_of(recruitment.study)) == quickest
