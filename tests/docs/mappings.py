"""The mappings that the docs show, by title."""

import re
import tomllib

from tests.support.needs import ROOT

SHOWN = re.findall(r"^```toml\n(.*?)^```", (ROOT / "docs" / "import.md").read_text(encoding="utf-8"), re.M | re.S)
MAPPINGS = {tomllib.loads(text)["title"]: text for text in SHOWN}
