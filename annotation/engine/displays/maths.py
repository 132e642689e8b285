"""LaTeX in Markdown, between any of the four pairs of delimiters that models use, as MathML.

Single dollars make maths only if they hug a formula and touch no letter or digit outside it, so `$5 and $6` is text. A
formula is shown as typed if it cannot be read, defines a macro, or has over 4,000 characters, 300 commands or 30 levels
of braces.
"""

import re
from html import escape
from itertools import accumulate
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock
from markdown_it.rules_inline import StateInline
from math_core import LatexError, LatexToMathML

LONGEST, MOST_LINES = 4_000, 100
# The converter recurses, and would end the process on a formula that is nested too deeply. A macro could hide that.
MOST_COMMANDS, DEEPEST = 300, 30
MACRO = re.compile(r"\\(?:[gex]?def|let|\w*command|Declare\w*)\b")
CONVERTER = LatexToMathML(allow_unreliable_rendering=True, fancy_error=False)
CLOSING = {"$$": "$$", "\\[": "\\]"}
BODY = rf"(?:[^$\\`]|\\.){{1,{LONGEST}}}?"
INLINE = re.compile(
    rf"\$\$(?P<display>{BODY})\$\$"
    rf"|\\\[(?P<bracketed>(?:(?!\\\[).){{1,{LONGEST}}}?)\\\]"
    rf"|\\\((?P<inline>(?:(?!\\\().){{1,{LONGEST}}}?)\\\)"
    # So that prices and shell variables stay text, single dollars hug their formula, and touch no letter or digit.
    rf"|(?<![A-Za-z0-9$])\$(?![\s)\],.;:])(?P<dollars>{BODY})(?<![\s(\[/])\$(?!(?!th\b)[A-Za-z0-9${{])",
    re.S,
)
TEX = re.compile(r"[\\^_=<>+]")
WORDS = re.compile(r"\s[^\W\d_]{2}")
STYLE = re.compile(r'(<[^<>]*) style="')


def add_maths(markdown: MarkdownIt) -> None:
    interrupts: Any = {"alt": ["paragraph", "blockquote", "list"]}
    markdown.block.ruler.before("table", "maths", _block, interrupts)
    markdown.inline.ruler.before("escape", "maths", _inline)
    markdown.add_render_rule("maths", lambda _, tokens, index, *rest: tokens[index].content)


def _block(state: StateBlock, first: int, end: int, silent: bool) -> bool:
    """Take a formula that has lines of its own, before one of those can be read as a list or a heading's rule."""

    def line(number: int) -> str:
        return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]].rstrip()

    closing = CLOSING.get(line(first)[:2])
    if not closing or state.is_code_block(first) or closing in line(first)[2:]:
        return False
    last = next((n for n in range(first + 1, min(end, first + MOST_LINES)) if closing in line(n)), None)
    if last is None or not line(last).endswith(closing):
        return False
    if not silent:
        source = "\n".join(map(line, range(first, last + 1)))
        state.push("maths", "", 0).content = f"<p>{_as_mathml(source, source[2:-2], is_display=True)}</p>"
        state.line = last + 1
    return True


def _inline(state: StateInline, silent: bool) -> bool:
    if not (found := INLINE.match(state.src, state.pos, state.posMax)):
        return False
    kind = str(found.lastgroup)
    # A citation may be written \[1\], and a price "$5, or 6$".
    if not TEX.search(found[kind]) and (kind == "bracketed" or (kind == "dollars" and WORDS.search(found[kind]))):
        return False
    if not silent:
        state.push("maths", "", 0).content = _as_mathml(found[0], found[kind], kind in ("display", "bracketed"))
    state.pos = found.end()
    return True


def _as_mathml(source: str, latex: str, is_display: bool) -> str:
    """A formula that cannot be read is shown as it was written."""
    try:
        if not _is_safe(latex):
            raise LatexError
        mathml = CONVERTER.convert_with_local_state(latex, displaystyle=is_display)
    except LatexError:
        return f'<span class="latex" dir="ltr">{escape(source)}</span>'
    # The content security policy allows no style attribute, so the style sheet looks for these.
    mathml = STYLE.sub(r'\1 data-style="', mathml)
    return f'<span class="scrolls" tabindex="0">{mathml}</span>' if is_display else mathml


def _is_safe(latex: str) -> bool:
    if len(latex) > LONGEST or sum(map(latex.count, "\\^_")) > MOST_COMMANDS or MACRO.search(latex):
        return False
    braces = re.findall(r"[{}]", re.sub(r"\\.|%.*", "", latex))
    return max(accumulate(1 if brace == "{" else -1 for brace in braces), default=0) <= DEEPEST
