"""The options of the commands that read a researcher's table."""

from argparse import ArgumentParser
from typing import Any

from annotation.engine.tables import Saved


def add_table_options(parser: ArgumentParser) -> None:
    parser.add_argument("--encoding", metavar="NAME", help="the table's encoding, such as windows-1250 or mac-roman")
    parser.add_argument("--header", nargs="+", metavar="COLUMN", help="the columns' names, if the table has no header")


def saved_as(options: dict[str, Any]) -> Saved:
    """The names may also come as one argument, with commas."""
    names = options["header"] or []
    names = names[0].split(",") if len(names) == 1 else names
    return Saved(options["encoding"] or "", tuple(name.strip() for name in names))
