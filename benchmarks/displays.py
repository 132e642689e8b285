"""The cost of a page of two long Markdown replies, against plain pages, on SQLite: python -m benchmarks.displays

Exits 1 if it costs over 1.5 times the cheaper plain page, once it has been rendered before.

Each long reply has 7,500 characters, with tables, code and maths. Measured waits, the first time and later: 4.30 and
3.75 ms for two sentences, 3.59 and 3.16 ms for long replies as text, and 35.92 and 3.12 ms for the same as Markdown.
"""

import subprocess
import sys
from itertools import islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.screens import waits
from tests.support import rich
from tests.support.processes import Installation

ITEMS, PAGES, MOST = 40, 600, 1.5
LONG = rich.REPLY * 12  # 7,500 characters, with headings, lists, tables, code and maths.
STUDIES = {
    "Two sentences, as text": ("A short reply.", ""),
    "Two long replies, as text": (LONG, 'display = { s0 = "text", s1 = "text" }'),
    "Two long replies, as Markdown": (LONG, 'display = { s0 = "markdown", s1 = "markdown" }'),
}


def measure(app: Installation) -> dict[str, tuple[float, float]]:
    """The median wait for a page at first, and later. The studies take turns, so that all meet the same noise."""
    entries = []
    for number, (reply, display) in enumerate(STUDIES.values()):
        rows = [{"prompt": f"Prompt {n}", "s0": f"{reply} {n}", "s1": f"{n} {reply}"} for n in range(ITEMS)]
        body, head = rich.comparing("pick", 2), "assign = { people = 30 }"
        slug = app.run("load", rich.write(app.folder / f"study-{number}", rows, body, display, head=head))
        entries.append(app.run("launch", slug, "--on", "link"))
    with app.serving(stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
        rounds = list(islice(zip(*map(waits, entries), strict=True), 6 * ITEMS + PAGES))
    series = zip(STUDIES, zip(*rounds, strict=True), strict=True)
    return {name: (median(ms[: ITEMS - 1]), median(ms[-PAGES:])) for name, ms in series}


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        medians = measure(Installation(Path(scratch)))
    *plain, rendered = (later for _, later in medians.values())
    for name, (first, later) in medians.items():
        print(f"{name}: {first:.2f} ms at first, and then {later:.2f} ms")
    print(f"Once rendered, Markdown costs {rendered / min(plain):.2f} times the cheaper plain page.")
    sys.exit(rendered > MOST * min(plain))
