"""Text that a database can store and a page can show."""

import re
from math import inf

from charset_normalizer import from_bytes

from annotation.design.tables.table import refusal

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
MOST_CHAOS = 0.2  # The library's own threshold.
FENCE = re.compile(r"```\w*(?=\n)")
UNSTORABLE = re.compile("[\0\ud800-\udfff]")
ARCHIVE, OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def decode(name: str, data: bytes) -> str:
    if data.startswith((ARCHIVE, OLD_OFFICE)):
        raise refusal(name, "this is a workbook or an archive, not text", "Give it its own suffix, such as .xlsx.")
    # best() would turn a short UTF-8 file with "£5 €6" into Windows-1252 mojibake, so the order decides.
    matches = from_bytes(data, cp_isolation=ENCODINGS, threshold=inf, preemptive_behaviour=False)
    match = min(matches, key=lambda match: ENCODINGS.index(match.encoding), default=None)
    if match is None or (match.encoding == "cp1252" and match.chaos > MOST_CHAOS):
        raise refusal(name, "this is not text in UTF-8, UTF-16 or Windows-1252", "Save it as UTF-8.")
    text = with_lf(str(match))
    if (nul := text.find("\0")) >= 0:
        line = text.count("\n", 0, nul) + 1
        raise refusal(f"{name}, line {line}", "the text holds a NUL character", "Remove it and save the file as UTF-8.")
    return text


def without_fence(text: str) -> str:
    """A table copied from a chat with a model comes inside a Markdown code fence."""
    if (fence := FENCE.match(text)) and (body := text.rstrip()).endswith("\n```"):
        return body[fence.end() : -3]
    return text


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def check_storable(place: str, text: str) -> None:
    if found := UNSTORABLE.search(text):
        kind = "a NUL character" if found[0] == "\0" else "a lone surrogate, which is half of a character"
        raise refusal(place, f"the text holds {kind} (\\u{ord(found[0]):04x})", "Remove it.")
