"""The plan's balance, and what each kind of draw gives."""

import os
import subprocess
import sys
from collections import Counter
from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from annotation.engine.planning.plan import latin_row
from tests.engine.folders import PICK, PICK_BLOCK, TWO_ARMS, assigning, compiled, table, triples
from tests.support.needs import ROOT
from tests.support.studies import BLOCK, HEAD, QUESTION

seeded = settings(derandomize=True, max_examples=40, deadline=None, database=None)
sizes = {
    "items": st.integers(1, 30),
    "people": st.integers(1, 5),
    "each": st.integers(1, 8),
    "seed": st.integers(0, 99),
}
BODY = QUESTION + BLOCK
POOL = table(
    "id text label role topic set / t1 A Yes test x s / t2 B No test y s / t3 C No test z s /"
    "c1 A Yes control x p / c2 E No control x p / c3 F Yes control x q / c4 G No control x q /"
    "c5 H Yes control y p / c6 I No control y p / c7 J Yes control y q / c8 K Yes control y q"
)


def planned(seed, body=BODY, **options):
    return compiled(head=f"seed = {seed}\n{HEAD}", body=body, **options).plan


def spread(counts, keys):
    return max(counts[key] for key in keys) - min(counts[key] for key in keys)


def draws(rule, tests='["t1", "t2"]'):
    """Each person's test row, and the controls that they drew."""
    control = f'[[block]]\nname = "control"\nshow = "text"\ndraw = {{ where = {{ role = "Control" }}, {rule} }}'
    study = compiled(
        items=POOL, head=assigning(f'people = 30, cells = "id", where = {{ id = {tests} }}'), body=BODY + control
    )
    walks = ([study.items[screen.item].columns for screen in slot.screens] for slot in study.plan.slots)
    return [(test, controls) for test, *controls in walks]


