"""What was chosen, whether right or not, and what people wrote in their own words."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from analysis.data.dataset import PEOPLE, Dataset
from analysis.data.exclusions import ticked
from analysis.data.factors import constant_for_each, factor, is_known, natural
from analysis.data.traits import Question
from analysis.measures.divisions import MOST_LEVELS, Division, divisions
from analysis.measures.means import scored_questions
from analysis.sections.parts import Canvas, Column, Figure, Finding, N, Part, Row, Section, Table, style
from analysis.sections.parts.cells import number
from analysis.sections.parts.charts import MOST_ROWS, name_rows
from analysis.sections.parts.tables import by_division
from studytext.grouping import group_by
from studytext.wording import counted, quoted

CHOICES = [
    *(Column("question", "Question"), Column("series", "Who"), Column("option", "Option")),
    *(Column("chosen", "Chosen", "count"), N, Column("share", "Share", "percent")),
]
CHOICE_NOTE = "n counts answers in the analysis. Where several options could be ticked, shares add up to over 100%."
MOST_DRAWN = 3
MOST_SHARES = 600  # Of one question in one table, for each to get an interval.
TEXT_NOTE = "Every answer of the people in the analysis, with contact details masked. Read them before you publish."


def build(data: Dataset) -> Section | None:
    surveyed = data.surveyed[~data.is_in_blocks(data.surveyed)]
    rows = pd.concat([data.answers, surveyed]) if len(surveyed) else data.answers
    questions = {name: data.question(name) for name in data.question_names}
    chosen = [name for name, question in questions.items() if question.is_choice]
    choices = [row for name in chosen for row in _choices(data, name, rows[rows["question"] == name])]
    chosen += [name for name, question in questions.items() if question.parts.get(name.split(".")[-1]) == "nominal"]
    # The text of a question with several parts makes sense only beside the others, in a section of its own.
    texts = [name for name, question in questions.items() if question.holds_free_text and not question.parts]
    written = rows[rows["person"] & rows["question"].isin(texts) & (rows["gold"] == "")]
    keyed = set(rows["question"][rows["gold"] != ""].unique())
    analysed = set((rows if data.is_survey else data.answers)["question"].unique())
    unscored = group_by((row for row in choices if row["series"] == PEOPLE), lambda row: row["question"])
    unscored = {name: own for name, own in unscored.items() if name not in keyed and len(own) <= MOST_ROWS}
    unscored = dict(sorted(unscored.items(), key=lambda one: one[0] not in analysed)[:MOST_DRAWN])
    figures = {name: _figure(questions[name], name, own) for name, own in unscored.items()}
    findings = [Finding(_in_words(name, unscored[name]), figures[name], name) for name in figures if name in analysed]
    parts: list[Part] = [
        *figures.values(),
        *[Table("choices", "How often each option was chosen", CHOICES, choices, CHOICE_NOTE, len(choices) > 12)]
        * bool(choices),
        *_broken_down(data, chosen, rows),
        *_closing(data, written[written["item"] == ""]),
        *_comments(data, written[written["item"] != ""]),
    ]
    return Section("Choices and free text" if len(written) else "Choices", parts, findings=findings) if parts else None


def _in_words(name: str, rows: list[Row]) -> str:
    first = sorted(rows, key=lambda row: -row["chosen"])[:MOST_DRAWN]
    shares = ", ".join(f"{number(row['share'], 'percent')} were {quoted(row['option'])}" for row in first)
    return f"Of {counted(rows[0]['n'], 'answer')} to {quoted(name)}, {shares}."


def _figure(question: Question, name: str, rows: list[Row]) -> Figure:
    caption = f"{quoted(question.label)} People only, and n = {rows[0]['n']:,}."
    return Figure(
        f"choices-{name}", f"Answers to {quoted(name)}", caption, partial(_draw, rows), 0.6 + 0.24 * len(rows)
    )


def _draw(rows: list[Row], canvas: Canvas) -> None:
    axes = canvas.subplots()
    bars = axes.barh(range(len(rows)), [row["share"] for row in rows], 0.7, color=style.tint(style.colour(0), 0.6))
    axes.bar_label(bars, [number(row["share"], "percent", 0) for row in rows], padding=3, size=6.5)
    name_rows(axes, [style.label(row["option"], 36) for row in rows])
    style.percent_axis(axes, "x", "Share of answers")


def _choices(data: Dataset, name: str, rows: pd.DataFrame) -> Iterator[Row]:
    for series in data.series:
        if len(answers := rows["answer"][rows["series"] == series]):
            for option, chose in _chosen(data.question(name), answers).items():
                share = {"chosen": int(chose.sum()), "n": len(answers), "share": float(chose.mean())}
                yield {"question": name, "series": series, "option": option} | share


def _broken_down(data: Dataset, names: list[str], answers: pd.DataFrame) -> Iterator[Table]:
    """Tabulate each option's share by the plan's columns. A question with a key gets accuracy instead."""
    scored = scored_questions(data)
    shares = (found for name in names if name not in scored for found in _divided_shares(data, name, answers))
    blank = Table("choices", "How often each option was chosen,", CHOICES, [], f"{CHOICE_NOTE} Intervals are 95%.")
    return by_division(data, blank, shares)


def _divided_shares(data: Dataset, name: str, answers: pd.DataFrame) -> Iterator[tuple[Division, list[Row]]]:
    given = answers[answers["question"] == name]
    chosen = _chosen(data.question(name), given["answer"])
    most = min(MOST_LEVELS, MOST_SHARES // max(len(chosen), 1))
    for division in (division for division in divisions(data, given) if name not in division.names):
        rows = [
            row | {"question": name, "option": option, "share": row["mean"]}
            for option, chose in chosen.items()
            for row in division.results(data, given.assign(chosen=chose, score=chose), ["chosen"], most=most)
        ]
        yield division, rows


def _chosen(question: Question, answers: pd.Series) -> dict[str, pd.Series]:
    """For each option, 1 where an answer chose it and 0 elsewhere. The options of a question's part are not listed."""
    held = {a: [a] if question.is_choice and not question.takes_many else ticked(a) for a in answers.unique()}
    met = natural({option for options in held.values() for option in options})
    options = dict.fromkeys([*(question.options if question.is_choice else ()), *met])
    return {option: answers.isin([a for a in held if option in held[a]]).astype(int) for option in options}


