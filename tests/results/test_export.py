"""What the exported tables hold."""

import codecs
import csv
import io
import json
from collections import Counter
from datetime import UTC, datetime

import hypothesis
import pytest
from hypothesis import given
from hypothesis import strategies as st

from analysis.data.escaping import escape, unescape
from annotation.models import Event
from annotation.participation.slots import claim
from annotation.participation.trials import Signals
from annotation.participation.walk import current, submit
from annotation.recruiting.recruitments import launch_link
from annotation.results.export import export_study, helper, stored, table
from annotation.results.export.table import AsTime
from annotation.results.masking import MASK, Masker
from annotation.studies.rehearsal import make_rehearsal
from tests.support.exports import codebook, column, contents, read
from tests.support.studies import BLOCK, QUESTION, answer, launch_example, load_folder, rows, write_study

COMMENT = '[[question]]\nname = "comment"\nkind = "text"\nlabel = "Why?"\noptional = true\n'
ARMS = '[[arm]]\nname = "A"\n[[arm]]\nname = "B"\n'
PROLIFIC_ID = "5f8a9c0d1e2b3a4c5d6e7f80"
HEADERS = {
    "responses.csv": "study,version,participant,kind,model,block,position,item,question,answer,outcome,gold,correct,"
    "response_ms,stimulus_hash,excluded,exclusion_reason",
    "participants.csv": "participant,kind,state,cell,total_ms,excluded,exclusion_reason",
    "ratings.csv": "participant,item,question,answer,value",
    "feedback.csv": "participant,item,format,location,issue,description,suggestion,leaked",
    "generations.csv": "example,format,step,text,outcome,gold,correct,f1,model",
    "payments.csv": "participant,platform_id,kind,amount,currency,state",
}


@pytest.fixture
def export(tmp_path):
    def run(recruitment, **options):
        export_study(recruitment.study, tmp_path / "out", **options)
        return tmp_path / "out"

    return run


def write_comments(assignment, texts):
    pending = iter(texts)
    answer(assignment, choose=lambda page: {"answer": ["Yes"], "comment": [next(pending)]})


def test_a_row_holds_the_answer_its_score_its_times_and_its_item(launch, clock, export):
    recruitment = launch(items=1)
    person = claim(recruitment, "ann")
    page = current(person)
    clock.advance(milliseconds=2500)
    submit(person, page.step, {"answer": ["No"]}, Signals(client_ms=2400, tab_leaves=3))

    assert read(export(recruitment)) == [
        {"study": "study", "version": "1", "participant": person.pseudonym, "kind": "human", "model": ""}
        | {"block": "main", "position": "1", "item": "1", "question": "answer", "answer": "No", "outcome": "answered"}
        | {"gold": "Yes", "correct": "0", "response_ms": "2500", "stimulus_hash": page.stimulus_hash, "excluded": "0"}
        | {"exclusion_reason": "", "cell": "all", "arm": "", "state": "completed", "try_number": "1", "value": ""}
        | {"side": "", "sides": "", "gold_key": "gold", "earns_bonus": "0", "client_ms": "2400", "reloads": "0"}
        | {"tab_leaves": "3", "pasted_chars": "", "shown_at": "2026-03-02T09:00:00.000Z"}
        | {"answered_at": "2026-03-02T09:00:02.500Z", "item.id": "1", "item.text": "Sentence 1.", "item.label": "Yes"}
        | {"run": "", "sample": "", "call": "", "served_model": "", "reply": "", "original_answer": ""}
        | {"same_item": "1", "same_question": "answer", "original_correct": "0", "original_value": ""}
        | dict.fromkeys(("probabilities", "system", "option_column", "edit_distance", "plays", "played_to_end"), "")
        | {"lengths": "", "step": "", "turn": ""}
    ]


def test_headers_are_the_same_whatever_the_data(db, export):
    recruitment = launch_example("preference")

    def headers():
        out = export(recruitment, raw=True)
        return {name: (out / name).read_text(encoding="utf-8").splitlines()[0] for name in HEADERS}

    empty = headers()
    answer(claim(recruitment, "ann"))

    assert headers() == empty
    assert all(f"{empty[name]},".startswith(f"{start},") for name, start in HEADERS.items())


