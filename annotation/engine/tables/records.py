"""Reads JSON and JSON Lines.

A file can be an array of objects, an object that holds one such array, an object of id to object, or one object a line.
Numbers keep their spelling, and `null` and missing keys are blank. The ids of an object of objects become the column
`id`, or `_id` if the records have a different `id` of their own. A key that appears twice in one object is refused.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

from annotation.engine.problems import Problem, quoted
from annotation.engine.tables.decoding import NAME_IT, check_storable, read_text, with_lf, without_fence
from annotation.engine.tables.limits import LIMITS
from annotation.engine.tables.table import Saved, Table, check_columns, check_limit, refusal

# Joining files leaves a byte-order mark between their records.
VALUE_START = re.compile(r"[^\s\ufeff]")
SHAPE = 'Write one object for each row, such as [{"id": "1", "text": "..."}].'

Record = tuple[int, Any]  # Its line or record number, and its value.


class Number(str):
    """A number as it was spelt."""

    __slots__ = ()


class RepeatedKey(Exception):
    pass


def unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(record := dict(pairs)) < len(pairs):
        raise RepeatedKey(Counter(key for key, _ in pairs).most_common(1)[0][0], pairs[0])
    return record


DECODER = json.JSONDecoder(object_pairs_hook=unique_keys, parse_float=Number, parse_int=Number, parse_constant=Number)


def read_records(name: str, data: bytes, saved: Saved) -> Table:
    """Read either form under either suffix, since many tools write JSON Lines to a .json file."""
    if saved.header:
        raise refusal(name, "JSON names its own columns", "Remove the setting header.")
    text, assumed = read_text(name, data, saved.encoding, NAME_IT)
    try:
        values = list(islice(parse(name, without_fence(text)), LIMITS["rows"] + 1))
        if len(values) != 1 or (isinstance(values[0][1], dict) and not name.lower().endswith(".json")):
            return from_records(name, "line", values, assumed)
        records, notes = unwrap(name, values[0][1])
        return from_records(name, "record", list(enumerate(records, 1)), assumed + notes)
    except RecursionError:
        raise refusal(name, "the JSON is nested too deeply", SHAPE) from None


def parse(name: str, text: str) -> Iterator[Record]:
    line, start, end = 1, 0, 0
    while found := VALUE_START.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            what = f"the JSON that starts on line {line} is broken here ({error.msg.removesuffix(' at')})"
            remedy = "Look just before it for a missing or extra comma, bracket or double quote. JSON has no comments."
            raise refusal(f"{name}, line {error.lineno}, column {error.colno}", what, remedy) from None
        except RepeatedKey as error:
            key, first = printable(error.args[0]), printable(compact(dict([error.args[1]]))[1:-1][:60])
            what = f"the key {quoted([key])} appears twice in the object that begins with {first}"
            raise refusal(f"{name}, from line {line}", what, "Rename or remove one of them.") from None
        yield line, value


def printable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def unwrap(name: str, document: Any) -> tuple[list[Any], list[Problem]]:
    if isinstance(document, list):
        return document, []
    if not isinstance(document, dict):
        raise refusal(name, "the JSON holds one value, and no rows", SHAPE)
    if all(isinstance(value, dict) for value in document.values()):
        return with_ids(name, document), []
    check_storable(name, "".join(document))
    arrays = [key for key, value in document.items() if isinstance(value, list) and dict in map(type, value)]
    if len(arrays) != 1:
        what = f"the JSON holds several arrays of objects: {quoted(arrays)}" if arrays else "the JSON holds no rows"
        raise refusal(name, what, f"Keep exactly one array. {SHAPE}")
    others = [key for key in document if key != arrays[0]]
    what = f'"{arrays[0]}" was read, and not {quoted(others)}'
    note = Problem(name, what, "Move what you need into the rows.", "unread_keys", "\n".join(others))
    return document[arrays[0]], [note] if others else []


def with_ids(name: str, document: dict[str, dict[str, Any]]) -> list[dict[str, Any]]:
    keys = {key.strip().casefold() for record in document.values() for key in record}
    if keys and all(map(str.isdecimal, keys)):
        raise refusal(name, "the JSON holds columns, not rows", 'In pandas, use to_json(orient="records").')
    column = "id"
    if any(record.get("id") != key for key, record in document.items()):
        while column in keys:
            column = f"_{column}"
    return [{column: key, **record} for key, record in document.items()]


def from_records(name: str, unit: str, records: list[Record], notes: list[Problem]) -> Table:
    check_limit(name, len(records), "rows")
    records = [(number, record) for number, record in records if record != {}]
    if not records:
        raise refusal(name, "the file has no rows", SHAPE)
    keys = collect_keys(f"{name}, {unit}", records)
    columns = tuple(key.strip() for key in keys)
    check_columns(name, columns)
    check_limit(name, len(records) * len(columns), "cells")
    rows = [dict(zip(columns, map(as_text, map(record.get, keys)), strict=True)) for _, record in records]
    nested = {key.strip() for _, record in records for key in record if type(record[key]) in (list, dict)}
    table = Table(name, columns, rows, tuple(notes), unit, [number for number, _ in records], frozenset(nested))
    for index, row in enumerate(rows):
        check_storable(table.place(index), "".join(row.values()))
    return table


def collect_keys(where: str, records: list[Record]) -> list[str]:
    keys: dict[str, None] = {}
    for number, record in records:
        if not isinstance(record, dict):
            raise refusal(f"{where} {number}", "this is not an object", SHAPE)
        for key in record:
            if key not in keys:
                check_storable(f"{where} {number}", key)
                if not key.strip():
                    raise refusal(f"{where} {number}", "a column has no name", "Name the key or remove it.")
                keys[key] = None
    return list(keys)


def as_text(value: Any) -> str:
    if isinstance(value, str):
        return with_lf(str(value))
    return "" if value is None else compact(value)


def compact(value: Any) -> str:
    """Write JSON with no spaces. json.dumps would put quotes around each Number."""
    match value:
        case Number():
            return str(value)
        case list():
            return f"[{','.join(map(compact, value))}]"
        case dict():
            return "{" + ",".join(f"{compact(key)}:{compact(inner)}" for key, inner in value.items()) + "}"
    return json.encoder.encode_basestring(value) if isinstance(value, str) else json.dumps(value, default=str)
