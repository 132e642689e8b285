"""Writes a mapping from what each column is for."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import PurePath
from typing import Any

import tomlkit

from annotation.authoring.rewriting import inline
from annotation.engine.tables import Saved
from annotation.importing.columns import Column
from annotation.importing.mapping import BUILT_IN, NUMBER, RATER
from annotation.importing.roles import MOST_LABELS, RATERS, SIDE_NAMES, Role, in_order, likely_models
from studytext.grouping import group_by
from studytext.matching import fold, is_among

Settings = dict[str, Any]
MOST_POINTS = 11  # Whole numbers that span more are no rating scale.
MQM = {"system", "doc", "seg_id", "rater", "source", "target", "category", "severity"}
TIE = re.compile(r"\b(tie[ds]?|draw|equal(ly)?|same|both|neither|none|no preference)\b|^=$", re.IGNORECASE)
ONE_RATER = re.compile(rf"(?:{'|'.join(RATERS.split())})[ _.-]?[^\W_]+", re.IGNORECASE)


def built_in(columns: Iterable[Column]) -> str:
    """Give the text of the ready-made mapping that fits, if one does."""
    return BUILT_IN["mqm"].read_text(encoding="utf-8") * ({fold(column.name) for column in columns} >= MQM)


def as_toml(settings: Settings) -> str:
    for question in settings["question"]:
        question |= {name: inline(value) for name, value in question.items() if isinstance(value, dict)}
    return tomlkit.dumps(settings)


def raters_in(columns: Sequence[Column], roles: Mapping[str, Role]) -> list[str]:
    of = _by_role(columns, roles)
    return list(_wide(of[Role.ONE_RATER])[0]) or [rater for column in of[Role.RATER][:1] for rater in column.values]


def draft(
    file: str, columns: Sequence[Column], roles: Mapping[str, Role], saved: Saved, models: Sequence[str] | None = None
) -> Settings:
    """`models` are the raters that are models. By default they are those whose names suggest it."""
    of, names = _by_role(columns, roles), _Names()
    raters, answers = _wide(of[Role.ONE_RATER])
    items = {names.of("system"): column.name for column in of[Role.SYSTEM][:1] if not of[Role.RANK]}
    items |= {names.of(column.name): column.name for column in of[Role.ITEM]}
    asked = [*_comparisons(of), *_answers(of, [*of[Role.ANSWER], *answers])]
    asked += [{"name": column.name, "kind": "text", "answer": column.name} for column in of[Role.COMMENT]]
    answering = (*of[Role.ANSWER], *of[Role.ONE_RATER], *of[Role.RANK])
    settings: Settings = {
        "title": PurePath(file).stem[:200],
        "encoding": saved.encoding,
        "header": list(saved.header),
        "raters": raters,
        "models": list(likely_models(raters_in(columns, roles)) if models is None else models),
        "missing": list(dict.fromkeys(value for column in answering for value in column.missing)),
    }
    settings = {name: value for name, value in settings.items() if value}
    settings |= {} if raters else {"worker": "".join(column.name for column in of[Role.RATER][:1])}
    asked = [question | {"name": names.of(question["name"])} for question in asked]
    return settings | ({"item": items} if items else {}) | {"question": asked or [{"name": "answer", "answer": ""}]}


class _Names(set[str]):
    def of(self, column: str) -> str:
        """Make a name from a column's, unlike any made before."""
        plain = re.sub(r"^(input|answer)\.", "", column.replace(NUMBER, "").replace(RATER, ""), flags=re.IGNORECASE)
        name = re.sub(r"[^a-z0-9]+", "_", plain.lower()).strip("_")[:40] or "answer"
        while name in self:
            name += "_2"
        self.add(name)
        return name


def _by_role(columns: Sequence[Column], roles: Mapping[str, Role]) -> dict[Role, list[Column]]:
    found = {role: [column for column in columns if roles.get(column.name) == role] for role in Role}
    return found | {role: in_order(found[role]) for role in (Role.SIDE, Role.SIDE_TEXT, Role.RANK, Role.PLACE)}


