"""Only near names are suggested, lists of what is allowed are whole, and one mistake gives one error."""

import shutil

import pytest

from annotation.engine.compiler import compile_folder
from annotation.engine.problems import FEW, WHOLE_UP_TO, DesignError, quoted, suggest
from annotation.engine.spec.blocks import Block
from annotation.engine.spec.countries import COUNTRIES
from annotation.engine.spec.phrases import PHRASES
from annotation.engine.summary import overview
from tests.engine.folders import assigning, compiled, problems
from tests.examples.folders import EXAMPLES
from tests.support.studies import BLOCK, HEAD, QUESTION, rows

KNOWN = ["instructions", "min_length", "id", "on", "people", "sentence1", "sentence2", "time_limit_minutes", "Yes"]
IN_A_BLOCK = "Move it to [[block]] or [[block.step]]."


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("instrucitons", '"instructions"'),
        ("MinLength", '"min_length"'),
        ("idd", '"id"'),
        ("yse", '"Yes"'),
        ("time_limit", '"time_limit_minutes"'),
        ("sentence", '"sentence1" or "sentence2"'),
    ],
)
def test_a_near_name_is_suggested(typed, meant):
    assert suggest(typed, KNOWN) == f"Did you mean {meant}?"


@pytest.mark.parametrize("typed", ["min_seconds", "in", "no", "sample", "introduction", "", "?"])
def test_for_a_far_name_all_are_listed(typed):
    assert suggest(typed, KNOWN) == "Use one of: " + ", ".join(f'"{name}"' for name in KNOWN) + "."


@pytest.mark.parametrize("known", [PHRASES, list(COUNTRIES.values())], ids=["phrases", "countries"])
def test_the_longest_lists_are_whole(known):
    assert all(f'"{name}"' in suggest("qqqq", known) for name in known)


def test_among_thousands_of_values_the_likest_are_listed_with_the_count():
    remedy = suggest("news", [*(f"item {number}" for number in range(5_000)), *(f"news {c}" for c in "abcd")])

    assert remedy.startswith('Use one of the 5,004 that there are. The 20 most like it are "news a", "news b"')
    assert remedy.count('"') == 2 * FEW


def test_a_long_list_of_values_says_how_long_it_is():
    assert quoted(map(str, range(WHOLE_UP_TO + 1))).endswith('"8", "9" (the first 10 of 301)')
    assert quoted(map(str, range(FEW)), FEW).endswith('"18", "19"')


@pytest.mark.parametrize(
    ("old", "new", "remedy"),
    [
        ("minutes = 3", "minutes = 3\nmin_seconds = 5", IN_A_BLOCK),
        ('kind = "choice"', 'kind = "choice"\nmin_seconds = 5', IN_A_BLOCK),
        ('kind = "choice"', 'kind = "choice"\nmin_secnods = 5', 'or [[block.step]], and spell it "min_seconds".'),
        ('["text"]', '["text"]\n[[arm]]\nname = "a"\nmin_seconds = 5', IN_A_BLOCK),
        ('["text"]', '["text"]\npeople = 5', "Move it to [assign]."),
        ('["text"]', '["text"]\n[analysis]\nfaster_than = 5', "[analysis.exclude.NAME] or [analysis.group.NAME]."),
        ('["text"]', '["text"]\n[recruit]\nlanguage = "fr"', 'Did you mean "languages"? Or move it to the top'),
        ('["text"]', '["text"]\n[analysis]\nexclude.question = { fastr_than = 5 }', 'Did you mean "faster_than"?'),
        ('["text"]', '["text"]\n[analysis]\nexclude.fast = { faster_than = "x" }', "or a number of seconds."),
        ('["text"]', '["text"]\ninstruction = 5', 'Did you mean "instructions"?'),
        ('["text"]', '["text"]\norder = "shufled"', 'Did you mean "shuffled"?'),
        ('["text"]', '["text"]\norder = "random"', "'file', 'shuffled' or 'latin'."),
        ('["text"]', '["text"]\nreveal = true\nscore = "glod"', 'Did you mean "gold"?'),
        ("show =", "contents =", f"Use one of: {quoted(Block.model_fields)}."),
        ("label = ", "lable = ", 'Did you mean "label"?'),
        ("label = ", "wording = ", '"label"'),
        ('options = ["Yes", "No"]', 'options = { colums = ["text", "id"] }', 'Did you mean "columns"?'),
        ('options = ["Yes", "No"]', "scale = [1, 5]", 'use the kind "slider" or "number".'),
        ('{ column = "label" }', '{ column = "label", map = { Yes = "Yess" } }', 'Did you mean "Yes"?'),
    ],
)
def test_one_mistake_gives_one_error(old, new, remedy):
    assert old in HEAD + QUESTION + BLOCK

    found = problems(head=HEAD.replace(old, new), body=(QUESTION + BLOCK).replace(old, new))

    assert [remedy in problem for problem in found] == [True], found


def test_a_required_setting_in_the_wrong_section_is_not_also_missing():
    [problem] = problems(head=HEAD.replace("minutes = 3", ""), body=QUESTION + BLOCK + "minutes = 3")

    assert problem.endswith("Move it to the top of the file, above the first [section].")


def test_an_unknown_setting_hides_no_mistake_in_another_setting_or_in_a_table():
    body = QUESTION + 'colour = "red"\n' + BLOCK

    assert len(problems(body=body.replace('["text"]', '["absent"]'))) == 2
    assert len(problems(body=body, items=rows(2) + rows(1))) == 2


@pytest.mark.parametrize(
    ("example", "old", "new"),
    [
        ("arena", '"markdown"', '"markdwon"'),
        ("advice", 'ask = ["first"]', 'ask = ["frist"]'),
        ("advice", 'after = "answer"', 'after = "anwser"'),
        ("preference", 'file = "checks.csv"', 'fiel = "checks.csv"'),
        ("model-judge", 'column = "llm"', 'column = "lm"'),
    ],
)
def test_a_slip_in_an_example_is_not_reported_again_by_what_depends_on_it(tmp_path, example, old, new):
    path = shutil.copytree(EXAMPLES / example, tmp_path / example) / "study.toml"
    path.write_text(path.read_text(encoding="utf-8").replace(old, new, 1), encoding="utf-8")

    with pytest.raises(DesignError) as refused:
        compile_folder(path.parent)

    assert [problem.remedy[:12] for problem in refused.value.problems] == ["Did you mean"]


@pytest.mark.parametrize(
    ("options", "enabled", "expected"),
    [
        ({}, "false", {"Items": "20"}),
        ({}, "true", {"Items": "20", "Drawn": "from 3 rows of checks.csv"}),
        ({"head": assigning('where = { label = "Yes" }')}, "false", {"Items": "10 assigned, of 20"}),
    ],
)
def test_the_overview_counts_each_tables_rows_apart(options, enabled, expected):
    check = f'{BLOCK.replace("main", "check")}enabled = {enabled}\ndraw = {{ file = "checks.csv", take = 1 }}'

    study = compiled(items=20, body=QUESTION + BLOCK + check, files={"checks.csv": rows(23)[20:]}, **options)

    lines = dict(line.split(maxsplit=1) for line in overview(study)[1:])
    assert {name: lines[name] for name in ("Items", "Drawn") if name in lines} == expected
