"""Log lines that hold no token, platform id or answer."""

import logging
import re
from traceback import format_tb
from typing import Any

from django.db import InterfaceError, OperationalError

from annotation.core.db.faults import explain, fault_of
from studytext.platforms import ID_SHAPES

# Tokens, platforms' ids of people and of their work, and whatever follows the ? of an address.
SECRET = re.compile(
    r"[0-9A-Za-z]{20,}(?<=[0-9a-f]{20})|\b(?=[A-Z]*[0-9])[A-Z0-9]{12,}\b|(?<=\?)\S+|(?<=/[ps]/)[^/\s]+"
    rf"|\b(?:{ID_SHAPES})\b"
)
# Any other error's own text can quote the data that caused it.
ABOUT_NO_DATA = (OperationalError, InterfaceError, OSError, AttributeError, ImportError, NameError, TypeError)


class Discreet(logging.Formatter):
    def __init__(self) -> None:
        super().__init__("{asctime} {levelname} {name}: {message}", style="{")

    def formatMessage(self, record: logging.LogRecord) -> str:
        return SECRET.sub("…", super().formatMessage(record))

    def formatException(self, info: Any) -> str:
        if fault_of(info[1]):  # Where in the code it happened would tell nobody anything.
            return SECRET.sub("…", explain(info[1]))
        parts, error, seen = [], info[1], set()
        while error is not None and id(error) not in seen:
            seen.add(id(error))
            frames = "".join(format_tb(error.__traceback__))
            parts.append(f"Traceback (most recent call last):\n{frames}{_name(error)}")
            error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
        return "\n\nThat led to:\n\n".join(reversed(parts))


def _name(error: BaseException) -> str:
    said = str(error).strip().partition("\n")[0] if isinstance(error, ABOUT_NO_DATA) else ""
    return f"{type(error).__qualname__}: {SECRET.sub('…', said)}".removesuffix(": ")
