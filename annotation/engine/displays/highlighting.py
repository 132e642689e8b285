"""Colours code. Its text is never changed."""

import re
from itertools import groupby

from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Error, Generic, Keyword, Name, Number, String
from pygments.util import ClassNotFound

from annotation.engine.displays.base import verbatim

LONGEST = 30_000  # Characters. Some lexers take very long over more.
CLASSES = {
    **{Comment.Preproc: "k", Comment: "c", Keyword: "k", Name.Tag: "k", String: "s", Number: "n", Name.Constant: "n"},
    **dict.fromkeys((Name.Function, Name.Class, Name.Builtin, Name.Decorator, Name.Attribute), "f"),
    **{Generic.Inserted: "add", Generic.Deleted: "del", Generic.Subheading: "f", Generic.Heading: "c"},
}
COMMON = ("python", "javascript", "cpp", "java", "go", "rust", "bash")
PATCH = re.compile(r"^(?:diff --git |@@ .*@@|--- .*\n\+\+\+ )", re.M)
QUERY = re.compile(r"\s*(?:select|insert into|create table|delete from|with \w+ as ?\()", re.I)


def is_language(name: str) -> bool:
    try:
        return bool(get_lexer_by_name(name))
    except ClassNotFound:
        return False


def highlighted(code: str, language: str) -> str:
    tokens = _tokens(code, language) if len(code) <= LONGEST and is_language(language) else []
    if "".join(text for _, text in tokens) != f"{code}\n":
        return verbatim(code)
    tokens[-1] = tokens[-1][0], tokens[-1][1][:-1]
    runs = ((name, verbatim("".join(text for _, text in run))) for name, run in groupby(tokens, _class_of))
    return "".join(f'<span class="{name}">{text}</span>' if name else text for name, text in runs)


def likely_language(code: str) -> str:
    """Choose the common language that finds the most keywords. Pygments's own guess loads some 600 lexers."""

    def fit(language: str) -> int:
        kinds = [kind for kind, _ in _tokens(code[:1500], language)]
        keywords = sum(kind in Keyword or kind in Name.Function or kind in Comment.Preproc for kind in kinds)
        return keywords - 3 * kinds.count(Error)

    return "diff" if PATCH.search(code) else "sql" if QUERY.match(code) else max(COMMON, key=fit)


def _tokens(code: str, language: str) -> list[tuple[tuple[str, ...], str]]:
    """Lexers expect a last line break. Their usual entry would also trim the code."""
    return [(kind, text) for _, kind, text in get_lexer_by_name(language).get_tokens_unprocessed(f"{code}\n") if text]


def _class_of(token: tuple[tuple[str, ...], str]) -> str:
    return next((name for kind, name in CLASSES.items() if token[0] in kind), "")
