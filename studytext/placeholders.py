"""How `{name}` is filled in."""

import re
from collections.abc import Mapping

from studytext.matching import fold

PLACEHOLDER = re.compile(r"\{([^{}\n]+)\}")


def fill(template: str, values: Mapping[str, str]) -> str:
    """Replace each known `{name}` in one pass, so that braces in the values stay text. `values` has folded keys."""
    return PLACEHOLDER.sub(lambda found: values.get(fold(found[1]), found[0]), template)
