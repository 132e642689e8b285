"""The manual's pages, and the blocks of code in them."""

import re
from typing import NamedTuple

from tests.support.needs import ROOT
from tools.generated import GENERATED

FILES = [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md"), *(ROOT / "studyapp" / "examples").rglob("README.md")]
PAGES = {page.relative_to(ROOT).as_posix(): page for page in sorted(FILES)}
WRITTEN = [name for name, page in PAGES.items() if page not in GENERATED]


class Block(NamedTuple):
    language: str
    file: str  # Where the reader is told to save it, if anywhere.
    text: str


def blocks(name, *languages):
    found = re.findall(r'(?ms)^```(\w+)(?: title="(.*?)")?\n(.*?)^```', PAGES[name].read_text(encoding="utf-8"))
    return [block for block in map(Block._make, found) if not languages or block.language in languages]


# The study files that the manual shows, and those of them that are whole.
SHOWN = {
    f"{page}-{n}": block for page in WRITTEN for n, block in enumerate(blocks(page, "toml"), 1) if "import" not in page
}
WHOLE = [name for name, block in SHOWN.items() if re.search(r"^format = ", block.text, re.MULTILINE)]
