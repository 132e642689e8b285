"""What a researcher is told about a faulty study folder."""

import json

import pytest

from annotation.engine.compiler import compile_folder
from annotation.engine.problems import DesignError, Findings
from annotation.engine.spec.schema import Design
from annotation.engine.spec.studyfile import parse_toml, read_settings
from tests.engine.folders import PICK, PICK_BLOCK, TWO_ARMS, assigning, compiled, problems, table, triples, warnings
from tests.support.studies import BLOCK, HEAD, QUESTION, rows, write_study

BODY = QUESTION + BLOCK
CONTROLS = '[[block]]\nname = "control"\nshow = ["text"]\n'
JOINED = HEAD.replace('id = "id" }', 'id = "id", join = { file = "prompts.csv", id = "prompt" }, fill = "shown" }')
SCREENER = """
[[question]]
name = "adult"
kind = "choice"
label = "Are you 18 or over?"
options = ["Yes", "No"]
gold = "Yes"
[[block]]
name = "screener"
check = "screener"
ask = ["adult"]
"""


def edited(old, new):
    assert old in HEAD + BODY
    return {"head": HEAD.replace(old, new), "body": BODY.replace(old, new)}


def test_clean_study_has_no_warnings():
    assert warnings() == []


def test_one_run_finds_problems_of_every_stage():
    found = problems(
        head=HEAD.replace("minutes = 3", "minuets = 3").replace('"0.50"', '"$0.50"'),
        items=[*rows(3), {"id": "1", "text": "Again.", "label": "Maybe"}],
        body=BODY.replace('["text"]', '["txet", "label"]') + CONTROLS + 'ask = "anser"\ndraw = { take = 9 }',
        files={"consent.md": " "},
    )
    expected = [
        'study.toml, minuets: there is no setting "minuets" here. Did you mean "minutes"?',
        'study.toml, pay, base: "$0.50" cannot be used here',
        'study.toml, block "main", show: there is no column "txet". Did you mean "text"?',
        "consent.md: is empty",
        '"anser" is not the name of any question. Did you mean "answer"?',
        'items.csv, line 5: the id "1" is also on items.csv, line 2',
        '"label" is an answer key of "answer"',
        'block "control", draw: needs 9 rows',
    ]
    assert [part for part in expected if not any(part in problem for problem in found)] == []


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("format = 1", "format = 2", "needs a newer studyapp"),
        ('title = "A small study"', "", "title: this setting is missing"),
        ('"A small study"', "“A small study”", "line 2: not valid TOML"),
        ('"A small study"', '"  "', "Write a title"),
        ("minutes = 3", "minutes = 3,5", "Write decimals with a full stop"),
        ("minutes = 3", "minutes =\xa03", "non-breaking or invisible space"),
        ("minutes = 3", "minutes = 1e9999999999999999999", "not valid TOML"),
        ("minutes = 3", "minutes = " + "9" * 5000, "not valid TOML"),
        ('["text"]', '["text"]\nreveal = True', "true and false in lower case"),
        ('["text"]', "1.5", 'there is no column "1.5"'),
        ("minutes = 3", "minutes = nan", "such as minutes = 5"),
        ("minutes = 3", "minutes = 1e-300", "such as minutes = 5"),
        ("minutes = 3", "minutes = true", "such as minutes = 5"),
        ("minutes = 3", "minutes = 30", "time_limit_minutes: is less than minutes"),
        ('"0.50"', '"0,50"', "a full stop"),
        ('"0.50"', "0.505", "at most two decimals"),
        ('"0.50"', "-1", "Write an amount"),
        ('"0.50"', "true", "Write an amount"),
        ('"items.csv"', '"item.csv"', 'Did you mean "items.csv"?'),
        ('id = "id"', 'id = "idd"', 'Did you mean "id"?'),
        ("[[block]]", "[block]", "in double brackets"),
        ('kind = "choice"', 'kind = "chioce"', 'Did you mean "choice"?'),
        ("options =", "option =", 'Did you mean "options"?'),
        ('["Yes", "No"]', '["Yes", "No", "yes "]', "is offered twice"),
        ('["Yes", "No"]', '["Yes", "No"]\nhints = ["One"]', "one entry for each of the 2 options"),
        ('["Yes", "No"]', '["Yes", "No"]\nmin_length = 3', "a choice question has no such setting"),
        ('["Yes", "No"]', '["Yes", "Never"]', 'items.csv, line 3: "label" holds "No"'),
        ('{ column = "label" }', '"Yse"', 'Did you mean "Yes"?'),
        ('{ column = "label" }', "{}", "either an answer or a column"),
        ('{ column = "label" }', '{ colum = "label" }', 'Did you mean "column"?'),
        ('["text"]', '["text"]\nseed = 4', "Move it to the top of the file"),
        ('["text"]', '["text"]\nenabled = false', "nobody would see a screen"),
        ('["text"]', '["text"]\narms = ["x"]', '"x" is not the name of any arm'),
        ('["text"]', '["text"]\nscore = "surface"', "not the name of any key"),
        ('["text"]', '["text"]\ntries = 3', "only a comprehension check has tries"),
        ('["text"]', '["text"]\nmix_into = "main"', "any block to mix into"),
        ('["text"]', '["text"]\ndraw = { take = 1, id = "id" }', "draw, id"),
        ('["text"]', '["text"]\n[analysis]\nby = ["lable"]', 'Did you mean "label"?'),
        ('["text"]', '["text"]\n[analysis]\nexclude.slow = {}', "this is not one rule"),
        ('["text"]', '["text"]\n[phrases]\nnxet = "Suite"', 'Did you mean "next"?'),
        ('show = ["text"]', "", "a block with no show has no item"),
    ],
)
def test_mistake_is_named_with_its_remedy(old, new, expected):
    assert expected in "\n".join(problems(**edited(old, new)))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('["text"]', '"TEXT"'),
        ('"choice"', '"Choice"'),
        ('"0.50"', "0.5"),
        ("\n", "\r\n"),
        ("format", "\ufeff# A comment.\nformat"),
    ],
)
def test_another_way_to_write_the_same_gives_the_same_study(old, new):
    study, clean = compiled(**edited(old, new)), compiled()
    assert (study.design_hash, study.plan) == (clean.design_hash, clean.plan)