def _wide(columns: Sequence[Column]) -> tuple[list[str], list[Column]]:
    """Name the raters that have columns, and join those of each question under a name with {rater}."""
    found = [ONE_RATER.search(column.name) for column in columns]
    raters = [one[0] if one and all(found) else column.name for one, column in zip(found, columns, strict=True)]
    shapes = group_by(zip(columns, raters, strict=True), lambda pair: pair[0].name.replace(pair[1], RATER, 1))
    joined = [Column(shape, [cell for column, _ in own for cell in column.cells]) for shape, own in shapes.items()]
    return list(dict.fromkeys(raters)), joined


def _answers(of: Mapping[Role, list[Column]], columns: Sequence[Column]) -> Iterable[Settings]:
    gold = {"gold": of[Role.GOLD][0].name} if of[Role.GOLD] and len(columns) == 1 else {}
    for column in columns:
        if not of[Role.QUESTION] or len((which := of[Role.QUESTION][0]).values) > MOST_LABELS:
            yield {"name": column.name, **_kind(column), "answer": column.name, **gold}
            continue
        for name in which.values:
            cells = zip(column.cells, which.cells * len(column.cells), strict=False)
            own = Column(name, [cell for cell, asked in cells if fold(asked) == fold(name)])
            yield {"name": name, "where": {which.name: name}, **_kind(own), "answer": column.name, **gold}


def _kind(column: Column) -> Settings:
    if not (numbers := column.numbers):
        return {"kind": "text" if column.is_text or len(column.values) > MOST_LABELS else "choice"}
    if any(number % 1 for number in numbers) or not 0 < numbers[-1] - numbers[0] < MOST_POINTS:
        return {"kind": "number"}
    return {"kind": "likert", "scale": [min(1, int(numbers[0])), int(numbers[-1])]}


def _comparisons(of: Mapping[Role, list[Column]]) -> Iterable[Settings]:
    names = {role: [column.name for column in columns] for role, columns in of.items()}
    sides = {"sides": names[Role.SIDE]} if of[Role.SIDE] else {}
    if of[Role.BEST] or of[Role.WORST]:
        ends = {end.name.lower(): name for end in (Role.BEST, Role.WORST) for name in names[end][:1]}
        yield {"name": "choice", "kind": "best_worst", **sides, **_options(of[Role.BEST][:1], of[Role.SIDE]), **ends}
    if winners := of[Role.WINNER]:
        sides = sides or {"sides": [*names[Role.WINNER][:1], *names[Role.LOSER][:1]]}
        texts = {"texts": names[Role.SIDE_TEXT]} if of[Role.SIDE_TEXT] else {}
        yield from ({"name": "", "kind": "pick", **sides, **texts} | pick for pick in _picks(winners, of[Role.SIDE]))
    if of[Role.PLACE]:
        yield {"name": "rank", "kind": "rank", "order": names[Role.PLACE]}
    if len(of[Role.RANK]) > 1 and not of[Role.SYSTEM]:
        yield {"name": "rank", "kind": "rank", **sides, "ranks": names[Role.RANK]}
    else:
        system = {"system": names[Role.SYSTEM][0]} if of[Role.SYSTEM] else {}
        yield from ({"name": name, "kind": "rank", **system, "answer": name} for name in names[Role.RANK])


def _picks(winners: Sequence[Column], sides: Sequence[Column]) -> Iterable[Settings]:
    """One for each column of winners, unless together they tick one side, as winner_a and winner_b do."""
    ticked = {re.sub(r"^[^\W_]+[\W_](?=.)", "", column.name): column.name for column in winners}
    is_ticked = len(winners) > 1 and all(len(column.values) <= 2 for column in winners)
    for said in [Column("winner", list(ticked))] if is_ticked else winners:
        systems = [value for side in sides for value in side.values]
        ties = [value for value in said.values if sides and TIE.search(value) and not is_among(value, systems)]
        answer = {"ticked": ticked} if is_ticked else said.name
        yield {"name": said.name, **_options([said], sides), **({"tie": ties} if ties else {}), "answer": answer}


def _options(answers: Sequence[Column], sides: Sequence[Column]) -> Settings:
    """Say what the answers call the sides, unless they use the names of the systems or of their columns."""
    said = {fold(value): value for column in answers for value in column.values if not TIE.search(value)}
    known = {fold(name) for side in sides for name in (side.name, *side.values)}
    fitting = (own for names in SIDE_NAMES if set(own := names[: len(sides)]) >= said.keys())
    options = [] if said.keys() <= known else next(fitting, [])
    return {"options": [said.get(option, option) for option in options]} if options else {}
