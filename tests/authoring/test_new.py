"""`studyapp new`, with an example's items and with a researcher's own."""

import csv
import json
import os
from io import StringIO

import pytest
from django.conf import settings
from django.core.management import CommandError, call_command

from annotation.authoring.scaffold import example_names
from annotation.engine.compiler import compile_folder
from annotation.engine.spec.json_schema import schema_text
from tests.support import exports, rich
from tests.support.needs import public_data
from tests.support.processes import Installation
from tests.support.studies import write_table

PAIRS = ("premise", "hypothesis")
BLIMP = "blimp/irregular_past_participle_verbs.jsonl"


@pytest.fixture
def target(tmp_path):
    return tmp_path / "lab" / "study"


@pytest.fixture
def new(target):
    """Returns the compiled folder, and what was said on standard error."""

    def run(example, *words):
        out, err = StringIO(), StringIO()
        call_command("new", str(target), "--from", example, *map(str, words), stdout=out, stderr=err)
        assert out.getvalue() == f"{target}\n"
        return compile_folder(target), err.getvalue()

    return run


@pytest.fixture
def refusal(new, target):
    def run(example, *words):
        with pytest.raises(CommandError) as refused:
            new(example, *words)
        assert not target.parent.exists()
        return str(refused.value)

    return run


@pytest.fixture
def table(tmp_path):
    """Four rows. A column given by name alone holds text that differs in each."""

    def write(*texts, name="mine.csv", **columns):
        columns = {column: [f"{column} {{{n}}}." for n in range(4)] for column in texts} | columns
        write_table(
            tmp_path / name, [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        )
        return tmp_path / name

    return write


def golds(study):
    question = study.design.questions["answer"]
    return ["".join(question.right_answers(question.gold, item.columns)) for item in study.items.values()]


def shown(study):
    screens = {screen.item: screen._replace(rotation=0) for slot in study.plan.slots for screen in slot.screens}
    pages = [study.script.page(screens[key], item.columns) for key, item in study.items.items() if not item.source]
    return [[stimulus.text for stimulus in page.stimuli] for page in pages]


def read_independently(path):
    lines = path.read_text(encoding="utf-8").rstrip("\n").split("\n")
    if path.suffix == ".jsonl":
        return [json.loads(line) for line in lines]
    return list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))


@pytest.mark.parametrize("example", example_names(settings.EXAMPLES))
def test_example_is_copied_as_it_is_with_a_schema_for_editors(new, target, example):
    new(example)
    originals = {k: v for k, v in exports.contents(settings.EXAMPLES / example).items() if "with-own-items/" not in k}
    for_editors = {
        "study.schema.json": schema_text().encode(),
        "study.toml": b"#:schema ./study.schema.json\n" + originals["study.toml"],
    }
    assert exports.contents(target) == originals | for_editors


def test_unknown_example_suggests_the_nearest(refusal):
    assert 'Did you mean "labelling"?' in refusal("labeling")
    assert '"zero-shot"' in refusal("../..")


def test_empty_folder_is_used_and_a_full_one_is_left_alone(new, target):
    target.mkdir(parents=True)
    new("labelling")
    (target / "study.toml").write_text("mine")
    with pytest.raises(CommandError, match="already exists"):
        new("preference")
    assert (target / "study.toml").read_text() == "mine"
    assert not (target / "items.csv").exists()


def test_failed_write_leaves_nothing(tmp_path):
    too_long = tmp_path / "lab" / ("x" * (os.pathconf(tmp_path, "PC_NAME_MAX") + 1))
    with pytest.raises(CommandError, match="too long"):
        call_command("new", str(too_long), "--from", "labelling")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("name", "count", "first", "second", "label", "key"),
    [
        ("glue_rte_dev.tsv", 277, "sentence1", "sentence2", "label", "index"),
        ("glue_mnli_a.tsv", 48, "sentence1", "sentence2", "gold_label", "index"),
        ("fewglue_rte_train.jsonl", 32, *PAIRS, "label", "idx"),
        ("superglue_rte_val.jsonl", 277, *PAIRS, "label", "idx"),
        ("snli_native.jsonl", 3, "sentence1", "sentence2", "gold_label", "pairID"),
        ("xnli_fr.jsonl", 192, "sentence1", "sentence2", "gold", "pairID"),
    ],
)
def test_public_nli_file_is_shown_whole_and_scored(new, name, count, first, second, label, key):
    path = public_data(f"nli/{name}")
    study, _ = new("labelling", "--items", path)
    rows = read_independently(path)
    assert len(rows) == count
    assert shown(study) == [[row[first], row[second]] for row in rows]
    assert golds(study) == ["Yes" if row[label] == "entailment" else "No" for row in rows]
    assert list(study.items) == [str(row[key]) for row in rows]


