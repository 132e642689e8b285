"""The JSON Schema of `study.toml`: its shape comes from the grammar, and its descriptions from the manual's tables."""

import json
import re
from pathlib import Path
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from annotation.engine.questions.keys import literal_key
from annotation.engine.spec import schema
from annotation.engine.spec.phrases import PHRASES
from studytext import values

Json = dict[str, Any]
DOCS = Path(__file__).parent.parent / "docs"
# The page and heading under which a table describes each section's settings.
DESCRIBED = {
    "Design": ("study-file", "Top-level settings"),
    "Pay": ("study-file", "`[pay]`"),
    "Items": ("study-file", "`[items]`"),
    "Assign": ("study-file", "`[assign]` and `[[arm]]`"),
    "Question": ("study-file", "`[[question]]`"),
    "Block": ("study-file", "`[[block]]`"),
    "Draw": ("study-file", "Draws"),
    "Recruit": ("recruiting", "`[recruit]`"),
    "Models": ("models", "What a model is asked"),
    "Rationales": ("rationales", "`[rationales]`"),
    "Analysis": ("report", "Declaring the analysis"),
    "Comparison": ("report", "Comparisons"),
}
SCALAR = {"type": ["string", "number", "boolean"]}


class AsTyped(GenerateJsonSchema):
    """Allows the short forms that the grammar reads, and leaves out null, which TOML does not have."""

    def function_before_schema(self, core: Any) -> Json:
        inner, read = self.generate_inner(core["schema"]), core["function"]["function"]
        if read is values._listed:
            return {"anyOf": [inner, inner["items"]]}
        if read is literal_key:
            return {"anyOf": [inner, SCALAR, {"type": "array", "items": SCALAR}]}
        return dict(SCALAR) if read is values._spelt_out and inner.get("type") == "string" else inner

    def nullable_schema(self, core: Any) -> Json:
        return self.generate_inner(core["schema"])

    def decimal_schema(self, core: Any) -> Json:
        return {"type": ["string", "number"], "pattern": r"^\d+(\.\d+)?$", "minimum": 0}

    def function_plain_schema(self, core: Any) -> Json:
        return {}

    def default_schema(self, core: Any) -> Json:
        found = super().default_schema(core)
        if isinstance(found.get("default"), dict | None) or found["default"] in ("", []):
            found.pop("default", None)
        return found

    def field_title_should_be_set(self, core: Any) -> bool:
        return False


def as_text() -> str:
    whole = schema.Design.model_json_schema(schema_generator=AsTyped)
    sections = whole["$defs"] | {"Design": whole}
    for name, place in DESCRIBED.items():
        for setting, text in _descriptions(*place).items():
            sections[name]["properties"].get(setting, {}).setdefault("description", text)
    phrases = {name: {"type": "string", "description": english} for name, english in PHRASES.items()}
    whole["properties"]["phrases"] = {"type": "object", "properties": phrases, "additionalProperties": False}
    head = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "study.toml"}
    return json.dumps(head | whole | head, indent=1) + "\n"


def _descriptions(page: str, heading: str) -> dict[str, str]:
    section = (DOCS / f"{page}.md").read_text(encoding="utf-8").split(f"# {heading}\n")[1]
    header, _, *rows = section[section.index("| Setting |") :].partition("\n\n")[0].splitlines()
    column = 3 if "| Default |" in header else 2
    found = {}
    for cells in (re.split(r"(?<!\\)\|", row) for row in rows):
        text = re.sub(r"\[([^]]+)\]\([^)]+\)", r"\1", cells[column]).strip()
        found |= dict.fromkeys(re.findall(r"`(\w+)", cells[1]), text)
    return found
