"""The gallery: each published design, with its example's description, screen, figure and study file."""

from pathlib import Path
from typing import NamedTuple

from tools.markdown import DOCS, NOTICE, one_line

PAGE = DOCS / "gallery.md"
EXAMPLES = DOCS.parent / "studyapp" / "examples"


class Design(NamedTuple):
    title: str
    example: str
    question: str  # The one whose page is pictured.
    related: tuple[str, ...] = ()
    earlier: tuple[tuple[str, str], ...] = ()  # The answers that its page repeats.


DESIGNS = [
    Design("Error spans", "error-spans", "errors"),
    Design("Ranking", "ranking", "order"),
    Design("Best-worst scaling", "best-worst", "polite"),
    Design("Arena", "arena", "vote", ("live-arena",)),
    Design("Rated conversation", "rated-chat", "score"),
    Design("Advice", "advice", "answer", earlier=(("first", "Positive"),)),
    Design("Persuasion", "persuasion", "after", ("persuasion-follow-up",), (("belief", "Goldfish forget quickly."),)),
    Design("Many systems on several scales", "rating-scales", "quality"),
    Design("Label distributions", "label-distributions", "label"),
    Design("Conditional questions", "attribution", "supported"),
    Design("Checking a model judge", "model-judge", "faithful"),
    Design("Images and speech", "images", "match", ("listening",)),
    Design("Post-editing", "post-editing", "edit"),
    Design("Real chat output", "conversations", "vote"),
]
INTRO = """Each design below is an example that you can start from, under **New study** or with
`studyapp new DIR --from NAME`. None needs a script. The items are model-written, and
**every figure is from simulated people**."""
CANNOT = """## What studyapp cannot do

- Put participants in touch with each other, as in a game or a negotiation.
- Choose the next item from earlier answers. The plan is fixed before anyone arrives, and conditions only skip pages.
- Show video, record a voice, take an upload from a participant, or have people draw on an image.
- Link marked spans to each other, as coreference and relations need.
- Time a stimulus to the millisecond, as in masked priming or self-paced reading.
- Let a chat model use tools or show images, or have a model take a live chat in a person's place.
- Fit mixed models. Intervals are [cluster-robust](statistics.md), and the export is ready for R.
- Send emails or reminders."""


def page() -> str:
    shown = {name for design in DESIGNS for name in (design.example, *design.related)}
    others = sorted(path.parent.name for path in EXAMPLES.glob("*/study.toml") if path.parent.name not in shown)
    contents = " · ".join(f"[{one.title}](#{one.title.lower().replace(' ', '-')})" for one in DESIGNS)
    rest = "\n".join(f"- {_link(name)}: {_about(name)}" for name in others)
    parts = ["# Gallery", NOTICE, INTRO, contents, *map(_section, DESIGNS), "## Other examples", rest, CANNOT]
    return "\n\n".join(parts) + "\n"


def picture(design: Design, kind: str) -> Path:
    return DOCS / "images" / "gallery" / f"{design.example}-{kind}.png"


def _section(design: Design) -> str:
    text = (EXAMPLES / design.example / "study.toml").read_text(encoding="utf-8")
    screen, figure = (picture(design, kind).relative_to(DOCS).as_posix() for kind in ("screen", "figure"))
    lines = [
        f"## {design.title}",
        f"{_link(design.example)}: {_about(design.example)}",
        *(f"{_link(name)}: {_about(name)}" for name in design.related),
        f"| The screen | The figure |\n|---|---|\n| ![Its screen]({screen}) | ![Its main figure]({figure}) |",
        f"<details><summary>The study file, in {len(text.splitlines())} lines</summary>",
        f"```toml\n{text}```",
        "</details>",
    ]
    return "\n\n".join(lines)


def _link(example: str) -> str:
    return f"[`{example}`](../studyapp/examples/{example}/README.md)"


def _about(example: str) -> str:
    """Give its README's first paragraph, with links that lead from the manual."""
    paragraph = (EXAMPLES / example / "README.md").read_text(encoding="utf-8").split("\n\n")[1]
    return one_line(paragraph).replace("](../../../docs/", "](")
