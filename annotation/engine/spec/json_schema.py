"""The JSON Schema of `study.toml`, with which an editor completes and checks it."""

import json
import re
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from annotation.engine.questions import KINDS, Question
from annotation.engine.questions.keys import literal_key
from annotation.engine.spec.phrases import PHRASES
from annotation.engine.spec.schema import Design
from studytext import values

Json = dict[str, Any]
SCHEMA_FILE = "study.schema.json"
SCALAR = {"type": ["string", "number", "boolean"]}


class AsTyped(GenerateJsonSchema):
    """Allows the short forms that the grammar reads, and leaves out null, which TOML does not have."""

    def model_schema(self, core: Any) -> Json:
        if core["cls"] is not Question:
            return super().model_schema(core)
        kinds = {name: self.generate_inner(kind.__pydantic_core_schema__) for name, kind in KINDS.items()}
        return {"anyOf": [{"allOf": [own], "properties": {"kind": {"const": name}}} for name, own in kinds.items()]}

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

    def default_schema(self, core: Any) -> Json:
        found = super().default_schema(core)
        if isinstance(found.get("default"), dict | None) or found["default"] in ("", []):
            found.pop("default", None)
        return found

    def field_title_should_be_set(self, core: Any) -> bool:
        return False


def schema_text() -> str:
    whole = Design.model_json_schema(schema_generator=AsTyped)
    phrases = {name: {"type": "string", "description": english} for name, english in PHRASES.items()}
    whole["properties"]["phrases"] |= {"properties": phrases, "additionalProperties": False}
    for section in (whole, *whole["$defs"].values()):
        for described in (section, *section.get("properties", {}).values()):
            if text := described.get("description"):  # An editor could not follow the manual's links.
                described["description"] = re.sub(r"\[([^]]+)\]\([^)]+\)", r"\1", " ".join(text.split()))
    head = {"$schema": "http://json-schema.org/draft-07/schema#", "title": "study.toml"}
    return json.dumps(head | whole | head, indent=1) + "\n"
