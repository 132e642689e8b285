"""Random edits, exclusions, voids, refills and drop-outs leave a live study's sample exact and its counts equal."""

from collections import Counter
from contextlib import suppress
from random import Random

import pytest

from analysis.sections import agreement
from analysis.sections.participants import coverage
from annotation.authoring.checklist import Stage, stage_of
from annotation.models import Assignment, Exclusion
from annotation.money.cost_estimates import quote
from annotation.participation import progress, slots
from annotation.privacy import withdrawal
from annotation.results import exclusions, refills
from tests.analysis.frames import rows_of
from tests.studies.edits.live import ANIMALS, THINGS, rows, truthfully
from tests.support.studies import answer

STEPS = 30
SPELLINGS = [["Alive", "Lifeless"], ["Alive", "Lifless"], ["Allive", "Lifeless"]]


class History:
    def __init__(self, live, seed):
        self.rng = rng = Random(seed)
        self.unused = rng.sample(ANIMALS[2:] + THINGS[2:], 8)
        self.settings = {"ids": rng.random() < 0.5, "each": rng.choice([None, 1, 2, 3]), "question": ""}
        self.live = live(options=SPELLINGS[0], **self.settings)

    def step(self):
        people = [self.finish] * 5 + [self.begin, self.begin, self.wait, self.come_back, self.come_back]
        decisions = [self.exclude, self.exclude, self.refill, self.refill, self.void, self.withdraw]
        edits = [self.add, self.remove, self.reorder, self.replace, self.respell, self.reword, self.retitle, self.grow]
        action = self.rng.choice(self.rng.choices([people, decisions, edits], [5, 3, 2])[0])
        with suppress(slots.Full):
            action()

    def someone(self, *states):
        people = list(self.live.study.assignments.filter(state__in=states).order_by("pk"))
        return self.rng.sample(people, min(1, len(people)))

    @property
    def items(self):
        return list(self.live.settings["items"])

    def finish(self):
        self.live.take()

    def begin(self):
        answer(self.live.arrive(), 0, truthfully)

    def wait(self):
        self.live.clock.advance(minutes=11)

    def come_back(self):
        for person in self.someone("active", "expired"):
            answer(person, choose=truthfully)

    def exclude(self):
        for person in self.someone("completed"):
            exclusions.exclude(person, "Pasted text")

    def refill(self):
        refills.refill(self.live.study)

    def void(self):
        for person in self.someone("completed"):
            slots.void(person, "A duplicate")

    def withdraw(self):
        for person in self.someone("completed", "active", "surplus"):
            withdrawal.withdraw(person)

    def add(self):
        items = self.items
        items[(place := self.rng.randint(0, len(items))) : place] = rows(*self.unused[:1])
        del self.unused[:1]
        self.live.edit(items=items)

    def remove(self):
        if len(items := self.items) > 2:
            items.pop(self.rng.randrange(len(items)))
            self.keeping_places(items=items)

    def reorder(self):
        self.keeping_places(items=self.rng.sample(self.items, len(self.items)))

    def replace(self):
        if self.unused:
            items, place = self.items, self.rng.randrange(len(self.items))
            items[place] = rows(self.unused.pop())[0] | {"id": items[place]["id"]}
            self.live.edit(items=items)

    def respell(self):
        self.keeping_places(True, options=self.rng.choice(SPELLINGS))

    def reword(self):
        self.live.edit(label=f"Is it alive, {self.rng.random()}?")

    def retitle(self):
        self.keeping_places(instructions=f"Read with care, {self.rng.random()}.")

    def grow(self):
        self.live.edit(people=min(4, self.live.settings["people"] + 1))

    def keeping_places(self, minor=False, **changes):
        before = self.live.open_slots
        assert self.live.edit(minor, **changes).reopened == 0
        assert self.live.open_slots <= before

    def cells(self):
        """Counted from the rows themselves: usable people, people under way and open slots."""
        version, excluded = self.live.study.version, set(Exclusion.objects.values_list("assignment", flat=True))
        found = {cell: Counter() for cell in version.slots.values_list("cell", flat=True)}
        for slot in version.slots.prefetch_related("assignments"):
            holders = [person for person in slot.assignments.all() if person.state in Assignment.HOLDING]
            assert not (holders and slot.is_open)
            found[slot.cell].update(person.state for person in holders if person.pk not in excluded)
            found[slot.cell].update(["open"] * slot.is_open)
            found[slot.cell].update("surplus" for person in slot.assignments.all() if person.state == "surplus")
        return found

    def check_places(self):
        wanted, cells = self.live.settings["people"], self.cells()
        for cell in cells.values():
            assert cell["open"] <= max(0, wanted - cell["completed"] - cell["active"])
            assert not cell["surplus"] or cell["completed"] + cell["active"] >= wanted
        assert self.live.tally.needed == sum(max(0, wanted - cell["completed"]) for cell in cells.values())

    def check_every_count_agrees(self):
        live, data = self.live, self.live.data()
        reported = next(part for part in coverage.parts(data, data.participants) if getattr(part, "key", "") == "cells")
        page = progress.by_cell(live.study, self.cells())
        assert {row["cell"]: row["short"] for row in reported.rows} == {name: page[name].needed for name in page}
        to_refill = sum(cell.missing for cell in refills.short_cells(live.study))
        under_way = sum(cell["active"] for cell in self.cells().values())
        assert live.tally.needed <= to_refill + under_way + quote(live.study).places
        assert (stage_of(live.study, live.tally) == Stage.COMPLETE) == (live.tally.needed == 0)


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 12))])
def test_any_history_ends_with_an_exact_sample_on_which_everyone_agrees(live, seed):
    history = History(live, seed)
    for _ in range(STEPS):
        history.step()
        history.check_places()
    history.wait()
    history.check_every_count_agrees()
    study = history.live
    needed = study.tally.needed

    history.refill()

    assert len(study.fill()) == needed
    history.check_every_count_agrees()
    assert stage_of(study.study, study.tally) == Stage.COMPLETE
    data, wanted = study.data(), study.settings["people"]
    counted = data.participants[~data.participants["excluded"] & (data.participants["current_cell"] != "")]
    answers = data.answers[data.answers["participant"].isin(counted["participant"])]
    each = Counter(answers["item.text"][answers["question"] == "answer"])
    assert {each[row["text"]] for row in history.items} == {wanted}
    assert (data.answers.groupby("item")["item.text"].nunique() == 1).all()
    for row in rows_of(agreement.build(data), "agreement"):
        assert not row["items"] or row["observed"] == 1
        assert row["krippendorff_alpha"].value == 1 or row["krippendorff_alpha"].value.reason
