"""Reads CSV and TSV with the csv module, after finding the separator and whether quotes are syntax or text.

The separator is a comma, a semicolon, a tab or `|`, as the header or Excel's `sep=;` line shows. If the header has none
of these, the file has one column. A space after every separator, and a Markdown fence around the file, are ignored.

In a TSV file, quotes wrap cells only if they all pair up and one of these holds:

- A name in the header is quoted, or a quoted cell holds a doubled quote.
- A quoted cell holds a tab or a line break, and the lines do not make whole rows by themselves.
- The quoted cells are exactly those with a comma, or with a semicolon, as Excel writes them. This gives a warning.

In a CSV file, a quote that is not closed is refused, and so is a stray pair that joins three or more rows into one. The
pair gets only a warning if the table has one column, or if other cells hold line breaks.

csv.Sniffer and CleverCSV both misread some files in silence, such as a single column with commas, or GLUE's quotes.
"""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

from annotation.engine.problems import DesignError, Problem
from annotation.engine.tables.decoding import NAME_IT, read_text, without_fence
from annotation.engine.tables.grid import filled_rows, from_grid
from annotation.engine.tables.header import SAMPLE, Row, extent, find_header, is_filled, is_prose
from annotation.engine.tables.limits import LIMITS, exceeds
from annotation.engine.tables.table import Saved, Table, check_limit, refusal

SEPARATORS = "\t,;|"
DECLARED = re.compile(r'"?sep=([^"\n])"?[\t,;|]*(?=\n)', re.IGNORECASE)
LINE = re.compile(r".*\n|.+")
MOST_SPLIT = 5_000_000  # More separators than any one item could hold as text.
VAST_LINE = re.compile(rf"^.{{{MOST_SPLIT},}}", re.MULTILINE)
WRAPPED_CELL = re.compile(r'(?<![^\t])"(?:[^"]|"")*+"(?![^\t\n])')
DOUBLED = re.compile(r'"(?<![^\t\n]")[^"\t]*+(?:""[^"\t]*+)++"(?![^\t\n])')
ESCAPE = 'Close the quote. To keep a quote as text, double it and quote the whole cell: "a ""b"" c".'

csv.field_size_limit(LIMITS["bytes"])


@dataclass(frozen=True)
class Source:
    name: str
    text: str
    separator: str
    spaced: bool = False  # The header has a space after each separator, so that space belongs to no cell.
    header: tuple[str, ...] = ()  # Given for a file that has none. It counts as line 0.

    @property
    def is_tsv(self) -> bool:
        return self.separator == "\t"

    def width(self) -> int:
        return len(self.sample[0][1])

    def lines(self) -> Iterator[str]:
        return (line[0] for line in LINE.finditer(self.text))

    def plain(self) -> Iterator[Row]:
        return enumerate((line.rstrip("\n").split(self.separator) for line in self.lines()), 1)

    def quoted(self, strict: bool = True) -> Iterator[Row]:
        reader = csv.reader(self.lines(), delimiter=self.separator, skipinitialspace=self.spaced, strict=strict)
        start = 1
        try:
            for cells in reader:
                yield start, cells
                start = reader.line_num + 1
        except csv.Error:
            what = "a cell opens with a double quote that is not closed where the cell ends"
            raise refusal(f"{self.name}, line {start}", what, ESCAPE) from None

    @cached_property
    def sample(self) -> list[Row]:
        """The header and the first rows below it."""
        rows = list(islice((row for row in self.quoted(strict=False) if is_filled(row[1])), SAMPLE))
        if self.header:
            return [(0, list(self.header)), *rows]
        return rows[find_header(rows) :] or [(1, [""])]


def read_delimited(name: str, data: bytes, saved: Saved) -> Table:
    text, assumed = read_text(name, data, saved.encoding, NAME_IT)
    check_lines(name, text)
    source = choose_separator(name, without_fence(text), saved.header)
    check_size(source)
    is_csv = not source.is_tsv or (name.lower().endswith(".csv") and source.width() == 1)
    rows, notes = read_csv(source) if is_csv else read_tsv(source)
    return from_grid(name, "line", rows, assumed + notes, saved.header)


def check_lines(name: str, text: str) -> None:
    """Refuse a line of millions of cells before it is split."""
    for line in VAST_LINE.finditer(text) if len(text) > MOST_SPLIT else ():
        if (cells := max(text.count(separator, *line.span()) for separator in SEPARATORS)) > MOST_SPLIT:
            check_limit(name, cells, "columns")


def check_size(source: Source) -> None:
    """Refuse a file with too many rows or cells, which are counted without being kept."""
    lines, width = source.text.count("\n") + 1, extent(source.sample[0][1])
    check_limit(source.name, width, "columns")
    if exceeds(lines - 1, "rows") or exceeds(lines * width, "cells"):
        top = source.sample[0][0]
        filled = (1 for number, cells in source.quoted(strict=False) if number > top and is_filled(cells))
        rows = sum(islice(filled, LIMITS["rows"] + 1))
        check_limit(source.name, rows, "rows")
        check_limit(source.name, rows * width, "cells")


