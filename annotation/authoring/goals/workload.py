"""A first estimate of how much work a table is, and of fair pay for it."""

from decimal import Decimal
from math import ceil

from annotation.authoring.builder.document import Settings
from annotation.authoring.goals.roles import Roles
from annotation.engine.displays import DISPLAYS

HOURLY_PAY = Decimal(15)  # US dollars.
USUAL_SECONDS, OPENING_SECONDS = 600, 60  # One person's items, and the consent page.
MOST_ITEMS = 60
CHARACTERS_A_SECOND = 20  # About 220 English words a minute.
SECONDS_FOR_A_FILE = 8


def reading_seconds(roles: Roles, columns: list[str]) -> float:
    """Estimate how long it takes to read, or look at, these columns of an average row."""
    files = [c for c in columns if (name := roles.display([c])) and DISPLAYS[name].files(roles.cells(c)[0])]
    characters = sum(map(len, roles.cells(*(column for column in columns if column not in files))))
    return characters / len(roles.table.rows) / CHARACTERS_A_SECOND + SECONDS_FOR_A_FILE * len(files)


def shared_out(items: int, seconds: float, people: int) -> Settings:
    """Give each person about ten minutes of items that take `seconds` each."""
    most = max(1, min(items, MOST_ITEMS, round(USUAL_SECONDS / seconds)))
    each = ceil(items / ceil(items / most)) if items else 1
    return paid_for(OPENING_SECONDS + each * seconds) | {"assign": {"people": people, "items_per_person": each}}


def paid_for(seconds: float) -> Settings:
    minutes = ceil(seconds / 60)
    return {"minutes": minutes, "pay": {"currency": "USD", "base": f"{HOURLY_PAY * minutes / 60:.2f}"}}
