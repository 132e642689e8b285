"""What a section of a report is made of. A section gives values, and knows nothing of HTML, CSV or LaTeX."""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, groupby
from typing import Any, Literal

import matplotlib.figure

Canvas = matplotlib.figure.Figure
Row = dict[str, Any]  # A cell is text, a number, a bool or an `Estimate`. A missing key or None is a blank.
# `percent` and `points` take a proportion. `prose` is long text, which wraps.
Kind = Literal["text", "prose", "count", "number", "percent", "points", "seconds", "p"]


@dataclass(frozen=True)
class Column:
    key: str  # Its name in a row, in the CSV file and in results.json.
    label: str
    kind: Kind = "text"
    digits: int | None = None  # Shown in HTML and LaTeX. The CSV file and results.json are not rounded to these.
    is_shown: bool = True  # In HTML and LaTeX. The CSV file and results.json have it either way.
    group: str = ""  # A heading over it and its neighbours with the same group.
    marks: str = ""  # The key of the cell that holds its significance marks, which are shown after its value.

    @property
    def is_numeric(self) -> bool:
        return self.kind not in ("text", "prose")


N = Column("n", "n", "count")
P = Column("p", "p", "p")
RESAMPLED = Column("resampled", "Resampled")
RESAMPLED_FOR_POOLED = Column("resampled", "Resampled for pooled")  # Beside a median, which may hold a unit fixed.


@dataclass(frozen=True)
class Table:
    """Goes to tables/KEY.csv, tables/KEY.tex and results.json. The HTML shows the first rows of a long one."""

    key: str
    title: str
    columns: Sequence[Column]
    rows: Sequence[Mapping[str, Any]]
    note: str = ""  # What the n counts, and what the intervals resample.
    folded: bool = False  # Behind a click in the HTML.
    data_file: bool = False  # Data rather than a result: KEY.csv at the top of the report, and not in LaTeX or JSON.
    on_page: bool = True  # Otherwise it is only in the files.

    @cached_property
    def shown(self) -> list[Column]:
        return [column for column in self.columns if column.is_shown]

    @cached_property
    def groups(self) -> list[tuple[str, int]]:
        """The headings over the shown columns, each with how many it spans. Empty if no column has a group."""
        spans = [(group, len(list(alike))) for group, alike in groupby(column.group for column in self.shown)]
        return spans if any(group for group, _ in spans) else []


@dataclass(frozen=True)
class LazyRows(Sequence[Row]):
    """Rows that are made as they are read, for a table that is too long to hold."""

    size: int
    make: Callable[[int], Row]

    @classmethod
    def joined(cls, parts: Sequence[Sequence[Row]]) -> "LazyRows":
        starts = list(accumulate(map(len, parts), initial=0))
        return cls(starts[-1], lambda place: parts[(part := bisect_right(starts, place) - 1)][place - starts[part]])

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, places: Any) -> Any:
        found = range(self.size)[places]
        return list(map(self.make, found)) if isinstance(found, range) else self.make(found)


@dataclass(frozen=True)
class Figure:
    """Goes to figures/KEY.svg and KEY.pdf. `draw` gets an empty canvas in the house style, and adds its own axes."""

    key: str
    title: str
    caption: str
    draw: Callable[[Canvas], object]
    height: float = 2.8  # In inches.
    width: float = 6.3  # A page's text width. One column of two is 3.1.


@dataclass(frozen=True)
class Text:
    """A paragraph of plain text."""

    text: str
    warning: bool = False  # A warning is also listed at the top of the report, and in results.json.


Part = Text | Table | Figure


@dataclass(frozen=True)
class Finding:
    """A result in a sentence or two, for the top of the report."""

    text: str
    figure: Figure | None = None  # One of its section's parts, which shows it.
    about: str = ""  # A question. Only the first section that has findings about it gives them.
    is_planned: bool = False  # Planned tests come first, and none is left out.


@dataclass(frozen=True)
class Section:
    title: str
    parts: Sequence[Part]
    results: Mapping[str, Any] = field(default_factory=dict)  # For results.json, beyond what the tables hold.
    methods: str = ""  # Sentences for the methods paragraph.
    is_clustered: bool = False  # Whether the methods paragraph must say what its intervals and tests are clustered on.
    findings: Sequence[Finding] = ()


def figure_in(parts: Sequence[Part]) -> Figure | None:
    return next((part for part in parts if isinstance(part, Figure)), None)