def test_study_file_copied_with_its_code_fence_is_read():
    assert compiled(head=f"```toml\n{HEAD}", body=f"{BODY}```\n").design_hash == compiled().design_hash


def test_space_that_an_editor_adds_to_a_page_makes_no_new_version():
    texts = ["One.\n\nTwo.", "\nOne. \r\n  \r\nTwo.\n\n", "One.\nTwo."]
    clean, untidy, other = (compiled(files={"consent.md": text}).design_hash for text in texts)
    assert clean == untidy != other


def test_two_mixed_in_blocks_of_one_name_are_refused():
    assert "used twice" in problems(body=BODY + (CONTROLS + 'mix_into = "main"\n') * 2)[0]


def test_empty_control_pool_names_the_cell_that_lacks_rows():
    items = table("id text label role topic / 1 A Yes test x / 2 B No test y / 3 C No control x")
    draw = 'draw = { take = 1, where = { role = "control" }, match = "topic" }'
    assert problems(
        items=items, head=assigning('cells = "id", where = { role = "test" }'), body=BODY + CONTROLS + draw
    ) == [
        'study.toml, block "control", draw: needs 1 row with role "control", for topic "y", found 0. '
        "Add rows to items.csv or lower take."
    ]


def test_selection_of_no_rows_lists_the_values():
    assert 'label has "No", "Yes"' in problems(head=assigning('where = { label = "Maybe" }'))[0]


