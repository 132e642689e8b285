"""Tables for a paper. They need the booktabs package, and a long one needs longtable."""

import re
from itertools import accumulate

from analysis.sections.parts import Column, Table
from analysis.sections.parts.cells import Shown, shown_rows
from analysis.sections.parts.names import readable

LONG = 35  # Rows. More would not fit a page.
WORDS = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "−": "$-$",
    "≥": r"$\geq$",
    "≤": r"$\leq$",
    "α": r"$\alpha$",
    "ρ": r"$\rho$",
    "≈": r"$\approx$",
    "κ": r"$\kappa$",
    "“": "``",
    "”": "''",
    **{char: f"\\{char}" for char in "&%$#_{}"},
    **{char: f"{{{char}}}" for char in "[]*"},  # After the end of a row, these would be read as its options.
}
ESCAPES = str.maketrans(WORDS)


def escape(text: str) -> str:
    one_line = " ".join("".join(char if char.isprintable() else " " for char in text).split())
    return re.sub(r"-(?=-)", "-{}", one_line.translate(ESCAPES))


def as_latex(table: Table, name: str, simulated: bool) -> str:
    rows, notes = shown_rows(table)
    words = ["Simulated data." if simulated else "", f"{table.title}.", table.note]
    marked = [f"\\textsuperscript{{{number}}}{escape(note)}" for number, note in enumerate(notes, 1)]
    caption = f"\\caption{{{' '.join([escape(readable(' '.join(words))), *marked])}}}\\label{{tab:{name}}}"
    head = [
        r"\toprule",
        *_group_headings(table),
        _row([escape(readable(column.label)) for column in table.shown]),
        r"\midrule",
    ]
    body = [_row([_cell(cell) for cell in row]) for row in rows]
    layout = "".join(_alignment(column, table) for column in table.shown)
    if len(rows) > LONG or any(column.kind == "prose" for column in table.shown):
        top = [r"% \usepackage{booktabs,longtable}", r"{\small", f"\\begin{{longtable}}{{{layout}}}", caption + r"\\"]
        lines = [*top, *head, r"\endfirsthead", *head, r"\endhead", *body, r"\bottomrule", r"\end{longtable}}"]
    else:
        top = [r"% \usepackage{booktabs,graphicx}", r"\begin{table*}", r"\centering\small", caption]
        fit = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
        grid = [f"\\begin{{tabular}}{{{layout}}}", *head, *body, r"\bottomrule", r"\end{tabular}}"]
        lines = [*top, fit, *grid, r"\end{table*}"]
    return "\n".join(lines) + "\n"


def _alignment(column: Column, table: Table) -> str:
    prose = sum(other.kind == "prose" for other in table.shown)
    if column.kind == "prose":
        return f"p{{{max(0.3, 0.9 - 0.14 * (len(table.shown) - prose)) / prose:.2f}\\linewidth}}"
    return "r" if column.is_numeric else "l"


def _group_headings(table: Table) -> list[str]:
    ends = list(accumulate(span for _, span in table.groups))
    cells = [f"\\multicolumn{{{span}}}{{c}}{{{escape(group)}}}" for group, span in table.groups]
    spans = zip(table.groups, ends, strict=True)
    rules = "".join(f"\\cmidrule(lr){{{end - span + 1}-{end}}}" for (group, span), end in spans if group)
    return [_row(cells), rules] if cells else []


def _row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"


def _cell(cell: Shown) -> str:
    mark = f"\\textsuperscript{{{cell.note}}}" if cell.note else ""
    if cell.marks:
        return f"{escape(cell.text)}\\textsuperscript{{{escape(cell.marks)}}} {escape(cell.interval)}".rstrip() + mark
    return escape(f"{cell.text} {cell.interval}") + mark