@pytest.mark.parametrize("raw", [False, True])
def test_texts_and_ids_are_exported_as_written(launch, export, raw):
    texts = ["null", "NA", "None", "nan", "N/A", "TRUE", "0", "1.10", "1e5", "“déjà” 日本"]
    written = dict(zip(["007", "7", *"abcdefgh"], texts, strict=True))
    recruitment = launch(items=[{"id": key, "text": text, "label": "Yes"} for key, text in written.items()])
    answer(claim(recruitment, "ann"))

    assert {row["item"]: row["item.text"] for row in read(export(recruitment, raw=raw))} == written


@pytest.mark.parametrize("raw", [False, True])
def test_awkward_answers_stay_in_their_records(launch, export, raw):
    texts = ["a,b", '"q"', 'a "b', "a\tb", "a\nb", "a\r\nb", "a\rb", "end\\", '\\",', " pad ", "a;b\n"]
    recruitment = launch(items=11, body=COMMENT + BLOCK)
    write_comments(claim(recruitment, "ann"), texts)

    records = read(export(recruitment, raw=raw))

    assert [row["answer"] for row in records] == [text.replace("\r\n", "\n") for text in texts]
    assert all(None not in row and None not in row.values() for row in records)


def test_formulas_are_inert_except_in_a_raw_export(launch, export):
    texts = ["=1+1", "+ good", "- too long", "@home"]
    likert = '[[question]]\nname = "=2+2"\nkind = "likert"\nlabel = "How?"\noptions = [-2, 0, 2]\n'
    recruitment = launch(items=[row | {"text": "=A1"} for row in rows(4)], body=COMMENT + likert + BLOCK)
    pending = iter(texts)
    answer(claim(recruitment, "ann"), choose=lambda page: {"comment": [next(pending)], "=2+2": ["-2"]})

    out = export(recruitment)
    safe = read(out)
    assert (out / "responses.csv").read_bytes().startswith(codecs.BOM_UTF8)
    assert codebook(out)["studyapp"]["escaped"] is True
    assert [row["answer"] for row in safe[::2]] == [f"'{text}" for text in texts]
    assert {row["item.text"] for row in safe} == {"'=A1"}
    assert {(r["question"], r["answer"], r["value"]) for r in read(out, "ratings.csv")} == {("'=2+2", "-2", "-2")}

    export(recruitment, raw=True)
    assert (out / "responses.csv").read_bytes().startswith(b"study,")
    assert codebook(out)["studyapp"]["escaped"] is False
    assert column(out, "answer")[::2] == texts
    assert read(out) == [{name: unescape(cell) for name, cell in row.items()} for row in safe]


def test_a_skipped_question_has_a_row_but_no_rating(launch, export):
    likert = '[[question]]\nname = "fun"\nkind = "likert"\nlabel = "Fun?"\noptions = [1, 2]\noptional = true\n'
    recruitment = launch(items=1, body=likert + BLOCK)
    answer(claim(recruitment, "ann"), choose=lambda page: {})

    out = export(recruitment)

    assert [(row["answer"], row["outcome"], row["correct"]) for row in read(out)] == [("", "skipped", "")]
    assert read(out, "ratings.csv") == []


def test_other_keys_have_columns_of_their_own(launch, export):
    keys = 'keys = { surface = "No", pay = { column = "label", map = { No = "" } } }\n'
    recruitment = launch(items=2, body=QUESTION + keys + BLOCK + 'score = "surface"\n')
    answer(claim(recruitment, "ann"))

    names = ("gold_key", "gold", "gold.surface", "correct.surface", "gold.pay", "correct.pay", "earns_bonus")
    assert {row["item"]: [row[name] for name in names] for row in read(export(recruitment))} == {
        "1": ["surface", "No", "No", "0", "Yes", "1", "1"],
        "2": ["surface", "No", "No", "0", "", "", "0"],
    }


