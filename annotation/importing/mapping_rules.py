"""Reads a mapping, and finds the mistakes in it that no single setting's type can."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from analysis.data.scales import points_of
from annotation.engine.problems import DesignError, Findings, Problem, suggest
from annotation.engine.questions import KINDS
from annotation.engine.questions.base import SIDES
from annotation.engine.spec.studyfile import NAME, parse_toml, read_settings
from annotation.engine.tables.decoding import read_text
from annotation.importing.mapping import MAIN, NUMBER, RATER, SURVEY, Mapping, Question
from studytext.matching import fold

MOST_POINTS = 1_001
Mistake = tuple[str, str]  # What is wrong, and the remedy.
# The settings that only some kinds have, each with a setting in a study file that shows those kinds.
ONLY_WITH = {
    **dict.fromkeys(["sides", "texts"], "systems"),
    **dict.fromkeys(["system", "ranks", "order"], "ties"),
    **dict.fromkeys(["column", "marked", "offsets", "category", "category_values", "none"], "categories"),
    **{name: name for name in ("tie", "values", "off_scale")},
}


def read_mapping(name: str, data: bytes, findings: Findings) -> Mapping:
    text, notes = read_text(name, data)
    findings.warnings += notes
    try:
        mapping = _respelt(read_settings(Mapping, parse_toml(text) if text.strip() else {}, None, findings))
        findings.raise_errors()
    except DesignError as error:
        raise in_file(name, error.problems) from None
    if problems := [Problem(f"{name}, {place}", what, remedy) for place, what, remedy in _mistakes(mapping)]:
        raise DesignError(*problems)
    return mapping


def in_file(name: str, problems: Sequence[Problem]) -> DesignError:
    """Restate problems that the study file's own rules found as being in the mapping."""
    return DesignError(*(replace(problem, place=problem.place.replace(NAME, name, 1)) for problem in problems))


def _respelt(mapping: Mapping) -> Mapping:
    """Spell each name of an item's value as `[item]` does."""
    spelling = {fold(name): name for name in mapping.item}

    def spelt(name: str) -> str:
        return name if name in mapping.item else spelling.get(fold(name), name)

    checks = (c.model_copy(update={"where": {spelt(name): c.where[name] for name in c.where}}) for c in mapping.check)
    asked = (q.model_copy(update={"column": spelt(q.column)}) if q.column else q for q in mapping.question)
    changes = {"id": tuple(map(spelt, mapping.id)), "check": tuple(checks), "question": tuple(asked)}
    return mapping.model_copy(update=changes)


def _mistakes(mapping: Mapping) -> Iterator[tuple[str, str, str]]:
    named = [("id", name) for name in mapping.id] + [("check", name) for one in mapping.check for name in one.where]
    for place, name in [*named, *((f'question "{q.name}"', q.column) for q in mapping.question if q.column)]:
        if name not in mapping.item:
            yield place, f'[item] has no "{name}"', suggest(name, mapping.item)
    if any(bool(source.column) == bool(source.ticked) for source in mapping.sources):
        yield "column", "a value needs one source", "Give each either column or ticked."
        return
    for kind, names in (("question", mapping.question), ("check", mapping.check)):
        taken = [*((MAIN, SURVEY) if kind == "check" else ()), *(entry.name for entry in names)]
        if len(set(taken)) < len(taken):
            yield kind, "a name is used twice, or is main or survey", "Give each a name of its own."
    if RATER in map(str.strip, mapping.columns) and not mapping.raters:
        yield "raters", f"{RATER} would stand for every column", 'List the raters\' columns: raters = ["...", "..."].'
    for question in mapping.question:
        if mistake := next(_question_mistakes(question, mapping.is_wide), None):
            yield f'question "{question.name}"', *mistake


