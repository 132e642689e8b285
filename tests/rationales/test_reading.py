import json
from collections import Counter

import pytest

from annotation.engine.problems import DesignError
from annotation.rationales.examples import Example, Given
from annotation.rationales.reading import read_examples, read_exemplars, read_given
from annotation.rationales.templates import BUILT_IN
from tests.support.needs import public_data

TABLE = "id,passage,question,answer\na,Ann met Bo.,Who met Bo?,Ann\nb,Cy ran.,Who ran?,Cy\n"


def public(name):
    path = public_data(name)
    return read_examples("data.json", path.read_bytes()).examples, json.loads(path.read_bytes())


def read(text, name="items.csv", **settings):
    return read_examples(name, (text if isinstance(text, str) else json.dumps(text)).encode(), **settings)


def articles(*answers, **top):
    asked = [
        {"id": f"q{number}", "question": "Who?", "answers": [{"text": text, "answer_start": 0} for text in texts]}
        for number, texts in enumerate(answers)
    ]
    return {**top, "data": [{"title": "T", "paragraphs": [{"context": "Ann met Bo.", "qas": asked}]}]}


def test_pubmedqa_loads_whole_without_its_conclusions():
    examples, source = public("pubmedqa/pqal_test500.json")

    assert [example.id for example in examples] == list(source)
    assert Counter(example.gold.shown for example in examples) == {"yes": 276, "no": 169, "maybe": 55}
    for example in examples:
        assert example.passage == "\n\n".join(source[example.id]["CONTEXTS"])
        assert example.options == ("yes", "no", "maybe")
        assert not any(source[example.id]["LONG_ANSWER"] in value for value in example.as_row().values())
        assert set(example.columns) == {"LABELS", "MESHES", "YEAR"}


def test_quoref_loads_whole_and_its_answers_are_parts():
    examples, _ = public("quoref/quoref_test_subset.json")

    assert len({example.passage for example in examples}) == 109
    assert {len(example.gold.alternatives) for example in examples} == {1}
    assert Counter(len(example.gold.alternatives[0]) for example in examples) == {1: 278, 2: 20, 3: 2, 4: 1}


def test_xquad_loads_whole():
    examples, source = public("squad/xquad_en_a.json")
    paragraphs = [paragraph for article in source["data"] for paragraph in article["paragraphs"]]

    assert len(examples) == 786
    assert [(one.id, one.passage, one.question, one.gold.shown) for one in examples] == [
        (asked["id"], paragraph["context"], asked["question"], asked["answers"][0]["text"].strip())
        for paragraph in paragraphs
        for asked in paragraph["qas"]
    ]


def test_squads_answers_are_alternatives_and_its_unanswerable_questions_are_left_out():
    dataset = read(articles(["Ann", "Bo", "Ann"], [], version="v2.0"), "dev.json")

    assert [example.gold.alternatives for example in dataset.examples] == [(("Ann",), ("Bo",))]
    assert any("1 question with no answer" in note.what for note in dataset.notes)


def test_where_the_file_does_not_show_what_several_answers_mean_a_note_says_what_was_assumed():
    guessed, told = (read(articles(["Ann", "Bo"]), "mine.json", several=several) for several in (None, "parts"))

    assert guessed.examples[0].gold.alternatives == (("Ann",), ("Bo",))
    assert any("read as alternatives" in note.what for note in guessed.notes)
    assert (told.examples[0].gold.alternatives, told.notes) == ((("Ann", "Bo"),), [])


def test_hugging_faces_copy_of_pubmedqa_is_read_without_its_conclusions():
    context = {"contexts": ["One.", "Two."], "reasoning_free_pred": ["y", "e", "s"]}
    row = {"pubid": 7, "question": "Is it?", "context": context, "long_answer": "It is.", "final_decision": "yes"}

    (example,) = read(json.dumps(row), "train.jsonl").examples

    assert (example.id, example.passage, example.gold.shown, example.columns) == ("7", "One.\n\nTwo.", "yes", {})


def test_the_conclusion_cannot_be_chosen_as_the_passage():
    with pytest.raises(DesignError, match='no column "LONG_ANSWER"'):
        read("context,LONG_ANSWER,question,answer\nA.,B.,Is it?,yes\n", columns={"passage": "LONG_ANSWER"})


def test_a_table_may_use_other_names_and_type_parts_and_alternatives():
    (example,) = read("Context,Query,Gold Answer,topic\nAnn met Bo.,Who met?,Ann; Bo | the pair,people\n").examples

    assert example.gold.alternatives == (("Ann", "Bo"), ("the pair",))
    assert (example.id, example.columns) == ("1", {"topic": "people"})
    assert Example.from_row(example.as_row()) == example


def test_labels_are_offered_only_when_every_answer_is_one():
    table = "passage,question,answer\nA.,Is it?,Yes\nB.,Is it?,FALSE\n"
    mixed = read(table + "C.,Who?,Ann\n")

    assert [(one.gold.shown, len(one.options)) for one in read(table).examples] == [("yes", 3), ("no", 3)]
    assert not any(example.options for example in mixed.examples)
    assert "all count as spans" in mixed.notes[-1].what


def test_repeated_ids_are_replaced_with_a_note():
    dataset = read(TABLE.replace("\nb,", "\na,"))

    assert [example.id for example in dataset.examples] == ["1", "2"]
    assert "rows are numbered" in dataset.notes[0].what


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("items.csv", "premise,question,answer\nA.,Who?,Ann\n", 'no column for "passage"'),
        ("items.csv", TABLE.replace("Who ran?", " "), "3: the question is blank"),
        ("items.csv", TABLE.replace("?,Cy", "?,"), "3: the answer is blank"),
        ("items.csv", TABLE.replace("Cy ran.", ""), "3: the passage is blank"),
        ("items.json", {"data": [{"paragraphs": [{"context": "A."}]}]}, "not in SQuAD's layout"),
        ("items.json", {"data": [{"paragraphs": "none"}]}, "not in SQuAD's layout"),
        ("items.json", articles(["A\0nn"]), "NUL character"),
        ("items.json", [{"CONTEXTS": ["A\0."], "QUESTION": "Is it?", "final_decision": "no"}], "NUL character"),
        ("items.json", articles([]), "no question has an answer"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(name, content, message):
    with pytest.raises(DesignError, match=message):
        read(content, name)


def test_exemplars_have_a_column_for_each_format():
    (exemplar,) = read_exemplars("pool.csv", b"passage,question,answer,Markup Mask\nAnn ran.,Who?,Ann,1. Ann ran.\n")

    assert exemplar.rationales == {"markup_mask": "1. Ann ran."}


def given(rows):
    table = f"example,format,rationale,model_answer\n{rows}\n"
    return read_given("rationales.csv", table.encode(), read(TABLE).examples, BUILT_IN)


def test_brought_rationales_may_spell_a_format_loosely_and_include_a_baseline():
    assert given("a,Decision Tree,Q1: Is it?,Bo\na,none,,Ann") == [
        Given("a", "decision_tree", "Q1: Is it?", "Bo"),
        Given("a", "none", "", "Ann"),
    ]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("z,procedural,Text,Bo", 'no question has the id "z"'),
        ("a,procedure,Text,Bo", "procedural"),
        ("a,procedural,Text,Bo\na,procedural,More,Bo", "already has a row"),
        ("a,procedural,,Bo", "the rationale is blank"),
        ("a,procedural,Text,", "the model's answer is blank"),
    ],
)
def test_a_faulty_brought_rationale_is_refused(rows, message):
    with pytest.raises(DesignError, match=message):
        given(rows)