def choose_separator(name: str, text: str, header: tuple[str, ...]) -> Source:
    if declared := DECLARED.match(text):
        source = Source(name, text[declared.end() :], declared[1], header=header)
    else:
        source = max((Source(name, text, separator, header=header) for separator in SEPARATORS), key=fit)
    return replace(source, spaced=True) if not source.is_tsv and is_prose(source.sample[0][1]) else source


def fit(source: Source) -> tuple[float, ...]:
    """Score how well a separator explains the first rows. If none splits the header, all tie, and tab is taken."""
    (number, header), *body = source.sample
    if len(header) == 1 or (source.header and all(len(cells) == 1 for _, cells in body)):
        return ()
    agreeing = sum(len(cells) >= extent(header) >= extent(cells) for _, cells in body)
    return (agreeing * 2 > len(body), -number, not is_prose(header), agreeing / (len(body) or 1), len(header))


def read_csv(source: Source) -> tuple[list[Row], list[Problem]]:
    rows = filled_rows(source.name, source.quoted())
    return rows, joined_notes(source, rows)


def joined_notes(source: Source, rows: list[Row]) -> list[Problem]:
    """Warn of a stray pair of quotes that joins rows, or refuse it where there is little doubt."""
    width, joined = source.width(), ((number, source.separator.join(cells)) for number, cells in rows)
    spanning = [(number, text.split("\n")) for number, text in joined if "\n" in text]
    suspects = [(number, lines) for number, lines in spanning if are_whole_rows(source, lines, width)]
    if not suspects:
        return []
    first, lines = max(suspects, key=lambda suspect: len(suspect[1]))
    what = f"a double quote joins lines {first} to {first + len(lines) - 1} into one row, but they look like several"
    problem = Problem(f"{source.name}, line {first}", what, f"{ESCAPE} If they are one row, save the file as .xlsx.")
    # Where other cells hold line breaks too, this one is probably meant.
    if width > 1 and len(lines) > 2 and len(suspects) == len(spanning):
        raise DesignError(problem)
    return [problem]


def are_whole_rows(source: Source, lines: list[str], width: int) -> bool:
    """Tell whether most lines would be rows by themselves. Indentation and a sentence's commas separate nothing."""
    prose = "" if source.spaced or source.is_tsv else "(?! )" if width > 2 else "(?! |$)"
    gap = re.compile(f"(?<=.){re.escape(source.separator)}{prose}")
    whole = sum(len(gap.findall(line)) == width - 1 for line in lines)
    return whole * 2 > len(lines)


def read_tsv(source: Source) -> tuple[list[Row], list[Problem]]:
    """Split on tabs. Quotes are text, as in GLUE, unless the file shows that a spreadsheet put them there."""
    top = source.sample[0][0]
    if top and WRAPPED_CELL.search(next(islice(source.lines(), top - 1, None), "")):
        return read_csv(source)
    if not DOUBLED.search(source.text):
        return read_undoubled(source)
    try:
        return read_csv(source)
    except DesignError:
        plain = filled_rows(source.name, source.plain())
        if not is_square(source, plain):
            raise
        return plain, [quotes_note(source, plain, kept=True)]


def read_undoubled(source: Source) -> tuple[list[Row], list[Problem]]:
    """Read a TSV that has no doubled quote. Quotes are then syntax only where a spreadsheet would have needed them."""
    plain = filled_rows(source.name, source.plain())
    opened = [cell for _, cells in plain for cell in cells if cell.startswith('"')]
    if not opened:
        return plain, []
    try:
        quoted = filled_rows(source.name, source.quoted())
    except DesignError:
        return plain, []
    wrapped = all(map(WRAPPED_CELL.fullmatch, opened))
    if wrapped and quoted_for_punctuation(plain):
        return quoted, [quotes_note(source, plain, kept=False)]
    if not wrapped and not is_square(source, plain):
        with suppress(DesignError):
            return quoted, joined_notes(source, quoted)
    return plain, [quotes_note(source, plain, kept=True)]


def is_square(source: Source, plain: list[Row]) -> bool:
    top, header = source.sample[0]
    return all(len(cells) == len(header) for number, cells in plain if number > top)


def quoted_for_punctuation(plain: list[Row]) -> bool:
    """Tell whether the quoted cells are just those with a comma, or with a semicolon, as Excel writes a TSV."""
    cells = [cell for _, row in plain for cell in row]
    return any(all(cell.startswith('"') == (mark in cell or '"' in cell[1:-1]) for cell in cells) for mark in ",;")


def quotes_note(source: Source, plain: list[Row], kept: bool) -> Problem:
    number = next(number for number, cells in plain if any(cell.startswith('"') for cell in cells))
    reading = "kept as part of the text" if kept else "taken for a spreadsheet's quoting, and removed"
    what = f"the double quotes at the edges of cells, here and below, were {reading}"
    return Problem(f"{source.name}, line {number}", what, "If that is wrong, save the table as .xlsx or .csv.")
