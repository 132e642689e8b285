"""Finds email addresses, phone numbers and worker ids in what a person typed.

A number is a phone number only if it is written like one or is called one, so that amounts and dates stay as typed.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from studytext.platforms import ID_SHAPES, PLATFORM_NAMES

EMAIL, PHONE, ID = "[email removed]", "[phone removed]", "[id removed]"
Shown = Callable[[], Iterable[str]]  # The texts that the person was shown. It is called only when something is found.

MAY_HOLD_ONE = re.compile(r"[@\d]|A[A-Z]{11}", re.ASCII)
ADDRESS = re.compile(r"(?<![\w.%+'-])[\w.%+'-]{1,64}@(?:[^\W_][\w-]{0,62}\.){1,8}[^\W\d_]{2,24}(?![^\W_])")
ASCII_ADDRESS = re.compile(ADDRESS.pattern, re.ASCII)
UNSPACED_SCRIPT = re.compile("[\u0e00-\u0eff\u3040-\u9fff\uac00-\ud7af]")

WORKER_ID = re.compile(
    rf"(?<![0-9A-Za-z])(?:{ID_SHAPES}"
    r"|(?<=/[ps]/)[0-9a-f]{32}"  # A private or entry link of any study
    r")(?![0-9A-Za-z])"
)
PLATFORMS = "|".join(name for name, entry in PLATFORM_NAMES.items() if entry.id_shape)
CALLED_AN_ID = re.compile(
    rf"\b(?i:(?:{PLATFORMS}|turk|worker|sona|connect|cloudresearch|participant)[ _-]?p?id(?:\s+is\b)?)[\s:=#\"']{{1,5}}"
    r"((?=[\w-]*\d)[0-9A-Za-z][\w-]{3,63}|A[A-Z]{11,20})\b",
    re.ASCII,
)

GAP = "[ \u00a0.\u2010-\u2013-]"
DIGITS = re.compile(rf"(?<![0-9A-Za-z_])\(?\+?\d++(?:(?:\){GAP}?|{GAP}?\(|{GAP})\d++)*+", re.ASCII)
INTERNATIONAL = re.compile(r"(?:\(?\+|00)[1-9](?!\d*\.\d+$)")
NORTH_AMERICAN = re.compile(rf"(?:1{GAP}?)?(?:\(\d{{3}}\){GAP}?|\d{{3}}{GAP})\d{{3}}{GAP}\d{{4}}")
NATIONAL = re.compile(r"\(?0[1-9]")
DATE = re.compile(r"(?<!\d)(?:\d\d?([./ -])\d\d?\1(?:19|20)\d\d|(?:19|20)\d\d([./-])\d\d?\2\d\d?)(?!\d)")
ROUND_NUMBERS = re.compile(r"\d+0(?: \d+0)+|\+?\d{1,3}(?:[ .]000)+|\+?\d{1,3}0{6,}")
CALLED_A_PHONE = re.compile(
    r"(?:\b(?:(?:tele|cell ?)?phone|tel|mobile|whatsapp|call|my (?:number|cell)|(?:text|reach|contact|ring) me)\b"
    r"(?:\W{1,3}(?:me|us|at|on|is|number|no)\b){0,3}\W{0,4})$",
    re.IGNORECASE,
)
CALLED_OTHERWISE = re.compile(r"(?:[$€£¥=]|\bisbn[\w-]*:?) ?$|\d[,/:]$", re.IGNORECASE)
LOOK_BACK = 40  # Characters in which to look for what a number is called.


class Contact(NamedTuple):
    start: int
    end: int
    text: str
    mask: str

    @property
    def key(self) -> str:
        """A form that is equal for two spellings, such as a phone number with and without its country's code."""
        return re.sub(r"\D", "", self.text)[-9:] if self.mask == PHONE else self.text.lower()


def mask_contacts(text: str, shown: Shown = tuple) -> str:
    for contact in reversed(find_contacts(text, shown)):
        text = text[: contact.start] + contact.mask + text[contact.end :]
    return text


def find_contacts(text: str, shown: Shown = tuple) -> list[Contact]:
    """Find the contact details in a text, in order and with no overlaps. Skip any that the person was shown."""
    if not MAY_HOLD_ONE.search(text):
        return []
    found: list[Contact] = []
    for contact in sorted([*_addresses(text), *_ids(text), *_phones(text)], key=lambda one: (one.start, -one.end)):
        if not found or found[-1].end <= contact.start:
            found.append(contact)
    if not found:
        return []
    seen = "\n".join(shown()).lower()
    numbers = " ".join(re.sub(r"\D", "", number) for number in DIGITS.findall(seen))
    return [one for one in found if one.key not in (numbers if one.mask == PHONE else seen)]


def _addresses(text: str) -> Iterator[Contact]:
    """Find email addresses. In a script with no spaces, only ASCII counts, or nearby words would be included."""
    if "@" in text:
        for found in (ASCII_ADDRESS if UNSPACED_SCRIPT.search(text) else ADDRESS).finditer(text):
            address = found[0].lstrip("'.-")
            yield Contact(found.end() - len(address), found.end(), address, EMAIL)


def _ids(text: str) -> Iterator[Contact]:
    yield from (Contact(*found.span(), found[0], ID) for found in WORKER_ID.finditer(text))
    yield from (Contact(*found.span(1), found[1], ID) for found in CALLED_AN_ID.finditer(text))


def _phones(text: str) -> Iterator[Contact]:
    for found in DIGITS.finditer(text):
        start, number = found.start(), found[0]
        if len(number) < 7:
            continue
        if number.startswith("(") and ")" not in number:
            start, number = start + 1, number[1:]
        if phone := _phone_in(number, text[max(0, start - LOOK_BACK) : start]):
            yield Contact(start, start + len(phone), phone, PHONE)


def _phone_in(number: str, before: str) -> str:
    """The phone number that a run of digits starts with, or blank."""
    digits = sum(map(str.isdigit, number))
    if CALLED_OTHERWISE.search(before) or ROUND_NUMBERS.fullmatch(number):
        return ""
    if (american := NORTH_AMERICAN.match(number)) and _ends_there(american[0], number):
        return american[0]
    if DATE.match(number) or digits > 15:
        return ""
    is_international = digits >= 9 and INTERNATIONAL.match(number)
    is_national = 10 <= digits <= 12 and NATIONAL.match(number)
    return number if is_international or is_national or (digits >= 7 and CALLED_A_PHONE.search(before)) else ""


def _ends_there(phone: str, number: str) -> bool:
    """Another number may follow "415-555-2671" after a space, while "415 555 2671 12" is a list."""
    return phone == number or (number[len(phone)] == " " and phone[-5] != " ")
