"""Writes counts, lists and amounts of money for people to read."""

from collections.abc import Iterable
from decimal import Decimal

SIGNS = {"USD": "$", "GBP": "£", "EUR": "€"}


def quoted(text: str) -> str:
    return f"“{text}”"


def listed(words: Iterable[str], last: str = "and") -> str:
    *rest, final = list(words) or [""]
    return f"{', '.join(rest)} {last} {final}" if rest else final


def counted(number: float, noun: str, plural: str = "") -> str:
    return f"{number:,.0f} {noun if number == 1 else plural or noun + 's'}"


def money(amount: Decimal | float, currency: str) -> str:
    return f"{SIGNS[currency]}{amount:,.2f}" if currency in SIGNS else f"{amount:,.2f} {currency}"
