"""Models' replies and code, as people are shown them."""

import json
import re
from html import unescape
from html.parser import HTMLParser

import pytest

from annotation.engine.displays import Stimulus
from annotation.engine.displays.highlighting import likely_language
from annotation.engine.displays.markup import reply_html
from annotation.participation.views.screens import render_stimulus
from tests.support.needs import public_data
from tests.support.rich import REPLY

INERT = {
    *("div", "p", "br", "hr", "a", "em", "strong", "s", "code", "pre", "span", "blockquote", "ul", "ol", "li"),
    *("table", "thead", "tbody", "tr", "th", "td", "h2", "h3", "h4", "h5", "h6"),
}


class Elements(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.found = []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, dict(attributes)))


def is_inert(html):
    """Whether it can neither run nor load anything. MathML's tags start with an m."""
    return all(
        (tag in INERT or (tag[0] == "m" and tag not in ("meta", "map", "menu")))
        and not any(name.startswith(("on", "src", "style")) for name in attributes)
        and attributes.get("href", "http").startswith(("http", "mailto:"))
        for tag, attributes in Elements(html).found
    )


def text_of(html):
    return unescape(re.sub(r"<[^>]*>", "", html))


def test_a_reply_has_headings_lists_tables_code_and_maths():
    html = reply_html(REPLY, top_heading=3)

    assert {"h3", "ol", "table", "pre", "mfrac", "msqrt", "mtable"} <= {tag for tag, _ in Elements(html).found}
    assert '<span class="k">def</span>' in html and html.count("<math") == 3 and is_inert(html)
    assert "A pen costs $5 and a pad $6" in html and "##" not in html and "```" not in html


@pytest.mark.parametrize(
    "text",
    [
        "<script>alert(1)</script>",
        '<img src="https://example.org/a.png" onerror="x">',
        "![tracker](https://example.org/a.png)",
        "[a](javascript:alert(1))",
        "[a](withdraw/)",
        "[1]: https://example.org/source",
        r"$$\href{https://example.org}{x}$$",
        r"$\unknown{<b>}$",
        r"$$\def\a{x}\a$$",
        "$$" + "{" * 1990 + "x" + "}" * 1990 + "$$",
    ],
    ids=range(10),
)
def test_what_could_run_load_or_fail_stays_as_it_was_written(text):
    html = reply_html(text, 2)

    assert is_inert(html) and text_of(html).strip() == text


@pytest.mark.parametrize(
    "text",
    [
        "$5 and $6",
        "from $5-$6",
        "US$5 or US$6.",
        "$3.50 ($4.00)",
        "$5, or 6$.",
        "$HOME/$USER",
        "`$a` or `b$`",
        r"\[1\]",
    ],
)
def test_prices_and_variables_are_not_maths(text):
    assert "<math" not in reply_html(text, 2)


@pytest.mark.parametrize(
    "text",
    [
        "$2+2$",
        "the $n$th",
        r"\(x\)",
        r"\[x^2\]",
        "So:\n$$\na\n- b\n=\nc\n$$",
        "1. So\n   \\[\n   a_1 * b_1 * c\n   \\]",
        r"$\text{<b>}$",
    ],
)
def test_each_delimiter_makes_one_formula(text):
    html = reply_html(text, 2)

    assert html.count("<math") == 1 and is_inert(html) and not re.search(r"[$\\]|<(em|ul|h2)>", html)


def test_line_breaks_are_kept_and_headings_skip_no_level():
    html = reply_html("#### Small\nOne\nTwo\n# Big\n### Under", 3)

    assert "One<br />\nTwo" in html
    assert re.findall(r'<(h\d) class="(h\d)"', html) == [("h3", "h4"), ("h3", "h1"), ("h4", "h3")]


@pytest.mark.parametrize("language", ["", "python", "no such language"])
def test_code_is_shown_exactly(language):
    code = '\n\tdef f():\r\n    return "<b>"  \n\n'

    html = render_stimulus(Stimulus(code, display="code", language=language))

    assert text_of(html) == code and is_inert(html) and ('class="k"' in html) == (language != "no such language")


@pytest.mark.parametrize(
    ("code", "language"),
    [
        ("--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b", "diff"),
        ("select name from people", "sql"),
        ("const f = async () => { let x = await g(); return x; };", "javascript"),
        ("def f(x):\n    # Select from all\n    return None", "python"),
    ],
)
def test_code_with_no_language_gets_a_likely_one(code, language):
    assert likely_language(code) == language


def test_every_real_reply_renders_with_no_script_and_no_request():
    lines = public_data("rankings/llmfao_outputs.jsonl").read_text("utf-8").split("\n")
    replies = [json.loads(line)["response"] for line in lines if line]

    pages = [render_stimulus(Stimulus(reply, "Text A", display="markdown")) for reply in replies]

    assert len(pages) == 1_133 and all(map(is_inert, pages))
    for reply, page in zip(replies, pages, strict=True):  # Only a fence's language may go.
        words = re.findall(r"[A-Za-z]{3,}", re.sub(r"``` ?\w+", "", reply))
        assert "<math" in page or all(word in page or word in text_of(page) for word in set(words))
