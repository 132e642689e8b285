from dataclasses import replace

import pytest

from annotation.engine.problems import DesignError
from annotation.llm.exemplars import Pool, fitting
from annotation.rationales.critique import Critique
from annotation.rationales.design.settings import Rationales
from annotation.rationales.examples import LABELS, Example, Exemplar, Gold
from annotation.rationales.prompting import Prompter, shipped_exemplars
from annotation.rationales.reading import read_examples
from annotation.rationales.templates import BUILT_IN, RationaleTemplates
from tests.support.needs import ROOT, public_data

EXAMPLE = Example("1", "Zelda dammed the river so that salmon could not pass.", "Who built it?", Gold.typed("Ms Quist"))
CRITIQUE = Critique(("Step 1",), ("misread context",), "It skips a clause.", "Read the clause.")
PROMPTER = Prompter(RationaleTemplates())


def text(request):
    return "\n".join(message["content"] for message in request.messages)


def shots(request):
    return [message["content"] for message in request.messages if message["role"] == "assistant"]


def own(**files):
    return RationaleTemplates({name.replace("__", "/") + ".txt": content.encode() for name, content in files.items()})


@pytest.mark.parametrize("name", BUILT_IN)
def test_the_answering_request_holds_no_passage_not_even_an_exemplars(name):
    request = PROMPTER.answer(EXAMPLE, name, f"<think>{EXAMPLE.passage}</think>1. Someone did.")

    assert "1. Someone did.\n\nQuestion: Who built it?" in request.messages[-1]["content"]
    assert len(shots(request)) >= 3
    assert "Zelda" not in text(request) and "Quist" not in text(request)
    assert not any(exemplar.example.passage in text(request) for exemplar in shipped_exemplars("spans"))


def test_the_best_match_stands_next_to_the_question():
    assert shots(PROMPTER.baseline(EXAMPLE))[-1] == "the Teel"


def test_labels_and_spans_have_their_own_pools():
    request = PROMPTER.baseline(replace(EXAMPLE, options=LABELS))

    assert set(shots(request)) == set(request.options) == set(LABELS)


@pytest.mark.parametrize("kind", ["spans", "labels"])
def test_no_item_is_its_own_exemplar(kind):
    roomy, pool = Prompter(RationaleTemplates(), Rationales(context_tokens=100_000)), shipped_exemplars(kind)
    for exemplar in pool:
        others = {one.rationales["procedural"] for one in pool if one is not exemplar}
        renamed = replace(exemplar.example, id="new", question="What else?")
        reworded = replace(renamed, passage=f"A title. {renamed.passage.upper()[20:]}")
        for example in (exemplar.example, renamed, reworded):
            assert set(shots(roomy.rationale(example, "procedural"))) == others


def test_a_data_set_used_as_its_own_pool_never_lends_a_passage_to_itself():
    examples = read_examples("q.json", public_data("quoref/quoref_test_subset.json").read_bytes()).examples
    pool = Pool([(example.question, example.passage) for example in examples])

    for example in examples[::10]:
        ranked = pool.ranked(example.question, example.passage)
        assert len(ranked) > 270
        assert example.passage not in {examples[index].passage for index in ranked}


@pytest.mark.parametrize("context", [1200, 2048, 4096])
@pytest.mark.parametrize("name", BUILT_IN)
def test_exemplars_fill_the_budget_and_leave_room_for_the_reply(name, context):
    request = Prompter(RationaleTemplates(), Rationales(context_tokens=context)).rationale(EXAMPLE, name)

    assert (request.max_tokens, request.temperature) == (512, 0)
    assert request.estimated_input_tokens + 512 <= context
    assert len(shots(request)) == 10 or request.estimated_input_tokens + 512 > context - 400


def test_a_passage_that_fills_the_budget_is_sent_whole_with_no_exemplars():
    long = replace(EXAMPLE, passage="word " * 4000)
    request = PROMPTER.rationale(long, "subquestions")

    assert long.passage in text(request) and not shots(request)


def test_an_exemplar_that_is_too_long_makes_way_for_the_next():
    assert fitting([2, 0, 1, 3], {0: 90, 1: 30, 2: 50, 3: 20}, budget=100) == [3, 1, 2]
    assert fitting([2, 0, 1, 3], {0: 90, 1: 30, 2: 50, 3: 20}, budget=100, most=2) == [1, 2]


