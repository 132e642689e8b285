"""Reads the answers that compare systems: picks, rankings and best-worst choices."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from annotation.engine.problems import Problem, quoted
from annotation.engine.questions.keys import alternatives
from annotation.importing.cells import Cells, mapped
from annotation.importing.mapping import Question, Source
from annotation.importing.screens import Answer
from studytext.matching import fold, is_among, read_number, same_value, whole
from studytext.wording import counted

RANK_OF = re.compile(r"^rank(ing)?[\W_]+(?=.)|(?<=.)[\W_]+rank(ing)?$", re.IGNORECASE)  # Beside a system in a header.
MEND = "Mend or delete this row."


class Comparisons:
    """One question's. A system keeps the first spelling of its name."""

    def __init__(self, question: Question) -> None:
        self.question, self.names = question, dict[str, str]()
        self.doubts: dict[str, list[str]] = {}  # The places of the rows that are kept although they look wrong.

    def read(self, row: Cells) -> list[Answer]:
        question = self.question
        sides = self._named(map(row.value, question.sides))
        lengths = tuple(len(row.value(source)) for source in question.texts)
        shown = Answer(question, "", sides=sides, lengths=lengths)
        if question.traits.parts:
            return self._ends(row, replace(shown, sides=tuple(filter(None, sides))))
        if question.traits.level == "ranking":
            return self._ranks(row, shown)
        if not all(sides) or len(set(sides)) < len(sides):
            raise row.refusal(f'the sides of "{question.name}" are {quoted(sides)}', f"Each needs its own name. {MEND}")
        given = self._choice(row, question.given[0], sides)
        side = sides.index(given) if given in sides and question.has_sides else None
        gold = self._gold(row, question.gold, sides) if question.gold else ()
        return [replace(shown, given=given, gold=gold, side=side)]

    def warnings(self) -> Iterator[Problem]:
        for what, places in self.doubts.items():
            where = f"{counted(len(places), 'row')}, starting here"
            yield Problem(
                places[0], f"{what} in {where}", "They are counted as they are. Delete any that are mistakes."
            )

    def _named(self, cells: Iterable[str]) -> tuple[str, ...]:
        return tuple(name and self.names.setdefault(fold(name), name) for name in map(whole, cells))

    def _gold(self, row: Cells, source: Source, sides: tuple[str, ...]) -> tuple[str, ...]:
        cell, known = row.value(source), (*self.question.side_options, *self.question.tie, *sides)
        parts = [cell] if is_among(cell, known) else [mapped(source, part) for part in alternatives(cell)]
        return tuple(dict.fromkeys(filter(None, (self._choice(row, source, sides, part) for part in parts))))

    def _choice(self, row: Cells, source: Source, sides: tuple[str, ...], part: str | None = None) -> str:
        """Find the system that a cell or its `part` means, by its side's option or its name. A tie stays as it is."""
        if not (said := row.value(source) if part is None else part).strip():
            return ""
        question = self.question
        options = dict(zip(question.side_options, sides, strict=False)) | {tie: tie for tie in question.tie}
        if (option := same_value(said, options)) is not None:
            return options[option]
        if not question.options and (name := self.names.get(fold(whole(said)))) in sides:
            return str(name)
        what = f"{row.name_of(source)} gives {quoted([said])}, which is not an option"
        settings = "options, tie or map" if question.takes("tie") else "options or map"
        known = quoted([*options, *sides * (not question.options)])
        raise row.refusal(what, f'Add it to the {settings} of "{question.name}", or to missing. It can be {known}.')

    def _ends(self, row: Cells, shown: Answer) -> list[Answer]:
        question, sides = self.question, shown.sides
        ends = [self._choice(row, source, sides) for source in question.given]
        if any(ends) and not all(ends):
            raise row.refusal(f'"{question.name}" has only one of its best and its worst', MEND)
        doubts = {"the best is also the worst": ends[0] and ends[0] == ends[1]}
        doubts["one thing stands on two sides"] = len(set(sides)) < len(sides)
        for what in filter(doubts.get, doubts):
            self.doubts.setdefault(what, []).append(row.assignment.place)
        return [
            replace(shown, given=given, side=sides.index(given) if given else None, part=part)
            for part, given in zip(question.traits.parts, ends, strict=True)
        ]

    def _ranks(self, row: Cells, shown: Answer) -> list[Answer]:
        names, ranks = zip(*self._placed(row, shown.sides), strict=True)
        systems, answers = self._named(names), []
        for place, (system, rank) in enumerate(zip(systems, ranks, strict=True)):
            if rank and (not system or systems.count(system) > 1):
                raise row.refusal(f'"{self.question.name}" ranks {quoted(systems)}', f"Each needs its own name. {MEND}")
            if rank:
                answers.append(replace(shown, given=rank, system=system, side=place if shown.sides else None))
        return answers or [shown]

    def _placed(self, row: Cells, sides: tuple[str, ...]) -> list[tuple[str, str]]:
        """List the systems in a row with their ranks, which are blank where there is none."""
        question = self.question
        if question.ranks:
            names = sides or [RANK_OF.sub("", row.name_of(source)) for source in question.ranks]
            return [(name, _rank(row, source)) for name, source in zip(names, question.ranks, strict=True)]
        if question.system and question.answer:
            return [(row.value(question.system), _rank(row, question.answer))]
        places = [[row.value(source)] for source in question.order]
        if question.answer:
            places = [tied.split("=") for tied in row.value(question.answer).split(">")]
            if sum(map(len, places)) == 1 and (said := places[0][0].strip()):
                what = f"{row.name_of(question.answer)} is {quoted([said])}, which is no order such as A > B = C"
                raise row.refusal(what, 'If a row has one rank, name the column of what was ranked: system = "...".')
        return [(name, str(rank) if name.strip() else "") for rank, tied in enumerate(places, 1) for name in tied]


def _rank(row: Cells, source: Source) -> str:
    if not (said := row.value(source).strip()):
        return ""
    if (rank := read_number(said.removesuffix("."))) is None or rank < 0:
        what = f"{row.name_of(source)} is {quoted([said])}, which is not a rank"
        raise row.refusal(what, "Write 1 for the best, or list this value under missing.")
    return f"{rank.normalize():f}"
