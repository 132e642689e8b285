"""What each column of a researcher's table is for, and how the shown ones are displayed."""

import re
from collections.abc import Collection, Iterable, Mapping

from annotation.authoring.column_matching import IDS, bare, is_id
from annotation.engine.displays import DISPLAYS
from annotation.engine.tables import Table

ROLES = {
    "shown": "Show it",
    "output": "Show it: it is what people judge",
    "system": "It names the system",
    "key": "It holds the right answer",
    "judge": "It holds the judge's answer",
    "group": "Compare rows that are equal in it",
    "id": "It is each row's id",
}
SEEN = ("shown", "output")
ONLY_ONE = ("key", "judge", "id")
# The usual names for each role. Of two roles that share a name, the earlier has it if the goal has that role.
USUAL_NAMES = {
    "key": "label gold goldlabel target class correctanswer answerkey answer answers",
    "judge": "judge judgescore judgelabel llm llmscore llmjudge gptscore",
    "system": "system systemid systemname model modelid modelname generator method engine",
    "group": "promptid questionid instructionid queryid docid documentid articleid segid segmentid sourceid",
    "output": "response output completion reply answer generation prediction summary translation mt decoded candidate "
    "chosen rejected",
    "shown": "prompt instruction request question query input source src article document context passage premise "
    "hypothesis sentence text review comment topic",
}
SIDE = re.compile(r"([\s_.-][a-i]|[\s_.-]?\d)$")  # As in "response_a" and "output2".
LONGEST_NAME = 100  # A column "system" with longer cells holds system prompts.
SAMPLED_ROWS = 1_000


class Roles:
    """A table, with the role of each column that has one."""

    def __init__(self, table: Table, chosen: Mapping[str, str]) -> None:
        self.table, self.chosen = table, chosen

    def all(self, *roles: str) -> list[str]:
        """List the columns with the first of these roles, then those with the second, and so on."""
        return [column for role in roles for column in self.table.columns if self.chosen.get(column) == role]

    def one(self, role: str) -> str | None:
        return next(iter(self.all(role)), None)

    def cells(self, *columns: str) -> list[str]:
        """List the cells that are not blank."""
        return [cell for row in self.table.rows for column in columns if (cell := row[column].strip())]

    def display(self, columns: Iterable[str]) -> str:
        """Propose one display for these columns. Blank means plain text."""
        cells = self.cells(*columns)
        return next((name for name in reversed(DISPLAYS) if cells and DISPLAYS[name].fits(cells)), "")


def guess_roles(table: Table, offered: Collection[str], needed: str) -> dict[str, str]:
    """Guess from the columns' names. An unfamiliar one stays hidden, since it may give away an answer or a system."""
    sample = Roles(Table(table.name, table.columns, table.rows[:SAMPLED_ROWS]), {})
    found = {column: role for column in table.columns if (role := _guess(sample, column, offered))}
    ids = (column for name in IDS for column in table.columns if bare(column) == bare(name))
    if "id" in offered and (column := next((column for column in ids if is_id(table, column)), None)):
        found[column] = "id"
    if needed and needed not in found.values():
        texts = [c for c in table.columns if c not in found and any(" " in cell for cell in sample.cells(c))]
        candidates = texts or Roles(table, found).all("shown")[-1:] or table.columns
        found[max(reversed(candidates), key=lambda column: sum(map(len, sample.cells(column))))] = needed
    for role in ONLY_ONE:
        for column in Roles(table, found).all(role)[1:]:
            del found[column]
    return found


def _guess(sample: Roles, column: str, offered: Collection[str]) -> str:
    if not (cells := sample.cells(column)):
        return ""
    names = {bare(column), bare(SIDE.sub("", column.casefold()))}
    named = [role for role, usual in USUAL_NAMES.items() if names.intersection(usual.split())]
    if max(map(len, cells)) > LONGEST_NAME:
        named = [role for role in named if role != "system"]
    if (display := sample.display([column])) == "chat":
        named.append("shown")
    elif display and DISPLAYS[display].files(cells[0]):
        named.append("output")
    named += ["shown"] * (named == ["output"])
    return next((role for role in named if role in offered), "")
