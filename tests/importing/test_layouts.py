"""Each layout of a table of answers, with the mapping that is guessed for it and with one written by hand."""

import json
from io import StringIO

import pytest
from django.core.management import call_command

from analysis.report.assembly import Report
from annotation.core.errors import Refusal
from annotation.engine.problems import DesignError
from annotation.engine.tables import USUAL
from annotation.importing.importer import import_batches, write_likely_mapping
from annotation.results.export.upgrading import load_any_export
from tests.support.exports import read
from tests.support.reports import table

RATED = 'item.doc = "doc"\n[[question]]\nname = "q"\nanswer = "score"\n'
PICKED = '[[question]]\nname = "q"\nkind = "pick"\nsides = ["left", "right"]\nanswer = "winner"\n'


@pytest.fixture
def run(tmp_path):
    def run(text, mapping=None, *columns):
        """Rows are apart by `/`. Gives these columns of responses.csv, joined by spaces."""
        (file := tmp_path / "table.csv").write_text(text.replace(" / ", "\n") + "\n", encoding="utf-8")
        (path := tmp_path / "mapping.toml").unlink(missing_ok=True)
        path.write_text(mapping, encoding="utf-8") if mapping else write_likely_mapping(file, tmp_path, USUAL)
        run.warnings = "\n".join(map(str, import_batches([file], path, tmp_path / "out").warnings))
        return [" ".join(row[name] for name in columns) for row in read(tmp_path / "out")]

    run.results = lambda: Report(load_any_export(tmp_path / "out")).as_json()
    return run


@pytest.mark.parametrize(
    "text",
    [
        "rater,doc,score / ann,d1,1 / bo,d1,2 / ann,d2,3",
        "doc,ann,bo / d1,1,2 / d2,3,",
        "doc,rater1,rater2 / d1,1,2 / d2,3,NA",
        "doc,Annotator_A score,Annotator_B score / d1,1,2 / d2,3.0,",
    ],
)
def test_long_and_wide_tables_give_the_same_answers(run, text):
    assert run(text, None, "participant", "item.doc", "value") == ["w-0001 d1 1", "w-0002 d1 2", "w-0001 d2 3"]


def test_a_wide_table_can_name_the_person_beside_each_answer(run):
    mapping = 'worker = "who{rater}"\n' + RATED.replace('"score"', '"label{rater}"')

    rows = run("doc,who1,label1,who2,label2 / d1,ann,x,bo,y / d2,bo,x,,", mapping, "participant", "answer")

    assert rows == ["w-0001 x", "w-0002 y", "w-0002 x"]


def test_a_column_of_aspects_makes_a_question_of_each_on_one_screen(run):
    text = "rater,doc,aspect,score / ann,d1,fluent,1 / ann,d1,true,5 / ann,d2,fluent,2 / ann,d2,true,4"

    assert run(text, None, "position", "question", "value") == ["1 fluent 1", "1 true 5", "2 fluent 2", "2 true 4"]


@pytest.mark.parametrize(
    ("text", "scale"),
    [
        ("rater,doc,score / ann,d1,3.667 / ann,d2,-0.5", ""),
        ("rater;doc;score / ann;d1;3,667 / ann;d2;-0,5", ""),
        ("rater,doc,score / ann,d1,3.667 / ann,d2,-5e-01", "scale = [-1, 5]"),
    ],
)
def test_decimals_keep_their_value(run, text, scale):
    assert run(text, f'worker = "rater"\n{RATED}kind = "number"\n{scale}', "value") == ["3.667", "-0.5"]


def test_without_a_rater_column_each_row_is_another_raters_and_the_methods_say_so(run):
    assert run("doc,score / d1,x / d1,y", RATED, "participant") == ["w-0001", "w-0002"]
    assert "no column tells raters apart" in run.warnings
    assert "raters were not recorded" in json.dumps(results := run.results())
    assert "participants" not in results["sections"] and "rater-agreement" not in json.dumps(results)


def test_systems_with_no_other_column_about_the_item_are_still_tested(run):
    rows = [f"r{n},{system},{base + (n + base) % 2}" for n in range(8) for system, base in (("x", 4), ("y", 1))]
    run(" / ".join(["rater,system,score", *rows]))

    assert table(run.results(), "leaderboard-pairs", "conclusion", "resampled") == [("x is higher", "8 participants")]


def test_a_model_counts_in_nobodys_agreement(run):
    people = "rater,doc,score / ann,1,x / bo,1,x / ann,2,y / bo,2,y / ann,3,y / bo,3,x"
    run(people, 'worker = "rater"\n' + RATED)
    alone = table(run.results(), "agreement")

    kinds = run(
        people + " / GPT-4o,1,y / GPT-4o,2,x", 'worker = "rater"\nmodels = ["gpt-4o"]\n' + RATED, "kind", "model"
    )

    assert kinds[-3:] == ["human ", "model GPT-4o", "model GPT-4o"]
    assert table(run.results(), "agreement")[0] == alone[0]