def test_blimp_is_compared_side_by_side(new):
    study, _ = new("preference", "--items", public_data(BLIMP))
    assert shown(study) == [
        [row["sentence_good"], row["sentence_bad"]] for row in read_independently(public_data(BLIMP))
    ]
    assert (len(study.items), study.design.items.id, study.design.analysis.by) == (1003, "pairID", ())


def test_few_shot_over_rte_fills_every_prompt_and_keeps_the_study_short(new):
    path = public_data("nli/superglue_rte_val.jsonl")
    study, _ = new("few-shot", "--items", path)
    rows = read_independently(path)
    texts = [item.columns["text"] for key, item in study.items.items() if key.startswith("concat-phm/")]
    assert texts == [f"{row['premise']} {row['hypothesis']}" for row in rows]
    assert golds(study) == ["Yes" if row["label"] == "entailment" else "No" for row in rows] * 5
    assert max(len(cell.items) for cell in study.plan.cells) <= 32


def test_own_file_replaces_the_examples_and_comments_stay(new, target, table):
    path = table("Premise", "HYPOTHESIS", **{"Gold Label": ["Entailment", "neutral", "yes", "No"]}, name='a "b".csv')
    study, said = new("labelling", "--items", path)
    assert (target / path.name).read_bytes() == path.read_bytes()
    assert not (target / "items.tsv").exists()
    assert "# no other column reaches the browser" in (target / "study.toml").read_text()
    assert shown(study)[0] == ["Premise {0}.", "HYPOTHESIS {0}."]
    assert golds(study) == ["Yes", "No", "Yes", "No"]
    assert '"label" is your column "Gold Label"' in said


@pytest.mark.parametrize(
    ("example", "source"),
    [("labelling", "items.tsv"), ("preference", "items.csv"), ("few-shot", "pairs.csv"), ("zero-shot", "pairs.csv")],
)
def test_no_page_says_who_wrote_the_researchers_data(new, target, example, source):
    study, _ = new(example, "--items", settings.EXAMPLES / example / source)
    pages = " ".join(" ".join(path.read_text().split()) for path in target.glob("*.md"))
    claims = ["model-written", "model-labelled", "computer-written", "by a language model", "language model wrote"]
    assert [claim for claim in claims if claim in pages] == []
    assert study.plan.slots == compile_folder(settings.EXAMPLES / example).plan.slots


@pytest.mark.parametrize("ids", [["1", "2", "2", "3"], ["1", "2", " ", "3"]])
def test_id_that_is_not_unique_is_dropped(new, table, ids):
    study, said = new("labelling", "--items", table(*PAIRS, id=ids))
    assert list(study.items) == ["1", "2", "3", "4"]
    assert "numbered" in said


@pytest.mark.parametrize("labels", [{}, {"label": [""] * 4}, {"label": ["-"] * 4}, {"label": ["0", "1", "2", "0"]}])
def test_no_bonus_is_promised_without_usable_labels(new, table, labels):
    study, said = new("labelling", "--items", table(*PAIRS, **labels))
    assert (study.design.questions["answer"].gold, study.design.pay.per_correct) == (None, 0)
    assert "no bonus" in said
    assert ('--label "0=ANSWER"' in said) == ("0" in labels.get("label", []))


def test_pair_with_no_agreed_label_is_not_scored(new, table):
    study, said = new("labelling", "--items", table(*PAIRS, gold_label=["entailment", "-", "neutral", "-"]))
    assert golds(study) == ["Yes", "", "No", ""]
    assert "not scored: 2 rows" in said


def test_numeric_labels_mean_what_the_researcher_says(new, refusal, table):
    items = ("--items", table(*PAIRS, label=["0", "1", "-1", "0"]))
    assert '"-1", "0", "1"' in refusal("few-shot", *items)
    assert '"-1", "1"' in refusal("labelling", *items, "--label", "0=Yes")
    assert 'Did you mean "Yes"?' in refusal("labelling", *items, "--label", "0=Yse")
    study, _ = new("labelling", *items, "--label", "0=Yes", "1=no", "--label=-1=")
    assert golds(study) == ["Yes", "No", "", "Yes"]