def _closing(data: Dataset, written: pd.DataFrame) -> Iterator[Table]:
    """Tabulate the free text of surveys: a row for each person, with the conditions that they were in."""
    if written.empty:
        return
    main = data.main[data.main["participant"].isin(written["participant"])]
    by = [name for name in data.plan.by if constant_for_each(data, main, name)]
    first = main.drop_duplicates("participant")
    first = first[["participant"]].assign(**{f"by.{name}": factor(data, first, name) for name in by})
    ordered = first.sort_values([*(f"by.{name}" for name in by), "participant"]).dropna()
    rows: dict[str, Any] = {row["participant"]: row for row in ordered.to_dict("records")}
    for who, question, answer in written.sort_values("position")[["participant", "question", "answer"]].to_numpy():
        rows.setdefault(who, {"participant": who})[f"answer.{question}"] = answer
    asked = [name for name in data.question_names if (written["question"] == name).any()]
    columns = [Column("participant", "Participant"), *(Column(f"by.{name}", name) for name in by)]
    columns += [Column(f"answer.{name}", data.question(name).label, "prose") for name in asked]
    yield Table("free-text", "Free-text answers", columns, list(rows.values()), TEXT_NOTE, folded=len(rows) > 25)


def _comments(data: Dataset, written: pd.DataFrame) -> Iterator[Table]:
    by = {f"by.{name}": name for name in data.plan.by if is_known(data, name)}
    columns = [Column("item", "Item"), *(Column(*pair) for pair in by.items()), Column("participant", "Participant")]
    columns.append(Column("answer", "Answer", "prose"))
    for name in (name for name in data.question_names if name in set(written["question"])):
        theirs = written[written["question"] == name].sort_values(["item", "participant", "position"])
        theirs = theirs.assign(**{key: factor(data, theirs, of).astype(object).fillna("") for key, of in by.items()})
        rows: Any = theirs[[column.key for column in columns]].to_dict("records")
        title = f"Answers to {quoted(data.question(name).label)}"
        yield Table(f"free-text-{name}", title, columns, rows, TEXT_NOTE, folded=len(rows) > 12)
