"""Turns a file's bytes into text that a database can store and a page can show.

A file is UTF-8, or UTF-16 if it has that byte-order mark. Any other is read as Windows-1252, with a warning, unless its
encoding is named. Line breaks become LF. A NUL character or a lone surrogate is refused.
"""

import re
from itertools import islice
from math import inf

from charset_normalizer import from_bytes

from annotation.engine.problems import Problem, quoted
from annotation.engine.tables.table import refusal

ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # The first that fits is taken.
FENCE = re.compile(r"```\w*(?=\n)")
UNSTORABLE = re.compile("[\0\ud800-\udfff]")
NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
GAP = re.compile(r"""[ \t\r\n.,;|"]""")
ARCHIVE, OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
AS_UTF_8 = "Save the file as UTF-8."
NAME_IT = (
    "Save the file as UTF-8, or, for items and imports, name its encoding in the setting encoding or in --encoding, "
    'such as "windows-1250" or "mac-roman".'
)


def decode(name: str, data: bytes) -> str:
    return read_text(name, data)[0]


def read_text(name: str, data: bytes, encoding: str = "", remedy: str = AS_UTF_8) -> tuple[str, list[Problem]]:
    """Decode a file. If the encoding is in doubt, add a warning that shows some of its words as they were read."""
    if data.startswith((ARCHIVE, OLD_OFFICE)):
        raise refusal(name, "this is a workbook or an archive, not text", "Give it its own suffix, such as .xlsx.")
    text, notes = _as_named(name, data, encoding) if encoding else _as_assumed(name, data, remedy)
    text = with_lf(text)
    if (nul := text.find("\0")) >= 0:
        line = text.count("\n", 0, nul) + 1
        raise refusal(f"{name}, line {line}", "the text holds a NUL character", f"Remove it. {remedy}")
    return text, notes


def _as_assumed(name: str, data: bytes, remedy: str) -> tuple[str, list[Problem]]:
    # best() would turn a short UTF-8 file with "£5 €6" into Windows-1252 mojibake, so the order decides.
    matches = from_bytes(data, cp_isolation=ENCODINGS, threshold=inf, preemptive_behaviour=False)
    match = min(matches, key=lambda match: ENCODINGS.index(match.encoding), default=None)
    if match is None:
        raise refusal(name, "this is not text in UTF-8, UTF-16 or Windows-1252", remedy)
    text = str(match)
    if match.encoding != "cp1252" or text.isascii():
        return text, []
    what = f"it is not UTF-8, so it was read as Windows-1252, which gives {quoted(accented_words(text))}"
    return text, [Problem(name, what, f"Are these letters wrong? {remedy}")]


def _as_named(name: str, data: bytes, encoding: str) -> tuple[str, list[Problem]]:
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise refusal(name, f"there is no encoding {quoted([encoding])}", NAME_IT) from None
    except ValueError as error:
        line = data.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise refusal(f"{name}, line {line}", f"this is not text in {quoted([encoding])}", NAME_IT) from None
    check_storable(name, text.replace("\0", ""))
    # The setting outlives the file: one that is saved again as UTF-8 would turn to nonsense.
    as_utf_8 = "" if data.isascii() else data.decode("utf-8-sig", errors="replace")
    if as_utf_8 in ("", text) or "\ufffd" in as_utf_8:
        return text, []
    what = f"it looks like UTF-8, but was read as {quoted([encoding])}, which gives {quoted(accented_words(text))}"
    return text, [Problem(name, what, "If these letters are wrong, remove the setting encoding.")]


def accented_words(text: str) -> list[str]:
    """List the first few words that are not plain ASCII."""
    starts = (found.start() for found in islice(NOT_ASCII.finditer(text), 100))
    words = (GAP.split(text[max(0, at - 20) : at])[-1] + GAP.split(text[at : at + 20])[0] for at in starts)
    return list(dict.fromkeys(words))[:5]


def without_fence(text: str) -> str:
    """Remove the Markdown code fence around a text that was copied from a chat with a model."""
    if (fence := FENCE.match(text)) and (body := text.rstrip()).endswith("\n```"):
        return body[fence.end() : -3]
    return text


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def check_storable(place: str, text: str) -> None:
    if found := UNSTORABLE.search(text):
        kind = "a NUL character" if found[0] == "\0" else "a lone surrogate, which is half of a character"
        raise refusal(place, f"the text holds {kind} (\\u{ord(found[0]):04x})", "Remove it.")