def test_named_columns_beat_recognised_ones(new, table):
    path = table("sentence1", "sentence2", label=["neutral"] * 4)
    study, _ = new("labelling", "--items", path, "--column", "sentence1=Sentence2", "sentence2=sentence1", "label=")
    assert shown(study)[0] == ["sentence2 {0}.", "sentence1 {0}."]
    assert study.design.questions["answer"].gold is None


def test_preference_keeps_the_caption_of_a_renamed_prompt(new, table):
    study, _ = new("preference", "--items", table("instruction", "chosen", "rejected", "Topic", name="checks.csv"))
    assert shown(study)[0] == ["instruction {0}.", "chosen {0}.", "rejected {0}."]
    assert study.design.blocks["main"].captions == {"instruction": "Request"}
    assert (study.design.items.file, study.design.analysis.by) == ("items.csv", ("Topic",))


@pytest.mark.parametrize(
    ("example", "columns", "words", "expected"),
    [
        ("labelling", ("left", "right"), (), ['has "left", "right"', "--column sentence1=NAME"]),
        ("labelling", ("sentence_good", "sentence_bad"), (), ["suits --from preference"]),
        ("zero-shot", (*PAIRS, "idx", "label"), (), ['needs "pool", "role", "surface"', "--from few-shot"]),
        ("few-shot", PAIRS, (), ['needs "nli"']),
        ("labelling", PAIRS, ("--column", "sentence1=premis"), ['Did you mean "premise"?']),
        ("labelling", PAIRS, ("--column", "sentense1=premise"), ['Did you mean "sentence1"?']),
        ("labelling", PAIRS, ("--column", "premise"), ['has no "="']),
        ("labelling", PAIRS, ("--label", "0=Yes"), ["no column is read as an answer key"]),
    ],
)
def test_table_that_does_not_fit_is_refused_with_the_remedy(refusal, table, example, columns, words, expected):
    message = refusal(example, "--items", table(*columns), *words)
    assert [part for part in expected if part not in message] == []


def test_folder_that_would_not_validate_is_not_made(refusal, table):
    path = table(*PAIRS, id=["1", "1", "2", "3"])
    assert 'the id "1" is also on' in refusal("labelling", "--items", path, "--column", "index=id")


def test_missing_or_unreadable_items_are_refused(refusal, table, tmp_path):
    assert "No such file" in refusal("labelling", "--items", tmp_path / "absent.csv")
    assert "cannot be read" in refusal("labelling", "--items", table(*PAIRS, name="mine.docx"))
    assert "--items FILE" in refusal("labelling", "--column", "a=b")


def test_new_then_validate_from_the_shell(tmp_path, table):
    installation = Installation(tmp_path, first_use=True)
    assert installation.run("new", "study", "--from", "labelling", "--items", table(*PAIRS)) == "study"
    assert json.loads(installation.run("validate", "study", "--json"))["items"] == 4


@pytest.fixture
def summaries(tmp_path):
    write_table(tmp_path / "s.csv", [{"Article": f"Text {n}.", "answer": f"Summary {n}."} for n in range(10)])
    return tmp_path / "s.csv"


def test_any_columns_can_be_shown_and_none_of_them_is_taken_for_a_key(new, summaries):
    design = new("labelling", "--items", summaries, "--show", "article", "answer")[0].design

    assert design.block[0].show == ("Article", "answer")
    assert design.block[0].captions == {"Article": "Article", "answer": "answer"}
    assert design.question[0].gold is None and not design.pay.per_correct


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("preference", "--from labelling --show COLUMN"),
        ("labelling --show artcle", 'Did you mean "Article"?'),
        ("preference --show Article", "Name yours with --column"),
    ],
)
def test_columns_that_fit_no_example_get_a_way_forward(refusal, summaries, words, said):
    assert said in refusal(*words.split(), "--items", summaries)


def test_a_table_of_clips_brings_its_clips_and_not_the_examples(new, target, tmp_path):
    (tmp_path / "audio").mkdir()
    (tmp_path / "audio" / "one.wav").write_bytes(rich.clip())
    (table := tmp_path / "mine.csv").write_text("Clip,System\naudio/one.wav,ours\n")

    new("listening", "--items", table)

    assert list(compile_folder(target).media_files) == ["volume.mp3", "audio/one.wav"]
    assert not (target / "clips").exists()
