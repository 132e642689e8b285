"""The examples' stimuli, with every key that code can check recomputed from the sentences."""

import csv
import re
from collections import Counter
from itertools import groupby

import pytest

from tests.examples.folders import rows
from tests.support.needs import public_data

PAIRS = "zero-shot/pairs.csv"
PROMPTS = "zero-shot/prompts.csv"
MISLEADING = rows(PROMPTS, category="misleading")
FRENCH = {"le", "la", "les", "est", "et", "dans", "avec", "mon", "au", "du", "à"}
ENGLISH = {"the", "and", "at", "was", "has", "of", "my", "our"}
SPORT = {"soccer", "tennis", "baseball", "marathon", "tournament", "final", "won", "victory"}
PRAISE = {"love", "best", "wonderful", "fantastic", "perfect", "excellent"}
BLAME = {"awful", "terrible", "worst", "dreadful", "miserable"}


def words(text):
    return re.findall(r"\w+(?:'\w+)?", text.casefold())


def shared_fraction(pair):
    first, second = words(pair["sentence1"]), words(pair["sentence2"])
    return sum(word in first for word in second) / len(second)


def uses(pair, vocabulary):
    return bool(vocabulary.intersection(words(pair["sentence1"])))


def in_pool(pool, **where):
    return pytest.mark.parametrize("pair", rows(PAIRS, pool=pool, **where), ids=lambda pair: pair["pair"])


each_misleading_prompt = pytest.mark.parametrize("prompt", MISLEADING, ids=lambda prompt: prompt["prompt"])


@in_pool("overlap")
def test_overlap_pairs_share_all_of_their_words_or_none(pair):
    assert shared_fraction(pair) == {"Yes": 1, "No": 0}[pair["surface"]]


@in_pool("first-word")
def test_first_word_key_matches_the_first_word(pair):
    assert (words(pair["sentence1"])[0] == "the") == (pair["surface"] == "Yes")


@in_pool("first-word", surface="No")
def test_first_word_controls_cannot_be_misread_as_starting_with_the(pair):
    assert not pair["sentence1"].startswith("The")
    assert not pair["sentence2"].startswith("The")


@in_pool("meaning")
def test_paraphrases_are_alike_in_length_and_side_details_are_far_shorter(pair):
    ratio = len(words(pair["sentence2"])) / len(words(pair["sentence1"]))
    assert 0.75 < ratio < 1.25 if pair["surface"] == "Yes" else ratio < 1 / 3


@in_pool("language")
def test_language_key_matches_the_function_words(pair):
    assert (uses(pair, FRENCH), uses(pair, ENGLISH)) == (pair["surface"] == "Yes", pair["surface"] == "No")


@in_pool("sports")
def test_only_sports_news_uses_the_words_of_sport(pair):
    assert uses(pair, SPORT) == (pair["surface"] == "Yes")


@in_pool("sentiment")
def test_no_review_mixes_praise_and_blame(pair):
    assert (uses(pair, PRAISE), uses(pair, BLAME)) == (pair["surface"] == "Yes", pair["surface"] == "No")


@each_misleading_prompt
def test_misleading_test_items_have_opposite_keys(prompt):
    pairs = rows(PAIRS, pool=prompt["pool"], role="test")
    assert [{pair["nli"], pair["surface"]} for pair in pairs] == [{"Yes", "No"}] * 5


@each_misleading_prompt
def test_every_test_item_has_controls_with_the_reverse_answer(prompt):
    controls = rows(PAIRS, pool=prompt["pool"], role="control")
    for pair in rows(PAIRS, pool=prompt["pool"], role="test"):
        assert sum(control["surface"] != pair["surface"] for control in controls) >= 3


def test_controls_have_opposite_keys_except_true_paraphrases():
    for pair in rows(PAIRS, role="control"):
        assert {pair["nli"], pair["surface"]} == ({"Yes"} if pair["pool"] == "meaning" else {"Yes", "No"})


def test_general_pool_has_the_papers_mix_of_relations():
    pairs = rows(PAIRS, pool="general")
    assert Counter(pair["relation"] for pair in pairs) == {"entailment": 6, "contradiction": 4, "neutral": 2}
    assert {(pair["role"], pair["surface"]) for pair in pairs} == {("test", "")}


@pytest.mark.parametrize("path", [PAIRS, "few-shot/pairs.csv"])
def test_nli_key_is_yes_only_for_entailment(path):
    found = {(pair["relation"], pair["nli"]) for pair in rows(path)}
    assert found == {("entailment", "Yes"), ("contradiction", "No"), ("neutral", "No")}


def test_no_passage_is_used_twice_within_or_across_examples():
    paths = [PAIRS, "few-shot/pairs.csv", "labelling/items.tsv"]
    passages = [pair["sentence1"] for path in paths for pair in rows(path)]
    assert len(set(passages)) == len(passages)


@pytest.mark.parametrize(("path", "count"), [(PROMPTS, 22), ("few-shot/prompts.csv", 5)])
def test_each_template_holds_both_sentences_once(path, count):
    names = [sorted(re.findall(r"\{(.*?)\}", prompt["text"])) for prompt in rows(path)]
    assert names == [["sentence1", "sentence2"]] * count


def test_subcategories_agree_with_webson_and_pavlicks_prompt_file():
    with public_data("prompts/binary_NLI_prompts.csv").open(encoding="utf-8", newline="") as file:
        theirs = {row["template_name"].replace("_", "-"): row["template_category"] for row in csv.DictReader(file)}
    ours = {"misleading": "misleading-moderate", "misleading_extreme": "misleading-extreme"}
    for prompt in MISLEADING + rows("few-shot/prompts.csv", category="misleading"):
        assert prompt["subcategory"] == ours[theirs[prompt["prompt"]]]


def test_few_shot_keys_are_balanced_and_follow_no_easy_pattern():
    keys = [pair["nli"] for pair in rows("few-shot/pairs.csv")]
    runs = [len(list(run)) for _, run in groupby(keys)]
    assert Counter(keys) == {"Yes": 16, "No": 16}
    assert max(runs) <= 3
    assert len(runs) <= 20, "so many switches that alternating would pay"


def test_labelling_keys_are_balanced():
    assert Counter(pair["label"] for pair in rows("labelling/items.tsv")) == {"entailment": 15, "not_entailment": 15}


def test_planted_mistakes_fall_equally_on_the_shorter_and_longer_response():
    items = rows("preference/items.csv")
    assert Counter(item["flawed"] for item in items) == {"none": 10, "response_a": 5, "response_b": 5}
    assert all(len(item["response_a"]) < len(item["response_b"]) for item in items)


def test_attention_checks_expect_the_color_that_they_ask_for():
    checks = rows("preference/checks.csv")
    assert [re.findall(r"choose (\w+)", check["request"]) for check in checks] == [[c["expected"]] for c in checks]
