"""How typed names and labels are compared, and how `{name}` is filled in."""

import re
import unicodedata
from collections.abc import Mapping

PLACEHOLDER = re.compile(r"\{([^{}\n]+)\}")


def fold(text: str) -> str:
    """The form in which `Yes`, `yes` and ` YES ` are equal."""
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())


def fill(template: str, values: Mapping[str, str]) -> str:
    """Replace each known `{name}` in one pass, so that braces in the values stay text. `values` has folded keys."""
    return PLACEHOLDER.sub(lambda found: values.get(fold(found[1]), found[0]), template)
