"""Decides which outputs meet in a set: each about equally often, and so that all systems are linked."""

import heapq
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import combinations
from math import comb
from random import Random

from studytext.grouping import group_by

Members = tuple[int, ...]  # Outputs, by their numbers.
Entry = tuple[int, float, int]  # How often an output had been shown, a tie-breaker, and the output.
CANDIDATES, MOST_PASSED = 12, 200  # For each place in a set. More would balance little better, and take longer.
TRIES = 200
SWAPS_EACH, MOST_SWAPS = 60, 100_000


class Links:
    """Which systems are linked by a chain of meetings."""

    def __init__(self, meetings: Iterable[Iterable[Hashable]] = ()) -> None:
        self._above: dict[Hashable, Hashable] = {}
        for systems in meetings:
            self.join(systems)

    def part_of(self, system: Hashable) -> Hashable:
        while (above := self._above.setdefault(system, system)) != system:
            self._above[system] = system = self._above[above]
        return system

    def join(self, systems: Iterable[Hashable]) -> None:
        first, *others = map(self.part_of, systems)
        self._above.update(dict.fromkeys(others, first))

    @property
    def parts(self) -> list[list[Hashable]]:
        """The linked systems, the largest part first."""
        return sorted(group_by(list(self._above), self.part_of).values(), key=len, reverse=True)


def draw_sets(
    groups: Sequence[Members], systems: Sequence[int], size: int, appearances: int, seed: int, kept: Sequence[Members]
) -> list[Members]:
    """Make the sets to add to those in `kept`. No two are the same, and none has a system twice.

    `groups` are the outputs that may meet, each with `size` systems or more. `systems` has each output's system.
    """
    draw = _Draw(systems, size, Random(f"{seed}/sets"), kept)
    found = [list(draw.fill(group, appearances)) for group in groups]
    evened = draw.evened(found)
    links = [Links(map(draw.systems_in, every)) for every in ([*kept, *_flat(one)] for one in (found, evened))]
    draw.links, chosen = (links[1], evened) if len(links[1].parts) <= len(links[0].parts) else (links[0], found)
    new = [*_flat(chosen), *_flat(map(draw.bridges, groups))]
    return [tuple(draw.rng.sample(members, size)) for members in new]