def test_a_pick_names_the_column_chosen_and_the_side_it_was_on(launch, export):
    pick = '[[question]]\nname = "best"\nkind = "pick"\nlabel = "Which?"\ncolumns = ["text", "label"]\n'
    recruitment = launch(items=2, body=pick + BLOCK.replace('"text"', '"text", "label"'))
    answer(claim(recruitment, "ann"))

    picks = {(row["answer"], row["side"], row["sides"]) for row in read(export(recruitment))}

    assert picks == {("text", "A", '["text", "label"]'), ("label", "A", '["label", "text"]')}


def test_total_time_leaves_out_surveys_and_is_blank_without_an_answer(launch, clock, export):
    survey = '[[block]]\nname = "survey"\nask = ["comment"]\n'
    recruitment = launch(items=2, people=2, body=QUESTION + COMMENT + BLOCK + survey)
    person = claim(recruitment, "ann")
    for seconds in (1, 2, 40):
        clock.advance(seconds=seconds)
        answer(person, 1)
    claim(recruitment, "bo")

    people = read(export(recruitment), "participants.csv")

    assert [(row["total_ms"], row["wall_ms"]) for row in people] == [("3000", "43000"), ("", "")]


def test_an_exclusion_marks_every_table_and_removes_nothing(launch, clock, export):
    likert = '[[question]]\nname = "fun"\nkind = "likert"\nlabel = "Fun?"\noptions = [1, 2]\n'
    recruitment = launch(items=1, body=likert + BLOCK + "[analysis.exclude.rushed]\nfaster_than = 5\n")
    answer(claim(recruitment, "ann"))

    out = export(recruitment)

    for name in ("responses.csv", "participants.csv", "ratings.csv"):
        assert [(row["excluded"], row["exclusion_reason"]) for row in read(out, name)] == [("1", "rushed")]
    assert [(row["kind"], row["amount"]) for row in read(out, "payments.csv")] == [("base", "0.50")]


def test_drop_outs_stay_visible_in_their_cell(launch, clock, export):
    recruitment = launch(items=2, people=3, body=ARMS + QUESTION + BLOCK)
    for person in [claim(recruitment, f"first-{number}") for number in range(6)]:
        answer(person, 1 if person.arm == "A" else None)
    clock.advance(minutes=11)
    assert Counter(column(export(recruitment), "state", "participants.csv")) == {"expired": 3, "completed": 3}
    for number in range(3):
        answer(claim(recruitment, f"second-{number}"))

    out = export(recruitment)

    people = Counter((row["cell"], row["state"], row["excluded"]) for row in read(out, "participants.csv"))
    assert people == {("A", "expired", "1"): 3, ("A", "completed", "0"): 3, ("B", "completed", "0"): 3}
    assert Counter(column(out, "exclusion_reason")) == {"expired": 3, "": 12}
    cells = codebook(out)["studyapp"]["versions"][0]["cells"]
    assert {cell["cell"]: cell["slots"] for cell in cells} == {"A": 3, "B": 3}


def test_rehearsals_are_absent_and_their_own_export_says_what_they_are(launch, export):
    recruitment = launch(items=1)
    rehearsal = launch_link(make_rehearsal(recruitment.study))
    answer(claim(rehearsal, "tester"))
    rehearsal.assignments.update(kind="simulated")
    answer(person := claim(recruitment, "ann"))

    out = export(recruitment)
    for name in ("responses.csv", "participants.csv", "payments.csv"):
        assert set(column(out, "participant", name)) == {person.pseudonym}
    assert [codebook(out)["studyapp"][flag] for flag in ("rehearsal", "simulated")] == [False, False]

    export(rehearsal)
    assert column(out, "kind") == ["simulated"]
    assert [codebook(out)["studyapp"][flag] for flag in ("rehearsal", "simulated")] == [True, True]