@pytest.mark.parametrize(
    "text",
    [
        "left,right,winner / x,y,left / z,x,right / y,z,tie",
        "model_a,model_b,winner / x,y,model_a / z,x,model_b / y,z,tie",
        "system1,system2,vote / x,y,1 / z,x,2 / y,z,tie",
        "model_a,model_b,choice / x,y,A / z,X,b / y,z,tie",
        "choice,model_b,model_a / A,y,x / B,x,z / tie,z,y",
        "home,away,winner / x,y,x / z,x,x / y,z,tie",
        "model_a,model_b,winner_model_a,winner_model_b,winner_tie / x,y,1,0,0 / z,x,0,1,0 / y,z,0,0,1",
    ],
)
def test_votes_name_the_winning_system_however_the_table_does(run, text):
    assert run(text, None, "answer", "side", "sides") == ['x A ["x", "y"]', 'x B ["z", "x"]', 'tie  ["y", "z"]']


def test_winners_and_losers_have_no_side_to_correct_for(run):
    assert run("winner,loser / x,y / x,y / y,x", None, "answer", "side") == ["x ", "x ", "y "]
    assert table(run.results(), "leaderboard", "system", "score")[0] == ("x", pytest.approx(0.3466, abs=1e-4))
    assert "leaderboard-terms" not in json.dumps(run.results())


def test_each_pair_on_a_prompt_is_an_item_and_the_prompts_are_resampled(run):
    rows = [
        f"r{n % 4},t{n % 3},{pair},{('left', 'right')[n % 5 < 2]}" for n in range(12) for pair in ("x,y", "z,x", "y,x")
    ]
    mapping = 'worker = "rater"\nid = "topic"\nitem.topic = "topic"\n' + PICKED

    assert run(" / ".join(["rater,topic,left,right,winner", *rows]), mapping, "item")[:2] == ["t0/1", "t0/2"]
    assert table(run.results(), "leaderboard", "resampled")[0] == ("4 participants and 3 topics",)


def test_any_of_a_picks_right_answers_is_right(run):
    text = "left,right,winner,key / x,y,left,left|right / x,y,left,y"

    assert run(text, PICKED + 'gold = "key"', "gold", "correct") == ['["x", "y"] 1', "y 0"]


def test_the_texts_give_their_lengths(run):
    text = f"model_a,model_b,response_a,response_b,winner / x,y,{'a' * 70},{'b' * 90},model_a"

    assert run(text, None, "lengths") == ["[70, 90]"]


@pytest.mark.parametrize(
    "text",
    [
        "voter,film,rank / ann,x,1 / bo,y,1 / ann,y,2 / bo,z,2 / ann,z,3 / bo,x,3",
        "voter,first,second,third / ann,x,y,z / bo,y,z,x",
        "voter,ranking / ann,x > y > z / bo,y>z>x",
        "voter,system1,system2,system3,rank1,rank2,rank3 / ann,z,y,x,3,2,1 / bo,x,y,z,3,1,2",
        "voter,rank_x,rank_y,rank_z / ann,1,2,3 / bo,3,1,2",
    ],
)
def test_rankings_in_each_layout(run, text):
    rows = run(text, None, "participant", "position", "item", "system", "value")

    expected = [("w-0001", "xyz"), ("w-0002", "yzx")]
    assert sorted(rows) == sorted(
        f"{who} 1 item-1 {name} {n}" for who, own in expected for n, name in enumerate(own, 1)
    )


def test_a_ranking_in_one_cell_can_tie(run):
    assert run("voter,ranking / ann,x > y = z", None, "system", "value") == ["x 1", "y 2", "z 2"]


@pytest.mark.parametrize("ends", ["z,x", "C,A"])
def test_best_and_worst_by_name_or_by_place(run, ends):
    rows = run(f"item1,item2,item3,best,worst / x,y,z,{ends}", None, "question", "answer", "side")

    assert rows == ["choice.best z C", "choice.worst x A"]


MQM = [
    "system\tdoc\tseg_id\trater\tsource\ttarget\tcategory\tseverity",
    "x\td\t1\tr1\tEin Satz.\tA <v>sentance</v>,\tFluency/Spelling\tMajor",
    "x\td\t1\tr1\tEin Satz.\tA sentance<v>,</v>\tfluency/punctuation\tminor",
    "x\td\t1\tr1\t<v>Ein</v> Satz.\tA sentance,\tAccuracy/Omission\tMinor",
    'y\td\t1\tr1\tEin Satz.\t"A" sentence.\tNo-error\tno-error',
]


