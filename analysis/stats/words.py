"""Divides a text into words, in any script."""

import regex

# Chinese and Japanese put no space between words, so each of their characters stands alone. So does punctuation.
WORD = regex.compile(r"(?V1)[\w--[\p{Han}\p{Hiragana}\p{Katakana}]]+|(?!\s)\X")


def words_in(text: str) -> list[tuple[int, int]]:
    """List the start and end of each word, in code points."""
    return [word.span() for word in WORD.finditer(text)]
