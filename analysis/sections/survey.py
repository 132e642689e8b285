"""What was chosen, whether right or not, and what people wrote in their own words."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import pandas as pd

from analysis.dataset import Dataset
from analysis.exclusions import ticked
from analysis.factors import constant_for_each, factor, natural
from analysis.report.parts import Column, Section, Table
from analysis.wording import quoted

Row = dict[str, Any]
CHOICES = [
    *(Column("question", "Question"), Column("series", "Who"), Column("option", "Option")),
    *(Column("chosen", "Chosen", "count"), Column("n", "n", "count"), Column("share", "Share", "percent")),
]
CHOICE_NOTE = "n counts answers in the analysis. Where several options could be ticked, shares add up to over 100%."
TEXT_NOTE = "Every answer of the people in the analysis, as written. Read them for personal details before you publish."


def build(data: Dataset) -> Section | None:
    kept = data.kept("responses")
    surveyed = kept[(kept["item"] == "") & (kept["outcome"] == "answered")]
    rows = pd.concat([data.answers, surveyed[~surveyed.index.isin(data.answers.index)]])
    choices = [row for name in _of_kind(data, "choice") for row in _choices(data, name, rows[rows["question"] == name])]
    written = rows[rows["person"] & rows["question"].isin(_of_kind(data, "text")) & (rows["gold"] == "")]
    parts = [
        *[Table("choices", "How often each option was chosen", CHOICES, choices, CHOICE_NOTE, len(choices) > 12)]
        * bool(choices),
        *_closing(data, written[written["item"] == ""]),
        *_comments(data, written[written["item"] != ""]),
    ]
    return Section("answers", "Choices and free text" if len(written) else "Choices", parts) if parts else None


def _of_kind(data: Dataset, kind: str) -> list[str]:
    return [name for name in data.question_names if data.question(name).get("kind") == kind]


def _choices(data: Dataset, name: str, rows: pd.DataFrame) -> Iterator[Row]:
    question = data.question(name)
    for series in data.series:
        answers = rows["answer"][rows["series"] == series]
        counts = Counter(
            option for answer in answers for option in (ticked(answer) if question.get("many") else [answer])
        )
        for option in dict.fromkeys([*question.get("options", []), *natural(counts)]) if len(answers) else ():
            share = {"chosen": counts[option], "n": len(answers), "share": counts[option] / len(answers)}
            yield {"question": name, "series": series, "option": option} | share


def _closing(data: Dataset, written: pd.DataFrame) -> Iterator[Table]:
    """A row for each person, with the conditions that they were in."""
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
    columns += [Column(f"answer.{name}", data.question(name).get("label", name), "prose") for name in asked]
    yield Table("free-text", "Free-text answers", columns, list(rows.values()), TEXT_NOTE, folded=len(rows) > 25)


def _comments(data: Dataset, written: pd.DataFrame) -> Iterator[Table]:
    columns = [Column("item", "Item"), Column("participant", "Participant"), Column("answer", "Answer", "prose")]
    for name in (name for name in data.question_names if name in set(written["question"])):
        theirs = written[written["question"] == name].sort_values(["item", "participant", "position"])
        rows: Any = theirs[[column.key for column in columns]].to_dict("records")
        title = f"Answers to {quoted(data.question(name).get('label', name))}"
        yield Table(f"free-text-{name}", title, columns, rows, TEXT_NOTE, folded=len(rows) > 12)
