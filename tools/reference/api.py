"""The REST API's routes, from its OpenAPI schema."""

import re
from collections.abc import Iterator
from typing import Any

from django.urls import resolve
from drf_spectacular.generators import SchemaGenerator

from annotation.api.base import StudyView
from tools.markdown import document, one_line, table

Json = dict[str, Any]
PARAMETERS = {"{slug}": "SLUG", "{file}": "NAME.csv"}


def page() -> str:
    intro = (
        "[Reading from a script](export.md#reading-from-a-script) explains tokens and pages. Your own server has this "
        "reference at `/api/v1/docs/`, and the OpenAPI schema at `/api/v1/schema/`."
    )
    schema = SchemaGenerator().get_schema(public=True)
    objects = schema["components"]["schemas"]
    routes = [(method, path, route) for path, methods in schema["paths"].items() for method, route in methods.items()]
    tables = [path for _, path, route in routes if route["tags"] == ["data"]]
    sections = [_route(*one, objects) for one in routes if one[1] not in tables]
    paging = next(route for _, path, route in routes if path in tables)
    rows = ([f"`GET {_address(path)}`", _link_to_columns(path.split("/")[-2])] for path in tables)
    sections += ["## Pages of a table", "For viewers and owners.", table(["Route", "Gives the rows of"], rows)]
    return document("REST API", intro, [*sections, _fields("Parameter", _query(paging), objects)])


def _route(method: str, path: str, route: Json, objects: Json) -> str:
    view = resolve(_address(path)).func.view_class  # type: ignore[attr-defined]
    who = "For viewers and owners." if not issubclass(view, StudyView) or view.for_viewers else "For owners."
    parts = [
        f"## {route['summary']}",
        f"`{method.upper()} {_address(path)}`",
        f"{one_line(route['description'])} {who}",
    ]
    for heading, fields in (
        ("Parameter", _query(route)),
        ("Field to send", _json(route.get("requestBody", {}))),
        ("Field of the reply", _json(route["responses"]["200"])),
    ):
        parts.append(_fields(heading, fields, objects))
    return "\n\n".join(filter(None, parts))


def _address(path: str) -> str:
    return re.sub(r"\{\w+\}", lambda found: PARAMETERS[found[0]], path)


def _link_to_columns(name: str) -> str:
    return f"[`{name}.csv`](reference/columns.md#{name}csv)"


def _query(route: Json) -> Json:
    asked = (one for one in route["parameters"] if one["in"] == "query")
    return {"properties": {one["name"]: one["schema"] | {"description": one.get("description")} for one in asked}}


def _json(body: Json) -> Json:
    return body.get("content", {}).get("application/json", {}).get("schema", {})


def _fields(heading: str, schema: Json, objects: Json) -> str:
    rows = list(_rows(schema, objects, ""))
    return table([heading, "Type", "Meaning"], rows) if rows else ""


def _rows(schema: Json, objects: Json, prefix: str) -> Iterator[list[str]]:
    """List an object's fields, with those of the objects inside it as `outer.inner`."""
    schema = _resolved(schema, objects)
    for name, given in _resolved(schema.get("items", schema), objects).get("properties", {}).items():
        field = _resolved(given, objects)
        yield [f"`{prefix}{name}`", field.get("type", "") + " or null" * field.get("nullable", False), _meaning(field)]
        yield from _rows(field, objects, f"{prefix}{name}.")


def _resolved(schema: Json, objects: Json) -> Json:
    reference = schema.get("allOf", [schema])[0].get("$ref")
    return objects[reference.rpartition("/")[2]] | schema if reference else schema


def _meaning(field: Json) -> str:
    if "enum" in field:
        return "One of " + ", ".join(f"`{value}`" for value in field["enum"]) + "."
    if field.get("type") == "integer" and field.get("default"):
        return one_line(
            f"{field.get('description') or ''} By default {field['default']:,}, and at most {field['maximum']:,}."
        )
    return one_line(field.get("description"))
