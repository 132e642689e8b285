"""The columns of an export, from the same descriptions as its codebook."""

from annotation.results.export.files import IDENTIFIERS, TABLES
from tools.markdown import document, table


def page() -> str:
    intro = (
        "[Exporting your data](export.md) describes the folder. `responses.csv` ends with columns that depend on the "
        "design: `gold.KEY` and `correct.KEY` for each further key, and `item.COLUMN` for each column of the items."
    )
    sections = (
        f"## {one.name}\n\n{one.description}\n\n"
        + table(["Column", "Type", "Meaning"], ([f"`{c.name}`", c.type, c.description] for c in one.columns))
        for one in (*TABLES.values(), IDENTIFIERS)
    )
    return document("Export columns", intro, sections)
