import json

import pytest

from tests.engine.tables.reading import read, refusal
from tests.support.needs import public_data


@pytest.mark.parametrize(
    ("name", "text", "place"),
    [
        ("a.json", '[{"id": 1, "text": "a"}, {"text": "b", "id": 2}]', "record 2"),
        ("a.json", '{"version": 2, "data": [{"id": 1, "text": "a"}, {"id": 2, "text": "b"}]}', "record 2"),
        ("a.json", '{"1": {"text": "a"}, "2": {"text": "b"}}', "record 2"),
        ("a.json", '{"1": {"id": 1, "text": "a"}, "2": {"id": 2, "text": "b"}}', "record 2"),
        ("a.json", '{"id": 1, "text": "a"}\n{"id": 2, "text": "b"}', "line 2"),
        ("a.JSONL", '\ufeff{"id": 1, "text": "a"}\r\n\r\n{"id": 2, "text": "b"}\r\n', "line 3"),
        ("a.jsonl", '[{"id": 1, "text": "a"}, {"id": 2, "text": "b"}]', "record 2"),
    ],
)
def test_every_shape_gives_the_same_rows(name, text, place):
    table = read(text, name)
    assert table.rows == [{"id": "1", "text": "a"}, {"id": "2", "text": "b"}]
    assert table.place(1) == f"{name}, {place}"


def test_keys_do_not_overwrite_a_records_own_id():
    assert read('{"k": {"id": "7"}}', "a.json").rows == [{"_id": "k", "id": "7"}]


def test_what_lies_beside_the_array_is_named():
    assert '"version"' in read('{"version": 2, "data": [{"a": 1}]}', "a.json").notes[0].what


def test_values_keep_their_spelling():
    text = '{"a": 1.10, "b": 1e5, "c": -0, "d": null, "e": true, "f": [1.0, {"é": null}, "x"], "g": "a\\r\\nb"}'
    [row] = read(text, "a.jsonl").rows
    assert list(row.values()) == ["1.10", "1e5", "-0", "", "true", '[1.0,{"é":null},"x"]', "a\nb"]
    assert {type(cell) for cell in row.values()} == {str}


def test_a_missing_key_is_blank():
    assert read('[{"a": 1}, {"b": 2}]', "a.json").rows == [{"a": "1", "b": ""}, {"a": "", "b": "2"}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": 1}\n{"a": 2,}\n', "line 2, column 9"),
        ('{"a": 1}\n{"a": 2, "a": 3}\n', 'line 2: the key "a" appears twice'),
        ('{"x": {"a": 1}, "x": {"a": 2}}', 'the key "x" appears twice'),
        ('[{"a": 1}, {"A": 2}]', "same name"),
        ('[{"a": 1, " ": 2}]', "record 1: a column has no name"),
        ('[{"a": 1}, 2]', "record 2: this is not an object"),
        ('[{"a": "x\\u0000"}]', "record 1: the text holds a NUL"),
        ('[{"a": ["\\ud83d"]}]', "record 1: the text holds a lone surrogate"),
        ('{"train": [{"a": 1}], "test": [{"a": 2}]}', 'several arrays of objects: "train", "test"'),
        ('{"text": {"0": "a", "1": "b"}}', "columns, not rows"),
        ("7", "no rows"),
        pytest.param("[" * 100_000, "nested too deeply", id="deep"),
    ],
)
def test_refusals_name_the_place_and_cause(text, message):
    assert message in refusal(text, "a.json")


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("nli/superglue_rte_val.jsonl", 277),
        ("nli/fewglue_rte_train.jsonl", 32),
        ("nli/snli_native.jsonl", 3),
        ("nli/xnli_fr.jsonl", 192),
        ("blimp/irregular_past_participle_verbs.jsonl", 1000),
    ],
)
def test_public_data_loads_intact(name, count):
    data = public_data(name).read_bytes()
    records, rows = [json.loads(line) for line in data.splitlines()], read(data, name).rows
    assert len(rows) == count
    for record, row in zip(records, rows, strict=True):
        assert {key: cell if isinstance(record[key], str) else json.loads(cell) for key, cell in row.items()} == record