def test_draw_cannot_match_a_column_that_varies_within_the_cell():
    assert (
        'Add "label" to cells'
        in problems(each=3, items=6, body=BODY + CONTROLS + 'draw = { take = 1, match = "label" }')[0]
    )


def test_same_text_under_two_ids_is_warned_of():
    [warning] = warnings(items=table("id text label / 1 Same Yes / 2 Other No / 3 same No"))
    assert "shown the same text twice: items.csv, line 2 and items.csv, line 4" in warning


def test_repeat_from_a_second_file_is_found_whichever_person_draws_it():
    files = {"extra.csv": table("text label / A Yes / C No / D Yes / E No")}
    body = BODY + CONTROLS + 'draw = { take = 1, file = "extra.csv" }'
    for seed in range(4):
        items = table("id text label / 1 A Yes / 2 B No")
        assert "same text twice" in "".join(
            warnings(items=items, people=40, body=body, files=files, head=f"seed = {seed}\n{HEAD}")
        )


@pytest.mark.parametrize(("unseen", "warned"), [("", True), (', unseen = "id"', False)])
def test_example_that_returns_under_another_prompt_is_warned_of(unseen, warned):
    found = warnings(
        head=JOINED + 'assign = { people = 5, cells = ["id", "prompt"] }\n',
        body=(BODY + CONTROLS).replace('["text"]', '["shown"]') + f"draw = {{ take = 2{unseen} }}",
        files={"prompts.csv": table("prompt shown / p {text}? / q {text}! / r {text}...")},
    )
    assert any('Add unseen = ["id"]' in warning for warning in found) == warned


@pytest.mark.parametrize(("yes", "warned"), [(9, True), (8, False)])
def test_key_is_one_sided_from_nine_in_ten(yes, warned):
    items = [row | {"label": "Yes" if n < yes else "No"} for n, row in enumerate(rows(10))]
    assert any('one-sided: "Yes" for 9 of 10' in warning for warning in warnings(items=items)) == warned


def test_key_column_is_shown_only_on_purpose():
    assert 'add disclose = ["label"]' in problems(**edited('["text"]', '["text", "Label"]'))[0]
    assert warnings(body=BODY + 'disclose = ["label"]') == []


def test_key_cannot_reach_the_page_through_a_template():
    files = {"prompts.csv": table("prompt shown / p {text}? / q {text}{LABEL}")}
    [problem] = problems(head=JOINED, body=BODY.replace('["text"]', '["shown"]'), files=files)
    assert '"shown" is filled from "label", which is an answer key' in problem


def test_misspelt_placeholder_is_refused():
    [problem] = problems(head=JOINED, files={"prompts.csv": table("prompt shown / p {txet}?")})
    assert 'Did you mean "text"?' in problem


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (PICK + BLOCK, "which is not shown"),
        (PICK + PICK_BLOCK + 'captions = { a = "Ours" }', "would tell the sides apart"),
        (PICK + 'tie = "A"\n' + PICK_BLOCK, "the name of a side"),
        (PICK + PICK + PICK_BLOCK, "this name is used twice"),
        (PICK + PICK_BLOCK + "reveal = true", "none of its questions has a key"),
        (PICK + PICK_BLOCK + 'ask = ["better", "better"]', "is asked twice"),
    ],
)
def test_faulty_comparison_is_refused(body, expected):
    assert expected in "\n".join(problems(items=triples(2), body=body))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (edited('"0.50"', '"0.30"'), "6.00 USD an hour"),
        (edited('gold = { column = "label" }', ""), "nobody can earn this bonus"),
        ({"head": HEAD.replace(', screen_out = "0.15"', ""), "body": SCREENER + BODY}, "sent away unpaid"),
        ({"items": table("id text label / 1 _ Yes / 2 B No")}, '"text" is shown, but is blank in 1 row'),
        ({"items": table("id text label / 1 A _ / 2 B _")}, "blank on every row"),
        ({"files": {"consent.txt": "Hello"}}, "consent.txt: nobody is shown this file"),
        ({"items": 6, "each": 5}, "batches of at most 3"),
    ],
)
def test_doubtful_design_loads_with_a_warning(options, expected):
    assert expected in "\n".join(warnings(**options))


