"""The tables of studies whose items a model writes. Other studies export their headers alone."""

from annotation.services.export.answers import ITEM
from annotation.services.export.attempts import PARTICIPANT
from annotation.services.export.table import Column, Table

FORMAT = Column("format", "string", "The rationale's format.")

FEEDBACK = Table(
    "feedback.csv",
    "One row for each critique of a rationale.",
    [
        *(PARTICIPANT, ITEM, FORMAT),
        Column("location", "string", "Where in the rationale the error is."),
        Column("issue", "string", "The kind of error."),
        Column("description", "string", "The error, in the person's words."),
        Column("suggestion", "string", "How the person would mend it."),
        Column("leaked", "integer", "1 if the critique gives the answer away, and otherwise 0."),
    ],
)

GENERATIONS = Table(
    "generations.csv",
    "One row for each rationale or answer that a model wrote.",
    [
        Column("example", "string", "The example's id."),
        FORMAT,
        Column("step", "string", "rationale, answer, revised_rationale or revised_answer."),
        Column("text", "string", "What the model wrote."),
        Column("outcome", "string", "How the model's reply ended."),
        Column("gold", "string", "The example's right answer."),
        Column("correct", "integer", "1 if an answer matches gold, 0 if not, or blank."),
        Column("f1", "number", "An answer's overlap with gold, from 0 to 1."),
        Column("model", "string", "The model's name."),
    ],
)

TABLES = [FEEDBACK, GENERATIONS]