def test_ties_keep_the_pools_order():
    assert Pool([("One?", "Aa."), ("Two?", "Bb."), ("Three?", "Cc dd.")]).ranked("Six?", "Dd ee.") == [2, 0, 1]


def test_a_researchers_pool_replaces_ours_and_may_lack_a_format():
    solved = Exemplar(Example("x", "Bo sat.", "Who sat?", Gold.typed("Bo")), {"subquestions": "Q1: Did Bo sit?"})
    prompter = Prompter(RationaleTemplates(), exemplars=[solved])

    assert shots(prompter.rationale(EXAMPLE, "subquestions")) == ["Q1: Did Bo sit?"]
    assert shots(prompter.rationale(EXAMPLE, "procedural")) == []


def test_the_reviser_gets_the_passage_and_the_four_fields_but_not_the_reference():
    sent = text(PROMPTER.revision(EXAMPLE, "procedural", "1. Guess.", CRITIQUE))

    assert EXAMPLE.passage in sent and "1. Guess." in sent and "Quist" not in sent
    assert "Error Location: Step 1\nIssue: misread context\nDescription: It skips a clause.\nSuggestion: Read" in sent


def test_the_critic_gets_both_answers_and_the_places_that_it_may_name():
    sent = PROMPTER.critic(EXAMPLE, "subquestions", "Q1: Who?\nA1: Bo.", "Bo")[-1]["content"]

    assert "Reference answer: Ms Quist\n\nThe model's answer: Bo" in sent
    assert "Q1, a step is missing, no error found" in sent


def test_braces_in_a_passage_stay_text():
    request = PROMPTER.rationale(replace(EXAMPLE, passage="A {question} and {0}."), "procedural")

    assert "Passage: A {question} and {0}.\n" in request.messages[-1]["content"]


def test_a_bare_file_rewords_a_format_and_keeps_the_rest():
    templates = own(formats__Subquestions="\ufeffAsk two questions.\r\n")

    assert templates.formats["subquestions"] == replace(
        RationaleTemplates().formats["subquestions"], instruction="Ask two questions."
    )
    assert Prompter(templates).rationale(EXAMPLE, "subquestions").messages[0]["content"].endswith("Ask two questions.")


def test_a_new_file_adds_a_format():
    templates = own(formats__time_line="List the events.\r\n\r\n== Heading ==\r\nEvents\r\n")

    assert list(templates.formats) == [*BUILT_IN, "time_line"]
    assert templates.formats["time_line"].parse("- Ann ran.\n- Bo sat.").locations == ("Step 1", "Step 2")
    assert Prompter(templates).rationale(EXAMPLE, "time_line").messages[-1]["content"].endswith("\n\nEvents:")


def test_the_manuals_format_file_loads():
    shown = (ROOT / "docs" / "rationales.md").read_text().split("```text\n")[1].split("```")[0]

    assert own(formats__events=shown).formats["events"].title == "Timeline"


def test_a_study_can_reword_a_whole_prompt():
    templates = own(prompts__baseline="== system ==\n== user ==\n{passage} / {question}")

    assert (
        text(Prompter(templates, Rationales(most_exemplars=0)).baseline(EXAMPLE))
        == f"{EXAMPLE.passage} / Who built it?"
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("prompts__answer", "== user ==\n{passage} {rationale} {question}", "never given.*passage"),
        ("prompts__answer", "Mind {feedback}.", "never given.*feedback"),
        ("prompts__revision", "Aim at {reference}.", "never given.*reference"),
        ("prompts__answer", "== user ==\n{question}", "lacks.*rationale"),
        ("prompts__procedural", "Plan.", "goes in formats/procedural.txt"),
        ("formats__mine", "Do.\n== shap ==\ntree", 'no section "shap".*shape'),
        ("formats__mine", "Do.\n== shape ==\ngraph", 'no shape "graph"'),
        ("formats__mine", "== title ==\nMine", "no instruction"),
        ("formats__mine", "Do.\n== instruction ==\nDo.", "given twice"),
        ("formats__mine", "Do.\n== example passage ==\nAnn ran.", "the worked example lacks"),
        ("formats__mine", "", "the file is empty"),
        ("formats__none", "Do.", "cannot be the name"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(name, content, message):
    with pytest.raises(DesignError, match=message):
        own(**{name: content})