def test_mqm_rows_add_up_to_one_answer_with_its_spans(tmp_path):
    (tmp_path / "mqm.tsv").write_text("\n".join(MQM), encoding="utf-8")

    call_command("import", tmp_path / "mqm.tsv", "--mapping", "mqm", "--out", tmp_path / "out", stdout=StringIO())

    answers = [(row["item.target"], row["value"]) for row in read(tmp_path / "out")]
    spans = [(row["start"], row["end"], row["text"], row["value"]) for row in read(tmp_path / "out", "spans.csv")]
    assert answers == [("A sentance,", "6.1"), ('"A" sentence.', "0")]
    assert spans == [("2", "10", "sentance", "5"), ("10", "11", ",", "0.1"), ("", "", "", "1")]


def test_spans_by_their_offsets(run):
    mapping = 'worker = ""\nitem.text = "text"\n[[question]]\nname = "q"\nkind = "spans"\ncolumn = "text"\n'
    mapping += 'answer = "label"\noptions = ["Bad"]\noffsets = ["start", "end"]'

    (cell,) = run("text,start,end,label / one two,0,3,Bad / one two,4,7,bad", mapping, "answer")

    assert [mark["text"] for mark in json.loads(cell)] == ["one", "two"]


RANKED = 'worker = "voter"\n[[question]]\nname = "q"\nkind = "rank"\nanswer = "rank"\n'


@pytest.mark.parametrize(
    ("text", "mapping", "words"),
    [
        ("doc,coder,score / 1,ann,x / 2,ann,y", RATED, 'It may be among "coder"'),
        ("doc,who,score / 1,ann,x", 'worker = "who"\nmodels = ["gpt"]\n' + RATED, 'no rater is called "gpt"'),
        ("doc,score / 1,3.667", RATED + 'kind = "number"', "line 2: score is .* could be 3.667 or 3667"),
        ("doc,score / 1,3.5", RATED + 'kind = "likert"\nscale = [1, 5]', 'For decimals, write kind = "number"'),
        ("rater,doc,score / a,1,1.5 / a,2,2 / a,3,about 3", None, "line 4: score is .* not a number"),
        ("doc,score / 1,101", RATED + 'kind = "slider"\nscale = [0, 100]', "is off the scale"),
        ("doc,ann / 1,x", 'raters = ["ann", "bob"]\n' + RATED.replace("score", "{rater}"), 'no column "bob"'),
        ("doc,ann / 1,x", RATED.replace("score", "{rater}"), "would stand for every column"),
        ("doc,score / 1,x", 'raters = ["ann"]\n' + RATED, "all raters would get the same answer"),
        ("left,right,winner / x,y,both", PICKED, 'line 2: winner gives "both", which is not an option'),
        ("voter,film,rank / a,x,1 / a,x,2", RANKED + 'system = "film"', 'line 3: "x" is ranked twice'),
        ("voter,film,rank / a,x,top", RANKED + 'system = "film"', "which is not a rank"),
        ("voter,film,rank / a,x,1", RANKED, "name the column of what was ranked"),
    ],
)
def test_what_cannot_be_read_in_one_way_is_refused_with_its_cause(run, tmp_path, text, mapping, words):
    with pytest.raises(DesignError, match=words):
        run(text, mapping)

    assert not (tmp_path / "out").exists()


def test_a_likely_mapping_is_written_to_edit_and_never_over_an_edit(tmp_path):
    (file := tmp_path / "ratings.csv").write_text("rater,doc,score\nann,1,2\ngpt-4o,1,3\n")

    call_command("import", file, stdout=(out := StringIO()), stderr=StringIO())

    mapping = tmp_path / "ratings.mapping.toml"
    assert out.getvalue().splitlines()[-1] == str(mapping) and 'models = ["gpt-4o"]' in mapping.read_text()
    mapping.write_text("# Mine")
    with pytest.raises(Refusal, match="is there already"):
        write_likely_mapping(file, None, USUAL)
    assert mapping.read_text() == "# Mine"


def test_report_names_import_for_a_table_and_takes_its_mapping(tmp_path):
    (file := tmp_path / "ratings.csv").write_text("doc,score\n1,x\n1,y\n")
    (tmp_path / "m.toml").write_text(RATED)

    with pytest.raises(Exception, match="studyapp import"):
        call_command("report", file, "--out", tmp_path / "out")
    call_command("report", file, "--mapping", tmp_path / "m.toml", "--out", tmp_path / "out", stdout=StringIO())

    assert "imported from a table of answers" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
