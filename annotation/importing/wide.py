"""Takes apart a table that has a column for each rater."""

import re
from collections.abc import Iterator, Sequence

from annotation.engine.problems import suggest
from annotation.engine.tables.table import refusal
from annotation.importing.mapping import NUMBER, RATER, Mapping
from studytext.matching import fold


class Raters:
    """For each rater, the table's column behind each name in the mapping that has {rater}."""

    def __init__(self, file: str, columns: Sequence[str], mapping: Mapping) -> None:
        names = [name for name in (*mapping.columns, mapping.worker or "") if RATER in name]
        self.of: dict[str, dict[str, str]] = {rater: {} for rater in mapping.raters}
        spelling = {fold(rater): rater for rater in mapping.raters}
        for name in names:
            pattern = re.escape(name.strip()).replace(re.escape(RATER), "(?P<rater>.+)", 1)
            pattern = pattern.replace(re.escape(NUMBER), r"(?P<n>\d+)", 1)
            for column in columns:
                found = re.fullmatch(pattern, column.strip(), re.IGNORECASE)
                if found and (not mapping.raters or fold(found["rater"]) in spelling):
                    rater = spelling.setdefault(fold(found["rater"]), found["rater"])
                    self.of.setdefault(rater, {})[name.replace(NUMBER, found.groupdict().get("n", ""))] = column
        for rater in (rater for rater, own in (self.of or {RATER: {}}).items() if names and not own):
            column = names[0].replace(RATER, rater)
            raise refusal(file, f'there is no column "{column}"', suggest(column, columns), kind="no_column")

    def rows(self, row: dict[str, str]) -> Iterator[tuple[str, dict[str, str]]]:
        """Give the row once for each rater, with their cells under the mapping's names. Or else once, for nobody."""
        for rater, own in (self.of or {"": {}}).items():
            yield rater, row | {name: row.get(column, "") for name, column in own.items()}