def test_a_late_finisher_is_marked_as_surplus_and_paid(launch, clock, export):
    recruitment = launch(items=1)
    late = claim(recruitment, "ann")
    clock.advance(minutes=11)
    answer(claim(recruitment, "bo"))
    answer(late)

    out = export(recruitment)

    assert [(row["excluded"], row["exclusion_reason"]) for row in read(out)] == [("1", "surplus"), ("0", "")]
    assert column(out, "participant", "payments.csv").count(late.pseudonym) == 2


def test_each_row_names_its_version_and_has_that_versions_item(launch, export, tmp_path):
    recruitment = launch(items=1, people=2)
    first_file = (tmp_path / "study" / "items.csv").read_bytes()
    answer(claim(recruitment, "ann"))
    load_folder(write_study(tmp_path / "study", items=[{"id": "1", "note": "n", "text": "New.", "label": "No"}]))
    answer(claim(recruitment, "bo"))

    out = export(recruitment)

    names = ("version", "item.text", "item.note", "gold", "correct")
    found = [[row[name] for name in names] for row in read(out)]
    assert found == [["1", "Sentence 1.", "", "Yes", "1"], ["2", "New.", "n", "No", "0"]]
    assert list(read(out)[0])[-4:] == ["item.id", "item.text", "item.label", "item.note"]
    assert (out / "versions/1/items.csv").read_bytes() == first_file
    assert contents(out / "study") == contents(tmp_path / "study")
    versions = codebook(out)["studyapp"]["versions"]
    assert [(v["folder"], v["design"]["assign"]["people"]) for v in versions] == [("versions/1", 2), ("study", 1)]


def test_a_change_to_the_analysis_after_launch_is_listed_as_a_deviation(launch, export, tmp_path):
    recruitment = launch()
    load_folder(write_study(tmp_path / "study", body=QUESTION + BLOCK + '[analysis]\nby = ["label"]\n'))

    section = codebook(export(recruitment))["studyapp"]

    assert [(d["version"], d["analysis_hash"]) for d in section["deviations"]] == [
        (1, section["versions"][0]["analysis_hash"])
    ]
    assert section["recruitments"] == [{"recruiter": "link", "places": None, "state": "open", "eligibility": ""}]


@pytest.mark.parametrize("raw", [False, True])
def test_no_id_token_or_code_is_in_an_export(launch, export, raw):
    recruitment = launch(items=2, people=2, body=COMMENT + BLOCK)
    person, friend = claim(recruitment, PROLIFIC_ID), claim(recruitment, "A2MARKER7QXZ91")
    write_comments(person, [f"I am {PROLIFIC_ID.upper()}.", "Sent by a2marker7qxz91"])

    out = export(recruitment, raw=raw)

    everything = b"".join(contents(out).values()).decode().lower()
    secrets = [PROLIFIC_ID, "marker", person.token, person.code, friend.token, recruitment.token]
    assert [secret for secret in secrets if secret.lower() in everything] == []
    assert column(out, "answer") == [f"I am {MASK}.", f"Sent by {MASK}"]
    assert not Event.objects.filter(subject="study").exists()


def test_identifiers_are_in_two_private_files_and_on_record(launch, export):
    recruitment = launch(items=1, body=COMMENT + BLOCK)
    write_comments(person := claim(recruitment, PROLIFIC_ID), [PROLIFIC_ID])

    out = export(recruitment, identifiers=True, actor="rita")

    holders = {name for name, content in contents(out).items() if PROLIFIC_ID.encode() in content}
    assert holders == {"identifiers.csv", "payments.csv"}
    assert {(out / name).stat().st_mode & 0o077 for name in holders} == {0}
    assert list(read(out, "identifiers.csv")[0].values())[:4] == [person.pseudonym, "link", PROLIFIC_ID, person.code]
    assert list(Event.objects.filter(subject="study").values_list("after", "actor")) == [
        ("identifiers exported", "rita")
    ]


def test_an_id_that_is_a_word_leaves_closed_answers_and_items_alone(launch, export):
    recruitment = launch(items=[{"id": "1", "text": "Yes", "label": "Yes"}], body=QUESTION + COMMENT + BLOCK)
    write_comments(claim(recruitment, "yes"), ["Yes, it is. My id is YES"])

    found = [(row["answer"], row["item.text"]) for row in read(export(recruitment))]

    assert found == [("Yes", "Yes"), (f"Yes, it is. My id is {MASK}", "Yes")]


