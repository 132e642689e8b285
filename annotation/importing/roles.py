"""What a column can be for, and the likeliest purpose of each column of a table."""

import re
from collections.abc import Callable, Iterable, Sequence
from enum import StrEnum

from annotation.importing.columns import Column
from studytext.matching import fold


class Role(StrEnum):
    UNUSED = "Leave out"
    RATER = "Who answered"
    ITEM = "The item, or something about it"
    SYSTEM = "The system that was rated or ranked"
    ANSWER = "An answer: a rating, number or label"
    COMMENT = "An answer in the rater’s own words"
    ONE_RATER = "The answers of one rater"
    QUESTION = "Which question the row answers"
    GOLD = "The right answer"
    SIDE = "The system on one side"
    SIDE_TEXT = "The text on one side"
    WINNER = "The winner"
    LOSER = "The loser"
    RANK = "A rank"
    PLACE = "The system in first place, or the next"
    BEST = "The best"
    WORST = "The worst"


RATERS = "worker rater annotator judge voter participant subject user coder reviewer evaluator assessor respondent pid"
SYSTEMS = "system sys model method engine"
WINNERS = "winner won vote choice chosen preference preferred better outcome result"
ANSWERS = "label answer rating score judgment judgement verdict decision grade"
QUALITIES = "fluency adequacy coherence consistency relevance quality accuracy helpfulness overall confidence"
IDS = "id idx index no number item doc document prompt seg segment sentence pair question task turn trial round batch"
UNUSED = "time date timestamp tstamp duration seconds ms rt created updated unnamed ip email"
COMMENTS = "comments note notes feedback explanation reason"
PLACES = "first second third fourth fifth sixth seventh eighth ninth"
SIDE_NAMES = (list("abcdefghi"), list("123456789"), ["left", "right"], ["x", "y"], PLACES.split())
MODEL = re.compile(r"gpt|claude|gemini|gemma|llama|mi[sx]tral|qwen|deepseek|grok|prometheus|\bllm\b", re.IGNORECASE)
MOST_LABELS, MOST_QUESTIONS = 30, 12


def likely_models(raters: Iterable[str]) -> list[str]:
    return [rater for rater in raters if MODEL.search(rater)]


def in_order(columns: list[Column]) -> list[Column]:
    """Put columns in the order of the sides or places that their names give, if they all give one."""
    for names in SIDE_NAMES:
        places = {column: names.index(word) for column in columns for word in column.words if word in names}
        if len(set(places.values())) == len(columns):
            return sorted(columns, key=places.__getitem__)
    return columns


def guess_roles(columns: Sequence[Column]) -> dict[str, Role]:
    """Go from the surest signs to the weakest. What is left describes the item."""
    guess = _Guess(columns)
    is_wide = len(guess.left(lambda column: column.is_called(RATERS) and not column.is_only_called(RATERS))) > 2
    raters = guess.take(Role.RATER, lambda column: column.is_only_called(RATERS) and not column.is_unique, most=1)
    raters = raters or guess.take(Role.RATER, lambda column: column.is_only_called(RATERS), most=not is_wide)
    guess.take(Role.GOLD, lambda column: column.is_called("gold truth expected"), most=1)
    guess.take(Role.COMMENT, lambda column: column.is_called(COMMENTS) or _is_a_remark(column))
    if any(fold(column.name).startswith("answer.") for column in columns):
        guess.take(Role.ANSWER, lambda column: fold(column.name).startswith("answer.") and not column.is_text)
        guess.take(Role.COMMENT, lambda column: fold(column.name).startswith("answer."))
        guess.take(Role.UNUSED, lambda column: not fold(column.name).startswith("input."))
        return guess.roles()
    guess.take(Role.UNUSED, lambda column: column.is_called(UNUSED) or column.name.startswith("Assignment"))
    is_compared = guess.best_worst() or guess.pick() or guess.ranking()
    guess.take(Role.SYSTEM, lambda column: column.is_only_called(SYSTEMS) and not column.is_text, most=not is_compared)
    if not is_compared:
        guess.answers(raters)
    guess.leave_out_the_rest(raters)
    return guess.roles()


