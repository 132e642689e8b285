"""CSV and TSV: which character separates the cells, and whether quotes are syntax or text."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, pairwise

from annotation.design.problems import DesignError, Problem
from annotation.design.tables.grid import filled_rows, from_grid
from annotation.design.tables.header import SAMPLE, Row, extent, find_header, is_filled, is_prose
from annotation.design.tables.table import LIMITS, Table, refusal
from annotation.design.tables.text import decode

SEPARATORS = "\t,;|"
DECLARED = re.compile(r'"?sep=([^"\n])"?[\t,;|]*(?=\n)', re.IGNORECASE)
LINE = re.compile(r".*\n|.+")
WRAPPED = re.compile(r'"(?:[^"]++|"")*+"')
DOUBLED = re.compile(r'(?:^|(?<=\t))"[^"\t]*+(?:""[^"\t]*+)++"(?=\t|$)', re.MULTILINE)
ESCAPE = 'Close the quote. To keep a quote as text, double it and quote the whole cell: "a ""b"" c".'

csv.field_size_limit(LIMITS["bytes"])


@dataclass(frozen=True)
class Source:
    name: str
    text: str
    separator: str
    spaced: bool = False  # The header has a space after each separator, so that space belongs to no cell.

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

    def sample(self) -> list[Row]:
        """The header and the first rows below it."""
        rows = list(islice((row for row in self.quoted(strict=False) if is_filled(row[1])), SAMPLE))
        return rows[find_header(rows) :] or [(1, [""])]


def read_delimited(name: str, data: bytes) -> Table:
    source = choose_separator(name, decode(name, data))
    is_csv = source.separator != "\t" or (name.lower().endswith(".csv") and len(source.sample()[0][1]) == 1)
    rows, notes = read_csv(source) if is_csv else read_tsv(source)
    return from_grid(name, "line", rows, notes)


def choose_separator(name: str, text: str) -> Source:
    if declared := DECLARED.match(text):
        source = Source(name, text[declared.end() :], declared[1])
    else:
        source = max((Source(name, text, separator) for separator in SEPARATORS), key=fit)
    return replace(source, spaced=source.separator != "\t" and is_prose(source.sample()[0][1]))


def fit(source: Source) -> tuple[float, ...]:
    """How well a separator explains the first rows. If none splits the header, the first wins: tab."""
    (number, header), *body = source.sample()
    if len(header) == 1:
        return ()
    agreeing = sum(len(cells) >= extent(header) >= extent(cells) for _, cells in body)
    return (agreeing * 2 > len(body), -number, not is_prose(header), agreeing / (len(body) or 1), len(header))


def read_csv(source: Source) -> tuple[list[Row], list[Problem]]:
    rows = filled_rows(source.name, source.quoted())
    swallower = find_swallower(source, rows)
    if swallower is None:
        return rows, []
    first, last = swallower
    what = f"a double quote joins lines {first} to {last} into one row, though each looks like a row of its own"
    problem = Problem(f"{source.name}, line {first}", what, f"{ESCAPE} If they are one row, save the file as .xlsx.")
    if last - first > 1 and len(source.sample()[0][1]) > 1:
        raise DesignError(problem)
    return rows, [problem]


def find_swallower(source: Source, rows: list[Row]) -> tuple[int, int] | None:
    """The first and last line of the longest row whose lines would each be a whole row, but for the quotes."""
    gaps, found = len(source.sample()[0][1]) - 1, []
    gap = re.compile(re.escape(source.separator) + ("" if source.spaced or source.separator == "\t" else "(?! )"))
    for (number, cells), (following, _) in pairwise([*rows, (len(source.text) + 2, [])]):
        if following - number > 1:
            lines = source.separator.join(cells).split("\n")
            whole = [len(gap.findall(line)) == gaps for line in lines if line]
            if len(whole) > 1 and all(whole):
                found.append((number, number + len(lines) - 1))
    return max(found, key=lambda span: span[1] - span[0], default=None)


def read_tsv(source: Source) -> tuple[list[Row], list[Problem]]:
    """Quotes are text, as in GLUE, unless the file shows that a spreadsheet put them there."""
    plain = filled_rows(source.name, source.plain())
    opened = [(number, cell) for number, cells in plain for cell in cells if cell.startswith('"')]
    if not opened:
        return plain, []
    top, header = source.sample()[0]
    if any(number == top for number, _ in opened):
        return filled_rows(source.name, source.quoted()), []
    square = all(len(cells) == len(header) for number, cells in plain if number > top)
    doubled = DOUBLED.search(source.text) is not None
    try:
        rows = filled_rows(source.name, source.quoted())
    except DesignError:
        if doubled and not square:
            raise
        return plain, [quotes_note(source, opened[0][0], kept=True)] if doubled else []
    if doubled:
        return read_csv(source) if square else (rows, [])
    if not all(WRAPPED.fullmatch(cell) for _, cell in opened):
        if not square and not joins_whole_rows(plain, rows, len(header)):
            return rows, []
        return plain, [quotes_note(source, opened[0][0], kept=True)]
    kept = not quoted_for_punctuation(plain)
    return plain if kept else rows, [quotes_note(source, opened[0][0], kept)]


def joins_whole_rows(plain: list[Row], quoted: list[Row], width: int) -> bool:
    """Whether most of the lines that quotes would join to an earlier one are as wide as the header."""
    starts = {number for number, _ in quoted}
    whole = [len(cells) == width and bool(cells[0]) for number, cells in plain if number not in starts]
    return sum(whole) * 2 > len(whole) > 2


def quoted_for_punctuation(plain: list[Row]) -> bool:
    """Excel also quotes every cell that holds the comma or semicolon of its locale, even between tabs."""
    cells = [cell for _, row in plain for cell in row]
    return any(all(cell.startswith('"') == (mark in cell or '"' in cell[1:-1]) for cell in cells) for mark in ",;")


def quotes_note(source: Source, number: int, kept: bool) -> Problem:
    reading = "kept as part of the text" if kept else "taken for a spreadsheet's quoting, and removed"
    what = f"the double quotes at the edges of cells, here and below, were {reading}"
    return Problem(f"{source.name}, line {number}", what, "If that is wrong, save the table as .xlsx or .csv.")