@pytest.mark.parametrize(
    ("own", "text", "expected"),
    [
        (PROLIFIC_ID, f"{PROLIFIC_ID}@email.prolific.com, id{PROLIFIC_ID}x", "#@email.prolific.com, id#x"),
        ("AQWERTYUIOPLKJ", "me:aqwertyuioplkj1", "me:#1"),
        ("a.b+c@lab.org", "Write to A.B+C@lab.org.", "Write to #."),
        ("Zoë van der Berg", "I'm ZOË VAN DER BERG", "I'm #"),
        ("P17", "p17 here, not p170", "# here, not p170"),
        ("48213", "48213 and 482130", "# and 482130"),
        ("annsmith", "(AnnSmith)", "(#)"),
        ("ann", "Ann planned it, and Anna did not", None),
        ("ann", " Ann\n", " #\n"),
        ("ann", "ID: ann, /s/x/?participant=ann", "ID: #, /s/x/?participant=#"),
        ("1", "1", None),
        ("1", "Sentence 1 says 10 of 21; participant 1 did", None),
        ("1", "my id is 1", "my id is #"),
        (None, "Ann wrote P17", None),
    ],
)
def test_an_id_is_masked_where_it_can_only_be_the_id(own, text, expected):
    masker = Masker(filter(None, [own, "ann", "P17", "b" * 23 + "1"]))
    assert masker.mask(text, own) == (expected or text).replace("#", MASK)


def test_batches_and_full_caches_change_no_byte(db, export, monkeypatch):
    recruitment = launch_example("zero-shot")
    for number in range(5):
        answer(claim(recruitment, f"person-{number}"))
    expected = contents(export(recruitment))
    monkeypatch.setattr(stored, "BATCH", 2)
    monkeypatch.setattr(stored, "ROWS_AT_ONCE", 3)
    monkeypatch.setattr(stored, "MOST_REMEMBERED", 0)
    monkeypatch.setattr(stored, "REMEMBERED_BYTES", 0)
    monkeypatch.setattr(table, "MOST_REMEMBERED", 0)
    monkeypatch.setattr(table, "BATCH", 1)

    assert contents(export(recruitment)) == expected
    assert json.loads(expected["datapackage.json"])["resources"][0]["rows"] >= 25


@pytest.mark.parametrize("microsecond", [0, 999, 1_000, 999_999])
def test_the_database_writes_a_time_as_python_does(launch, microsecond):
    moment = datetime(2026, 3, 2, 23, 59, 59, microsecond, tzinfo=UTC)
    people = claim(launch(), "ann").study.assignments
    people.update(shown_at=moment)

    assert people.values_list(AsTime("shown_at"), flat=True).get() == table.as_time(moment)


@given(
    st.lists(
        st.lists(
            st.one_of(st.none(), st.integers(), st.text("a1 ,\"'=-\r\n\t\0é", max_size=3)), min_size=2, max_size=2
        ),
        min_size=1,
    )
)
@hypothesis.settings(derandomize=True, max_examples=300, deadline=None)
def test_a_csv_reader_gets_each_cell_back_escaped_whatever_its_neighbours(rows):
    written = "".join(map(table.Fields(raw=False).line, rows))

    expected = [["" if cell is None else escape(str(cell)) for cell in row] for row in rows]
    assert list(csv.reader(io.StringIO(written, newline=""), strict=True)) == expected


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("start", [helper.START, "raise SystemExit(1)"], ids=["working", "failing"])
def test_a_second_process_changes_no_byte(export, monkeypatch, start):
    recruitment = launch_example("preference")
    for number in range(3):
        answer(claim(recruitment, f"person-{number}"))
    expected = contents(export(recruitment))
    monkeypatch.setattr(helper, "LARGE", 0)
    monkeypatch.setattr(helper, "START", start)

    assert contents(export(recruitment)) == expected
