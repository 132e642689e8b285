"""Each generated file, and what makes its text."""

from pathlib import Path

from tools import reference

DOCS = Path(__file__).parent.parent / "docs"
GENERATED = {
    DOCS / "options.md": reference.options_page,
    DOCS / "columns.md": reference.columns_page,
    DOCS / "settings.md": reference.settings_page,
}