def test_arm_named_like_a_truth_value_is_still_an_arm():
    block = compiled(body=TWO_ARMS + BODY + 'reveal = "on"').design.blocks["main"]
    assert (block.reveals_in("on"), block.reveals_in("off")) == (True, False)


@pytest.mark.parametrize("name", ["../outside.csv", "..\\outside.csv", "{outside}", "link.csv"])
@pytest.mark.parametrize("setting", ["instructions = '{}'", "draw = {{ take = 1, file = '{}' }}"])
def test_file_outside_the_folder_is_not_read(tmp_path, name, setting):
    outside = tmp_path / "outside.csv"
    outside.write_text("text,label\nPrivate,Yes\n")
    folder = write_study(tmp_path / "study", body=BODY + setting.format(name.format(outside=outside)))
    (folder / "link.csv").symlink_to(outside)
    with pytest.raises(DesignError, match="outside the study folder"):
        compile_folder(folder)


def test_link_that_leads_to_itself_is_reported(tmp_path):
    (write_study(tmp_path) / "consent.md").symlink_to("consent.md")
    with pytest.raises(DesignError, match=r"consent\.md"):
        compile_folder(tmp_path)


def test_files_are_found_in_any_letter_case():
    assert compiled(files={"Consent.MD": "You get {base}."}).script.consent == "You get $0.50."


def test_two_draws_cannot_number_one_file_differently():
    draws = [f'draw = {{ take = 1, file = "extra.csv"{id_} }}\n' for id_ in ("", ', id = "id"')]
    body = BODY + CONTROLS + draws[0] + CONTROLS.replace("control", "more") + draws[1]
    assert "same id" in problems(body=body, files={"extra.csv": rows(9)[5:]})[0]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"people": 10**12}, "1,000,000,000,000 slots; the limit is 1,000,000"),
        ({"items": 2001}, "2,001 screens for one person"),
        ({"body": BODY + f"draw = {{ take = {10**12} }}"}, "screens for one person"),
        ({"items": 100, "people": 10**6}, "screens in all"),
        (
            {
                "items": 5000,
                "head": JOINED,
                "files": {"prompts.csv": [{"prompt": n, "shown": "x"} for n in range(5000)]},
            },
            "25,000,000 items",
        ),
        ({"body": BODY + "# Padding.\n" * 100_000}, "study.toml: is over 1,000,000 characters"),
    ],
)
def test_study_past_a_limit_is_refused_before_it_is_built(options, expected):
    assert expected in "\n".join(problems(**options))


@pytest.mark.parametrize("section", ["models", "rationales"])
def test_decimals_in_parameters_are_sent_as_floats(section):
    def parameters(written):
        raw = parse_toml(f"{HEAD}{BODY}[{section}]\nparameters = {written}")
        design = read_settings(Design, raw, None, Findings())
        return json.dumps(getattr(design, section).parameters)

    written = '{ top_p = 0.9, seed = 1, logit_bias = { "7" = -1.0 }, steps = [0.5] }'
    assert parameters(written) == '{"top_p": 0.9, "seed": 1, "logit_bias": {"7": -1.0}, "steps": [0.5]}'
    with pytest.raises(DesignError, match=f"{section}, parameters, top_p: Infinity cannot be used here"):
        parameters("{ top_p = inf }")


def test_only_analysis_settings_change_the_analysis_hash():
    clean, split, reworded = (
        compiled(),
        compiled(body=BODY + '[analysis]\nby = "label"'),
        compiled(**edited("true?", "so?")),
    )
    assert clean.design_hash == split.design_hash != reworded.design_hash
    assert clean.analysis_hash == reworded.analysis_hash != split.analysis_hash