def _question_mistakes(question: Question, is_wide: bool) -> Iterator[Mistake]:
    """Only the first is reported, so each check can rely on those before it."""
    for name in (name for name in ONLY_WITH if getattr(question, name) and not question.takes(ONLY_WITH[name])):
        yield f"a {question.kind} has no {name}", f'Write kind = "{_kind_with(ONLY_WITH[name])}", or remove it.'
    if question.many and not question.takes("many"):
        kind = _kind_with("many")
        yield f"only a {kind} can have many answers", f'Write kind = "{kind}", or remove many.'
    if question.gold and not question.traits.can_be_scored:
        yield f"a {question.kind} has no right answer", "Remove gold."
    yield from _source_mistakes(question)
    if is_wide and not all(RATER in name for source in question.given for name in source.columns):
        yield "all raters would get the same answer", f"Put {RATER} where the rater stands in its column's name."
    if question.gold and question.gold.repeats and not question.repeats:
        yield f"gold has {NUMBER} and answer has none", f"Put {NUMBER} where the answer's column has its number."
    if question.traits.compares_texts:
        yield from _side_mistakes(question)
    elif question.marks_words:
        yield from _mark_mistakes(question)
    else:
        yield from _scale_mistakes(question)


def _source_mistakes(question: Question) -> Iterator[Mistake]:
    if question.traits.parts:
        if question.answer or not (question.best and question.worst):
            yield "it needs best and worst, in place of answer", "Name the two columns that hold them."
    elif question.best or question.worst:
        yield f"a {question.kind} has no best or worst", 'Write kind = "best_worst", or remove them.'
    elif question.takes("ties"):
        ways = [way for way in (question.answer, question.ranks, question.order) if way]
        if len(ways) != 1 or (question.system and not question.answer):
            yield "it needs one of answer, ranks and order", "For a row with one rank, give answer and system."
    elif not question.answer:
        yield "answer is missing", 'Name the column that holds it: answer = "...".'


def _side_mistakes(question: Question) -> Iterator[Mistake]:
    count, fewest = len(question.sides), getattr(question.traits, "fewest_texts", 2)
    if question.takes("ties"):
        if count not in (0, len(question.ranks)):
            yield "sides needs as many columns in ranks", "List a rank's column for each side, or remove sides."
    elif count < fewest or len(question.options) not in (0, count):
        remedy = f"Name at least {fewest} columns in sides, and as many options if the answers name the sides."
        yield f"a {question.kind} needs a side for each option", remedy
    if count > len(SIDES):
        yield f"there are {count} sides, and the limit is {len(SIDES)}", "Give a ranking as a row for each system."
    if len(question.texts) not in (0, count):
        yield "texts needs a column for each of sides", "List them in the same order."


def _mark_mistakes(question: Question) -> Iterator[Mistake]:
    if not (question.column and question.options):
        yield "spans need column and options", "Name the [item] value that was marked, and list the severities."
    if bool(question.marked) == bool(question.offsets) or len(question.offsets) not in (0, 2):
        yield "spans need either marked or offsets", 'Write marked = "COLUMN", or offsets = ["start", "end"].'
    for weights in (question.values, *question.category_values.values()):
        if len(weights) not in (0, len(question.options)) or not all(isinstance(one, int | float) for one in weights):
            yield f"the weights do not fit the {len(question.options)} options", "Give a number for each option."


def _scale_mistakes(question: Question) -> Iterator[Mistake]:
    scale, is_likert = question.scale, question.takes("values")
    if question.is_number:
        if question.options or (scale and scale[0] >= scale[1]):
            yield "this scale cannot be used", "Write scale = [0, 100], and no options."
        return
    if scale and (question.options or not 0 < scale[1] - scale[0] < MOST_POINTS or scale[0] % 1 or scale[1] % 1):
        yield "this scale cannot be used", f"Write scale = [1, 5], with at most {MOST_POINTS:,} points and no options."
    if is_likert and len(question.offered) < 2:
        yield "a rating needs its scale", "Write scale = [1, 5], or list the options from lowest to highest."
    points = len(set(points_of(question.offered, question.values, question.off_scale))) if is_likert else 0
    if is_likert and points < 2:
        yield "fewer than two options are on the scale", "Add options, or take some out of off_scale."
    if len(question.values) not in (0, points, len(question.offered)):
        yield f"there are {len(question.values)} values for {points} options", "Give one for each option on the scale."


def _kind_with(setting: str) -> str:
    return next(name for name, kind in KINDS.items() if setting in kind.model_fields)
