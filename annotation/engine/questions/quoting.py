"""Finds where quoted words stand in a text, for people without JavaScript and for models.

Without JavaScript, and for a model, a mark is a quote and which occurrence of it is meant. A quote can be part of a
word. Its letter case, spacing and style of quotation marks do not count.
"""

import unicodedata

import regex

LOOK_ALIKES = str.maketrans("‘’‚‹›“”„«»‐‑–—", "'''''\"\"\"\"\"----")
CHARACTER = regex.compile(r"\s+|\X")  # A run of space, or all that a reader takes for one character.
# Chinese, Japanese and Thai put no space between words, so a quote can start anywhere in them.
MID_WORD = regex.compile(r"(?V1)(?<=[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]])(?=\w)")


def places_of(quote: str, text: str) -> list[tuple[int, int]]:
    """List the start and end of each occurrence, in code points.

    Letter case, spacing and the style of quotation marks do not count. If it occurs as whole words, only those are
    listed.
    """
    wanted = "".join(map(_plain, CHARACTER.findall(quote.strip())))
    plain, starts, ends = "", {}, {}
    for character in CHARACTER.finditer(text):
        starts[len(plain)] = character.start()
        plain += _plain(character[0])
        ends[len(plain)] = character.end()
    found = (match.span() for match in regex.finditer(regex.escape(wanted), plain)) if wanted else ()
    places = [(starts[start], ends[end]) for start, end in found if start in starts and end in ends]
    return [place for place in places if not any(MID_WORD.match(text, end) for end in place)] or places


def _plain(character: str) -> str:
    return " " if character.isspace() else unicodedata.normalize("NFKD", character.translate(LOOK_ALIKES)).casefold()
