"""Each generated file, and what makes its text."""

from annotation.engine.spec.studyfile import SCHEMA
from tools import reference, schema

GENERATED = {
    schema.DOCS / "options.md": reference.options_page,
    schema.DOCS / "columns.md": reference.columns_page,
    SCHEMA: schema.as_text,
}