@seeded
@given(**sizes)
def test_each_item_goes_to_exactly_so_many_people_and_to_nobody_twice(items, people, each, seed):
    walks = [
        [screen.item for screen in slot.screens] for slot in planned(seed, items=items, people=people, each=each).slots
    ]
    assert Counter(item for walk in walks for item in walk) == {str(n + 1): people for n in range(items)}
    assert all(len(set(walk)) == len(walk) <= each for walk in walks)
    assert max(map(len, walks)) - min(map(len, walks)) <= 1
    assert len(walks) == people * -(-items // each)


@seeded
@given(**sizes, arms=st.integers(1, 4))
def test_stopping_at_any_point_leaves_cells_and_arms_within_one(items, people, each, seed, arms):
    body = "".join(f'[[arm]]\nname = "arm{n}"\n' for n in range(arms)) + BODY
    plan, counts = planned(seed, body, items=items, people=people, each=each), Counter()
    for slot in plan.slots:
        counts.update([slot.cell, slot.cell.arm])
        assert spread(counts, plan.cells) <= 1
        assert spread(counts, [f"arm{n}" for n in range(arms)]) <= 1
    assert {counts[cell] for cell in plan.cells} == {people}


@seeded
@given(**sizes, sides=st.integers(2, 3))
def test_each_text_stands_on_each_side_equally_often(items, people, each, seed, sides):
    body = (PICK + PICK_BLOCK).replace('"b"', '"b", "c"' if sides == 3 else '"b"')
    plan, counts = planned(seed, body, items=triples(items), people=people, each=each), Counter()
    for slot in plan.slots:
        counts.update((screen.item, screen.rotation) for screen in slot.screens)
        assert all(spread(counts, [(item, turn) for turn in range(sides)]) <= 1 for item in slot.cell.items)


@seeded
@given(**sizes)
def test_each_person_sees_both_sides_equally_often(items, people, each, seed):
    for slot in planned(seed, PICK + PICK_BLOCK, items=triples(items), people=people, each=each).slots:
        assert spread(Counter(screen.rotation for screen in slot.screens), [0, 1]) <= 1


@seeded
@given(size=st.integers(2, 9), start=st.integers(0, 30))
def test_latin_cycle_balances_positions_and_neighbours(size, start):
    repeats = 1 + size % 2
    orders = [latin_row(size, start + row) for row in range(size * repeats)]
    places = Counter(place for order in orders for place in enumerate(order))
    neighbours = Counter(pair for order in orders for pair in pairwise(order))
    assert (len(places), set(places.values())) == (size * size, {repeats})
    assert (len(neighbours), set(neighbours.values())) == (size * (size - 1), {repeats})


@seeded
@given(size=st.integers(2, 6), batches=st.integers(1, 3), seed=st.integers(0, 99))
def test_latin_block_gives_each_item_each_position_once(size, batches, seed):
    plan = planned(seed, BODY + 'order = "latin"', items=size * batches, each=size, people=size)
    places = Counter((position, screen.item) for slot in plan.slots for position, screen in enumerate(slot.screens))
    assert (len(places), set(places.values())) == (size * size * batches, {1})


@seeded
@given(**sizes)
def test_more_people_only_append_slots(items, people, each, seed):
    few, more = (
        planned(seed, PICK + PICK_BLOCK, items=triples(items), people=n, each=each) for n in (people, people + 1)
    )
    assert more.slots[: len(few.slots)] == few.slots


def test_seed_decides_the_plan():
    first, again, other = (planned(seed, items=20, each=5) for seed in (1, 1, 2))
    assert first == again != other


def test_plan_and_hashes_are_the_same_in_every_process():
    program = (
        "import pathlib; from annotation.engine.compiler import compile_folder\n"
        "from annotation import features; features.load('plugins')\n"
        "for name in 'zero-shot', 'few-shot', 'preference':\n"
        "    study = compile_folder(pathlib.Path('studyapp/examples', name))\n"
        "    print(study.plan, study.design_hash, study.analysis_hash, study.script.consent_hash, study.warnings)"
    )
    environments = (os.environ | {"PYTHONHASHSEED": seed} for seed in "12")
    first, second = (
        subprocess.check_output([sys.executable, "-c", program], cwd=ROOT, env=env) for env in environments
    )
    assert first.count(b"Slot(") == 582 + 20 + 16
    assert first == second


def test_file_order_is_kept_and_shuffling_differs_by_person():
    def orders(setting):
        return {"".join(s.item for s in slot.screens) for slot in planned(0, BODY + setting, items=3, people=60).slots}

    assert orders("") == orders('order = "file"') == {"123"}
    assert len(orders('order = "shuffled"')) == 6


def test_cells_ignore_letter_case_but_ids_do_not():
    items = table("id text label topic / a A Yes Law / A B No law / b C No art")
    assert [cell.items for cell in compiled(items=items, head=assigning('cells = "topic"')).plan.cells] == [
        ("a", "A"),
        ("b",),
    ]
    assert len(compiled(items=items, head=assigning('cells = "id"')).plan.cells) == 3


def test_block_runs_only_in_its_arms():
    plan = planned(0, TWO_ARMS + BODY + BLOCK.replace("main", "extra") + 'arms = "on"', items=1)
    assert {s.cell.arm: [screen.block for screen in s.screens] for s in plan.slots} == {
        "on": ["main", "extra"],
        "off": ["main"],
    }


def test_mixed_in_check_takes_any_place_but_the_first():
    check = BLOCK.replace("main", "check") + 'mix_into = "main"\ndraw = { take = 1, file = "checks.csv" }'
    plan = planned(0, BODY + check, items=3, people=40, files={"checks.csv": table("text label / Check Yes")})
    assert {[screen.item for screen in slot.screens].index("checks.csv#1") for slot in plan.slots} == {1, 2, 3}


def test_join_crosses_or_matches_and_fills_in_one_pass():
    def filled(on):
        head = HEAD.replace('id = "id" }', f'id = "id", fill = "ask", join = {{ file = "prompts.csv"{on} }} }}')
        files = {"prompts.csv": table("pool ask / X <{text}> / y {TEXT}{1;2}")}
        study = compiled(head=head, items=table("id text label pool / 1 {label} Yes x / 2 B No y"), files=files)
        return {key: item.columns["ask"] for key, item in study.items.items()}

    assert filled(', on = "pool"') == {"1/1": "<{label}>", "2/2": "B{1;2}"}
    head = HEAD.replace('id = "id" }', 'id = "id", join = { file = "prompts.csv" } }')
    assert list(compiled(head=head, items=2, files={"prompts.csv": table("ask / p / q")}).items) == [
        "1/1",
        "1/2",
        "2/1",
        "2/2",
    ]


def test_draw_reaches_every_row_that_where_allows():
    assert {row["id"] for _, rows in draws("take = 2") for row in rows} == {f"c{n}" for n in range(1, 9)}


def test_draw_matches_or_differs_from_the_cell():
    found = draws('take = 1, match = "topic", differ = "label"')
    assert {(test["id"], row["id"]) for test, [row] in found} == {
        ("t1", "c2"),
        ("t1", "c4"),
        ("t2", "c5"),
        ("t2", "c7"),
        ("t2", "c8"),
    }


def test_draw_prefers_the_cells_value_and_does_without():
    found = draws('take = 2, prefer = "topic"', tests='["t1", "t3"]')
    assert {(test["topic"], row["topic"]) for test, rows in found for row in rows} == {
        ("x", "x"),
        ("z", "x"),
        ("z", "y"),
    }


def test_draw_keeps_to_one_group_that_can_be_balanced():
    found = draws('take = 2, same = ["topic", "set"], balance = "label"')
    assert {"".join(sorted(row["id"] for row in rows)) for _, rows in found} == {"c1c2", "c3c4", "c5c6"}


def test_draw_avoids_values_already_seen():
    having_c1 = {test["id"] for test, rows in draws('take = 4, unseen = "text"') if "c1" in [row["id"] for row in rows]}
    assert having_c1 == {"t2"}


def test_practice_block_never_draws_what_a_later_block_shows():
    plan = planned(
        0, QUESTION + BLOCK.replace("main", "practice") + "draw.take = 2\n" + BLOCK, items=4, each=2, people=5
    )
    assert {"".join(sorted(screen.item for screen in slot.screens)) for slot in plan.slots} == {"1234"}