class _Draw:
    def __init__(self, systems: Sequence[int], size: int, rng: Random, kept: Sequence[Members]) -> None:
        self.systems, self.size, self.rng = systems, size, rng
        self.links, self.sets = Links(), set[Members]()
        self.shown, self.system_shown = Counter[int](), Counter[int]()
        self.met, self.systems_met = Counter[Members](), Counter[Members]()
        for members in kept:
            self._add(members)

    def systems_in(self, members: Iterable[int]) -> list[int]:
        return [self.systems[output] for output in members]

    def fill(self, group: Members, appearances: int) -> Iterator[Members]:
        """Finish one output at a time, with the partners that lack most. For pairs that is exact (Havel and Hakimi)."""
        wanted, rivals = min(appearances, comb(len(group) - 1, self.size - 1)), self._by_system(group)
        waiting = sorted(map(self._entry, group))
        for output in self.rng.sample(group, len(group)):
            while self.shown[output] < wanted:
                if not (members := self._best_around(output, waiting) or self._any_around([output], rivals)):
                    break
                yield self._add(members)

    def evened(self, found: list[list[Members]]) -> list[list[Members]]:
        """Swap outputs between two sets of a group, wherever systems then meet no less evenly."""
        evened = [list(sets) for sets in found]
        places = [(sets, index) for sets in evened if len(sets) > 1 for index in range(len(sets))]
        for _ in range(min(MOST_SWAPS, SWAPS_EACH * len(places))):
            sets, one = self.rng.choice(places)
            other = self.rng.randrange(len(sets))
            sets[one], sets[other] = self._swapped(sets[one], sets[other])
        return evened

    def bridges(self, group: Members) -> Iterator[Members]:
        """Add sets until all of a group's systems are linked."""
        rivals = self._by_system(group)
        for place, output in enumerate(group):
            if self._part(output) != self._part(group[0]):
                linked = min(self.rng.sample(group[:place], min(place, CANDIDATES)), key=self.shown.__getitem__)
                yield from map(self._add, filter(None, [self._any_around([output, linked], rivals)]))

    def _by_system(self, group: Members) -> list[list[int]]:
        return list(group_by(group, self.systems.__getitem__).values())

    def _entry(self, output: int) -> Entry:
        return self.shown[output], self.rng.random(), output

    def _best_around(self, output: int, waiting: list[Entry]) -> Members | None:
        members = [output]
        while len(members) < self.size:
            if not (candidates := self._least_shown(members, waiting)):
                return None
            members.append(min(candidates, key=lambda candidate: self._cost(candidate, members)))
        return tuple(members)

    def _any_around(self, members: list[int], rivals: list[list[int]]) -> Members | None:
        """Complete a set at random, for when the least shown outputs make none that is new."""
        others = [outputs for outputs in rivals if self._fits(outputs[0], members)]
        for _ in range(TRIES):
            found = (*members, *map(self.rng.choice, self.rng.sample(others, self.size - len(members))))
            if tuple(sorted(found)) not in self.sets:
                return found
        return None

    def _least_shown(self, members: list[int], waiting: list[Entry]) -> list[int]:
        """List some of the outputs that could join these, and have been shown least. `waiting` is a heap of all."""
        passed, found = list[int](), list[int]()
        while waiting and len(found) < CANDIDATES and len(passed) < MOST_PASSED:
            times, _, output = waiting[0]
            if times < self.shown[output]:
                heapq.heapreplace(waiting, self._entry(output))
                continue
            if found and times > self.shown[found[0]]:
                break
            passed.append(heapq.heappop(waiting)[-1])
            found += [output] * (self._fits(output, members) and tuple(sorted([*members, output])) not in self.sets)
        for output in passed:
            heapq.heappush(waiting, self._entry(output))
        return found

    def _fits(self, output: int, members: Iterable[int]) -> bool:
        return self.systems[output] not in self.systems_in(members)

    def _cost(self, output: int, members: list[int]) -> tuple[int, ...]:
        system = self.systems[output]
        return (
            self._part(output) in map(self._part, members),
            self.system_shown[system] - self.shown[output],
            sum(self.systems_met[_pair(system, other)] for other in self.systems_in(members)),
            sum(self.met[_pair(output, other)] for other in members),
        )

    def _part(self, output: int) -> Hashable:
        return self.links.part_of(self.systems[output])

    def _swapped(self, one: Members, other: Members) -> tuple[Members, Members]:
        a, b = self.rng.choice(one), self.rng.choice(other)
        rest, others = [m for m in one if m != a], [m for m in other if m != b]
        new = tuple(sorted([*rest, b])), tuple(sorted([*others, a]))
        if new[0] in self.sets or new[1] in self.sets or not (self._fits(b, rest) and self._fits(a, others)):
            return one, other
        moves = [(a, m, -1) for m in rest] + [(b, m, -1) for m in others]
        moves += [(b, m, 1) for m in rest] + [(a, m, 1) for m in others]
        if sum(self._meet(*move) for move in moves) > 0:
            for x, y, step in moves:
                self._meet(x, y, -step)
            return one, other
        self.sets.difference_update((one, other))
        self.sets.update(new)
        return new

    def _meet(self, one: int, other: int, step: int) -> int:
        """Count one meeting more or fewer. Returns the change in the sum of squared counts, which is least if even."""
        outputs, systems = _pair(one, other), _pair(self.systems[one], self.systems[other])
        change = 2 * step * (self.met[outputs] + self.systems_met[systems] + step)
        self.met[outputs] += step
        self.systems_met[systems] += step
        return change

    def _add(self, members: Members) -> Members:
        self.sets.add(ordered := tuple(sorted(members)))
        self.shown.update(members)
        self.system_shown.update(self.systems_in(members))
        self.links.join(self.systems_in(members))
        for one, other in combinations(members, 2):
            self._meet(one, other, 1)
        return ordered


def _pair(one: int, other: int) -> Members:
    return (one, other) if one < other else (other, one)


def _flat(groups: Iterable[Iterable[Members]]) -> Iterator[Members]:
    return (members for sets in groups for members in sets)