class _Guess:
    def __init__(self, columns: Sequence[Column]) -> None:
        self.columns, self.found = columns, dict[Column, Role]()

    def roles(self) -> dict[str, Role]:
        return {column.name: self.found.get(column, Role.ITEM) for column in self.columns}

    def left(self, fits: Callable[[Column], object] = bool) -> list[Column]:
        return [column for column in self.columns if column not in self.found and fits(column)]

    def called(self, names: str) -> list[Column]:
        return self.left(lambda column: column.is_called(names))

    def take(self, role: Role, fits: Callable[[Column], object], most: int | None = None) -> list[Column]:
        return self.give(role, self.left(fits)[:most])

    def give(self, role: Role, columns: list[Column]) -> list[Column]:
        self.found |= dict.fromkeys(columns, role)
        return columns

    def best_worst(self) -> bool:
        best, worst = self.called("best most"), self.called("worst least")
        if not (best and worst):
            return False
        self.found |= {best[0]: Role.BEST, worst[0]: Role.WORST}
        self.give(Role.SIDE, self._sides_of(best[0]))
        return True

    def pick(self) -> bool:
        if not (winners := self.left(lambda column: column.is_called(WINNERS) and not column.is_text)):
            return False
        ticks = [column for column in winners if set(map(fold, column.values)) <= {"0", "1", "true", "false"}]
        winners = ticks if len(ticks) > 1 else winners[:1]
        sides = self.take(Role.LOSER, lambda column: column.is_called("loser lost rejected"), most=1)
        if sides := sides or self.give(Role.SIDE, self._sides_of(*winners)):
            self.give(Role.WINNER, winners)
            self.give(Role.SIDE_TEXT, next((own for own in self._families() if own[0].is_text), [])[: len(sides)])
        return bool(sides)

    def ranking(self) -> bool:
        places = self.called(PLACES)
        if len(places) > 2:
            return bool(self.give(Role.PLACE, places))
        ranks = self.take(Role.RANK, lambda column: column.is_called("rank ranking ranks place"))
        if len(ranks) > 1:
            self.give(Role.SIDE, next((own for own in self._families() if len(own) == len(ranks)), []))
        elif ranks and ranks[0].numbers:
            named = self.left(lambda column: column.is_only_called(SYSTEMS))
            varied = self.left(lambda column: len(column.values) > 1)
            others = [column for column in varied if not column.is_called(IDS)] or varied
            self.give(Role.SYSTEM, (named or others[::-1])[:1])
        return bool(ranks)

    def answers(self, raters: Sequence[Column]) -> None:
        if not raters and len(named := self.left(lambda c: c.is_called(RATERS) and not c.is_only_called(RATERS))) > 1:
            self.give(Role.ONE_RATER, named)
            return
        found = self.left(lambda c: c.is_called(f"{ANSWERS} {QUALITIES}") and not (c.is_text or c.is_called("id no")))
        others = self.left(lambda column: column not in found and not column.is_called(IDS) and not column.is_text)
        others = [column for column in others if not self._describes(raters, column)]
        alike = [one for one in others if sum(_are_alike(one, other) for other in others) > 1]
        if not (raters or found) and alike:
            self.give(Role.ONE_RATER, alike)
            return
        found += [column for column in others if column.numbers and not _counts_up(column)]
        if len(self.give(Role.ANSWER, found or others[-1:])) == 1:
            names = "aspect criterion criteria dimension metric attribute question"
            self.take(Role.QUESTION, lambda c: c.words[:1] == c.words and c.is_called(names) and _is_few(c), most=1)
        self.take(Role.UNUSED, lambda column: column.is_called(ANSWERS) and column.is_called("id no"))

    def leave_out_the_rest(self, raters: Sequence[Column]) -> None:
        """Drop what would split one item into several: a rater's own details, a side's, and a row's number."""
        sides = [column for column, role in self.found.items() if role in (Role.SIDE, Role.WINNER, Role.LOSER)]
        self.take(Role.UNUSED, lambda column: self._describes(raters, column))
        self.take(Role.UNUSED, lambda column: any(column.follows(one) and one.follows(column) for one in sides))
        if raters and len(self.left()) > 1:
            self.take(Role.UNUSED, lambda column: column.is_unique and _counts_up(column), most=1)

    def _describes(self, raters: Sequence[Column], column: Column) -> bool:
        is_design = column.is_called(f"condition group arm {IDS} {SYSTEMS}") or len(column.values) == 1
        return not is_design and any(2 * len(one.values) <= len(one.cells) and column.follows(one) for one in raters)

    def _sides_of(self, *chosen: Column) -> list[Column]:
        """Find the columns that an answer names, or that hold what it names. Or else those that are numbered."""
        said = set(map(fold, chosen[0].values))
        others = self.left(lambda column: column not in chosen)
        named = [column for column in others if fold(column.name) in said]
        holding = [one for one in others if not one.numbers and any(map(_is_same, one.cells, chosen[0].cells))]
        families = [own for own in self._families() if not set(own) & set(chosen)]
        families.sort(key=lambda own: (not own[0].is_called(SYSTEMS), own[0].is_text))
        return next((own for own in (named, holding, *families) if len(own) > 1), [])

    def _families(self) -> list[list[Column]]:
        """Find the columns whose names differ only in a side, such as model_a and model_b."""
        found: dict[tuple[str, ...], list[Column]] = {}
        for names in SIDE_NAMES:
            for column in self.called(" ".join(names)):
                found.setdefault((names[0], *(word for word in column.words if word not in names)), []).append(column)
        return [own for own in found.values() if len(own) > 1]


def _is_a_remark(column: Column) -> bool:
    """A comment can also be what was rated, but then every row has one."""
    return column.is_called("comment") and not all(column.cells)


def _is_few(column: Column) -> bool:
    return len(column.values) <= MOST_QUESTIONS and not (column.numbers or column.is_text)


def _is_same(cell: str, other: str) -> bool:
    return bool(cell) and cell == other


def _are_alike(one: Column, other: Column) -> bool:
    """Whether two columns could hold two raters' answers to one question."""
    if one.numbers and other.numbers:
        return not (_counts_up(one) or _counts_up(other))
    return len(one.values) <= MOST_LABELS and not set(map(fold, one.values)).isdisjoint(map(fold, other.values))


def _counts_up(column: Column) -> bool:
    """Whether it numbers the rows or the items."""
    numbers = column.numbers
    is_sorted = [str(number) for number in numbers] == column.values
    return len(numbers) > 2 and is_sorted and (column.is_unique or len(numbers) > MOST_LABELS)
