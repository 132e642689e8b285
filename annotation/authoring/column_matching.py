"""Which of a researcher's columns stands for each column of an example."""

import re
from collections.abc import Iterator, Mapping, Sequence

from annotation.engine.planning.items import LONGEST_ID
from annotation.engine.tables import Table

# Each line is one role under its usual names, the likeliest first.
IDS = ("id", "idx", "index", "pair", "pairID", "uid", "guid", "item", "item_id", "example_id")
ALIASES = (
    ("sentence1", "premise", "sent1", "sentence_a", "text1", "text_a"),
    ("sentence2", "hypothesis", "sent2", "sentence_b", "text2", "text_b"),
    ("gold_label", "gold", "label", "nli", "labels", "answer"),
    ("prompt", "instruction", "request", "question", "query"),
    ("prompt_id", "question_id", "instruction_id", "query_id"),
    ("article", "document", "source", "doc", "text"),
    ("system", "model", "generator", "model_id", "model_name", "method"),
    ("response", "output", "answer", "completion", "reply"),
    ("summary", "output", "response", "decoded"),
    ("text", "sentence", "comment", "term", "word", "phrase"),
    ("response_a", "response_1", "output_a", "output_1", "answer_a", "answer_1", "chosen", "sentence_good"),
    ("response_b", "response_2", "output_b", "output_2", "answer_b", "answer_2", "rejected", "sentence_bad"),
)


def recognise(
    ours: Sequence[str], id_column: str, table: Table, chosen: Mapping[str, str], shown: Sequence[str] = ()
) -> dict[str, str]:
    """Map each of our columns that the table has to its name there. `chosen` overrides that, and blank means none.

    A column that is `shown` is taken for nothing else.
    """
    found = dict(chosen)
    for names_for in (lambda column: [column], _aliases):
        for column in (column for column in ours if column not in found and column != id_column):
            if name := next(_named(table, names_for(column), [*found.values(), *shown]), None):
                found[column] = name
    if id_column and id_column not in found:
        names = _named(table, [id_column, *IDS], [*found.values()])
        found[id_column] = next((name for name in names if is_id(table, name)), "")
    return {column: found[column] for column in ours if found.get(column)}


def is_id(table: Table, column: str) -> bool:
    keys = {row[column].strip() for row in table.rows}
    return len(keys) == len(table.rows) and all(0 < len(key) <= LONGEST_ID for key in keys)


def _aliases(column: str) -> Sequence[str]:
    fitting = [names for names in ALIASES if column in names]
    return min(fitting, key=lambda names: names.index(column), default=())


def _named(table: Table, names: Sequence[str], taken: Sequence[str]) -> Iterator[str]:
    free = [column for column in table.columns if column not in taken]
    return (column for name in names for column in free if bare(column) == bare(name))


def bare(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.casefold())
