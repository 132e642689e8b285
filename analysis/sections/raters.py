"""How far each person agrees with the others, so that a careless one can be seen. It excludes nobody."""

from collections.abc import Iterator

import numpy as np

from analysis.measures.judgements import ClosedQuestion
from analysis.sections.parts import Column, LazyRows, N, Row, Table
from analysis.stats.estimates import NotDefined, is_defined
from analysis.stats.raters import with_the_others
from analysis.stats.resampling import codes_of

FEWEST_ANSWERS, MOST_LISTED = 2, 200
COLUMNS = [
    *(Column("question", "Question"), Column("participant", "Participant"), N),
    *(Column("agreement", "Agreement", "number"), Column("same", "Same answer", "percent")),
    Column("leniency", "Above the others", "number"),
]
NOTE = (
    "The lowest is first. n counts a person’s answers to items that someone else answered too. Agreement is 1 if they "
    "always match the others, and about 0 if they answer at random or always alike. With a small n it is very "
    "uncertain. The last column is their rating less the others’ mean. raters.csv has everyone."
)
NO_SPREAD = NotDefined("every answer is the same")


def tables(questions: list[ClosedQuestion]) -> Iterator[Table]:
    found = [rows for question in questions if (rows := _rows(question))]
    if not found:
        return
    most = max(5, MOST_LISTED // len(found))
    lowest = [row for rows in found for row in rows[:most]]
    yield Table("rater-agreement", "Each person’s agreement with the others", COLUMNS, lowest, NOTE, len(lowest) > 12)
    yield Table("raters", "Everyone’s agreement with the others", COLUMNS, LazyRows.joined(found), data_file=True)


def _rows(question: ClosedQuestion) -> LazyRows | None:
    level, rows = question.rated
    rows = rows[rows.duplicated("unit", keep=False)]
    if rows.empty or len(names := sorted(rows["participant"].unique())) < 2:
        return None
    given = codes_of(rows["answer"]) if level == "nominal" else rows["value"].to_numpy(float)
    each = with_the_others(given, codes_of(rows["unit"]), codes_of(rows["participant"]), level)
    order = [
        index
        for index in np.argsort(each.agreement.round(9), kind="stable").tolist()
        if each.n[index] >= FEWEST_ANSWERS
    ]

    def row(place: int) -> Row:
        index = order[place]
        agreement, leniency = (round(float(one[index]), 10) for one in (each.agreement, each.leniency))
        return {
            "question": question.name,
            "participant": names[index],
            "n": int(each.n[index]),
            "agreement": agreement if is_defined(agreement) else NO_SPREAD,
            "same": None if level == "interval" else float(each.same[index]),
            "leniency": leniency if is_defined(leniency) else None,
        }

    return LazyRows(len(order), row)
