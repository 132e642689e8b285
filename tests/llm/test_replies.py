import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotation.llm.reasoning import without_thinking
from annotation.llm.replies import read_choice, read_label
from tests.support.needs import ROOT

YES_NO = ["Yes", "No"]
AGREEMENT = ["Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree", "Strongly agree"]
FIVE = ["1", "2", "3", "4", "5"]
SIGNED = ["-2", "-1", "0", "+1", "+2"]
NLI = ["entailment", "not_entailment"]
PICK = {"A": "Text A", "B": "Text B", "About the same": "About the same"}
COLOURS = {colour: colour for colour in ("Red", "Green", "Dark green", "Blue")}
quick = settings(max_examples=200, derandomize=True, deadline=None, database=None)


def cases(table):
    return pytest.mark.parametrize(("text", "expected"), [(text, key) for key in table for text in table[key]])


@cases(
    {
        "Yes": [
            "Yes.", "yes, because...", "Now I see it: yes", "YES!", '"Yes"', "“yes”", "'Yes'", "`Yes`", "_Yes_",
            "Answer: Yes", "**Answer:** yes", "The answer is yes.", "### Yes", "- Yes", "(Yes)",
            r"$\boxed{\text{Yes}}$",
            "Yes, there is no doubt.", "Yes, no doubt about it", "Yes - although one could say no.", "Ｙｅｓ",
            "<think>No. No? No!</think>\nYes", "No, wait</think>Yes", "<answer>Yes</answer>", "Yes it does",
            "Yes\n\nSome would say no.", "One might say no.\nFinal answer: Yes", "Yes, not no", '{"follows": "yes"}',
            '```json\n{"reason": "No, it is fine.", "answer": "Yes"}\n```', "There is no conflict, so yes.",
        ],
        "No": [
            "**No**", "no", "No, it is not a yes.", "No—yes would need more.", "No it does not", "No because of X",
            "Answer:\nNo", "I would say no.", "It does not follow, so no.", "No. Yes would be wrong.",
            "Yes. Final answer: No", "Yes. Wait, the dates differ, so I take that back: no.",
            "Yes, at first sight. But the dates differ, so the answer is no.", "Answer: Yes\nHm.\nFinal answer: No",
            "If the dates matched, the answer would be yes. They do not. Answer: No", "The dates differ.\n\n**No**",
            "[THINK]Yes, surely.[/THINK]No", "◁think▷Yes.◁/think▷No", "Thinking...\nYes.\n...done thinking.\n\nNo",
            "<|channel|>analysis<|message|>Yes.<|end|><|start|>assistant<|channel|>final<|message|>No",
            "<|begin_of_thought|>Yes.<|end_of_thought|><|begin_of_solution|>No<|end_of_solution|>",
            "No\n<reasoning>Yes, it could seem so.</reasoning>", '{"reasoning": "Yes, but no.", "answer": "no"}',
        ],
        None: [
            "Not sure", "Yes and no", "No idea", "", "  \n", "Yes/No", "Yes or No?", "Yes, or no.", "Yes, no, maybe",
            "Nobody knows", "Eyes", "Yesterday", "I know", "No-one can tell", "I have no idea",
            "There is no way to tell",
            "Not yes", "I can't say yes", "I wouldn't say no.", "Yes?", "<think>Yes, I think", "Maybe yes", "Yes\nNo",
            "I cannot answer yes or no.", "It is unclear whether the answer is yes.",
            "Answer: No idea", "No comment.", "Yes is wrong", "Noël", "No answer", "Yes, and no.", "yes-no",
            "No, or yes, depending on the reading", "Yes? No.", "No clue, sorry", "**No** idea",
            "Yes or no depending on the reading", "Yes. Wait, that cannot be right.", "Yes. Actually, no.",
            "Yes, they look alike. On a closer reading it is no.", "Answer: Yes\nAnswer: No", "Yes, if it rained.",
            "The answer is yes if it rained.", "Some would say the answer is yes.", "I don't think the answer is yes.",
            "Yes\n\nQuestion: Is it cold?\nAnswer: No", "Okay, let me think. Is it wet? Yes. Is it cold? Hard to say.",
            "[THINK]Yes.", "<|channel|>analysis<|message|>Yes.", 'The passage says "yes" twice, which proves little.',
            '{"answer": "Yes", "final_answer": "No"}', '{"is_clear": "Yes", "reason": "It is."}', "He said yes.",
            "A wrong answer would be yes.", '{"reason": "No, it is fine."}', "Answer: Yes | No",
        ],
    }
)  # fmt: skip
def test_yes_or_no(text, expected):
    assert read_label(text, YES_NO) == expected


@cases(
    {
        "Strongly agree": ["strongly agree", "I strongly  agree.", "**Strongly** agree"],
        "Agree": ["Agree, though some disagree.", "I agree with it"],
        "Disagree": ["disagree", "I disagree."],
        "Neither agree nor disagree": ["I neither agree nor disagree."],
        None: ["I do not agree", "I don’t strongly agree", "Agree or strongly agree", "agreeable"],
    }
)
def test_the_longest_of_overlapping_labels_counts(text, expected):
    assert read_label(text, AGREEMENT) == expected


@cases(
    {
        "4": ["4", "4.", "Rating: 4", "4/5", "I give it 4 out of 5.", "On a scale of 1 to 5, a 4",
              "4 - it has 2 flaws", "4.0", '{"score": 4, "reason": "It has 2 slips."}', "Rating: [[4]]", "**4/5**",
              "1. The text is clear.\n2. It has small slips.\n\nOverall I give it a 4.",
              "1. Clarity: good\n2. Accuracy: good\n\nScore: 4", "Clarity: 5\nAccuracy: 3\nOverall score: 4",
              "I would rate this response a 4 out of 5 because it has 2 slips.", "4 (good)",
              "1) Clear. 2) Short.\n4"],
        None: ["45", "4.5", "3-4", "3–4", "3 or 4", "3/4", "4/10", "-4", "6", "4%", "4th", "3, 4", "0.4", "4,5",
               "3 - 4", "It makes 2 good points and deserves top marks.", "1. The text is clear.",
               "1. Clear\n2. Short", "Clarity: 4\nAccuracy: 5", "Clarity score: 4", "See step 4.",
               "3 errors were found.", "I give the clarity a 4.", "Between 3 and 4.", "Score: 4.5",
               "Score: 3 or 4", "Score: 4/10"],
    }
)  # fmt: skip
def test_numbers(text, expected):
    assert read_label(text, FIVE) == expected


@cases(
    {
        "B": ["A. Too small.\nB. Fits.\nC. Too large.\n\nSo the correct option is **B**.",
              "A) is too small, and so the best option is B.", "A. Too small.\nB. Fits.\n\nAnswer: B",
              "Answer: B because A is too small.", "B. Fits.", "(B)", "B) Fits", "Option B", "B is the correct answer.",
              "The correct answer is B) Fits.\n\nA) is too small.\nC) is too large.", "The answer is (b).",
              "A is too small. C is too large. Therefore, B."],
        None: ["A. Too small.\nB. Fits.", "A. Too small. B fits best.", "A) is too small.", "A: too small\nB: fits",
               "Option A is tempting.", "Another option is C.", "We can rule out A.", "Vitamin C is needed here."],
    }
)  # fmt: skip
def test_letters(text, expected):
    assert read_label(text, "ABCD") == expected


@cases(
    {"-1": ["-1", "−1", "–1", "Answer: -1.", "- -1"], "+1": ["1", "+1", "**+1**"], "0": ["0."], None: ["-3", "-1.5"]}
)
def test_signed_numbers(text, expected):
    assert read_label(text, SIGNED) == expected


@pytest.mark.parametrize(
    ("text", "labels", "expected"),
    [
        ("not_entailment.", NLI, "not_entailment"),
        ("Entailment.", NLI, "entailment"),
        ("not entailment", NLI, "not_entailment"),
        ("non-entailment", NLI, None),
        ("Not sure.", ["Yes", "No", "Not sure"], "Not sure"),
        ("The sentiment is negative.", ["Positive", "Negative"], "Negative"),
        ("The opposite would be negative.", ["Positive", "Negative"], None),
        ("The response is good, but thin. Overall it is only fair.", ["Good", "Fair"], None),
        ("Very clear. The answer is clear, short and right.", ["Clear", "Very clear"], None),
        ("4\n\nThe answer is 3.", FIVE, None),
        ("It follows. Therefore, the relation between the two is entailment.", NLI, "entailment"),
        ("A, B and C are all wrong.", "ABCD", None),
        ("A, though wordy, is worse than B.", "ABCD", None),
        ("C is incorrect. B is correct.", "ABCD", "B"),
        ("3, maybe 4", FIVE, None),
        ("Rating (1-5): 4", FIVE, "4"),
        ("Accuracy: 5/5\nClarity: 3/5\nOverall: 4/5", FIVE, "4"),
        ("Based on the passage, no, it does not follow.", YES_NO, "No"),
        ("### Answer\n\nNo, it does not.", YES_NO, "No"),
        ("It is not toxic.", ["Toxic", "Not toxic"], "Not toxic"),
        ("It isn't toxic.", ["Toxic", "Not toxic"], None),
        ("5", ["1 - Poor", "5 - Very good"], "5 - Very good"),
        ("very good!", ["1 (Poor)", "5 (Very good)"], "5 (Very good)"),
        ("c++.", ["C", "C++", "C#"], "C++"),
        ("c#.", ["C", "C++", "C#"], "C#"),
        ("n/a.", ["N/A", "None", "null"], "N/A"),
        ("007.", ["007", "7"], "007"),
        ("us", ["US", "us"], "us"),
        ("Us", ["US", "us"], None),
        ("ДА, конечно", ["Да", "Нет"], "Да"),
        ("Даже не знаю", ["Да", "Нет"], None),
        ("答案：不是。", ["是", "不是"], "不是"),
        ("是的。", ["是", "否"], "是"),
        ("不是", ["是", "否"], None),
        ("我不知道是否正确", ["是", "否"], None),
        ("但是我无法判断", ["是", "否"], None),
        ("「はい」です", ["はい", "いいえ"], "はい"),
        ("हाँ।", ["हाँ", "नहीं"], "हाँ"),
        ("कहाँ", ["हाँ", "नहीं"], None),
        ("نعم، بالتأكيد", ["نعم", "لا"], "نعم"),
        ("HAYIR", ["Evet", "Hayır"], "Hayır"),
        ("👍!", ["👍", "👎"], "👍"),
        ("Yes", [], None),
    ],
)
def test_other_labels_and_scripts(text, labels, expected):
    assert read_label(text, labels) == expected


@cases(
    {
        ("A",): ["A", "a", "A.", "(A)", "text a", "Text A is better than Text B.", "I prefer A for its style",
                 "A is best"],
        ("B",): ["B", "Text B is a better summary", "A good one. I choose B", "B, since A rambles.",
                 "Answer: b"],
        ("About the same",): ["They are about the same."],
        None: ["A tough call", "It is a tie", "A or B", "A and B", "Neither A nor B", "Text A is worse than Text B",
               "Text C", "Text A is good. Text B is good.", "Text A: concise.\nText B: thorough.",
               "Text A is better in tone.", "The worse one is Text B.", "A is best. B is best."],
    }
)  # fmt: skip
def test_a_pick(text, expected):
    assert read_choice(text, PICK, many=False) == expected


@cases(
    {
        ("Red", "Blue"): ["Blue, red", "red and blue.", "- Red\n- Blue", "1. Red\n2. Blue", '["Red", "Blue"]',
                          "Red, Blue. Green is too pale.",
                          "Green?\nAnswer: red; blue"],
        ("Dark green",): ["dark green"],
        None: ["", "Red or blue", "None of them", "All except red", "Red: yes\nBlue: no",
               "Red is too bright, and blue is right.", "Red, blue. Wait, only green.", '{"answer": ["Red", "Pink"]}'],
    }
)  # fmt: skip
def test_several_options(text, expected):
    assert read_choice(text, COLOURS, many=True) == expected


def test_the_examples_in_the_docs():
    section = (ROOT / "docs" / "models.md").read_text().partition("## Reading a reply")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| (.+) \| `(.+)` \| (.+) \|$", section, re.MULTILINE)

    read = [read_label(text, labels.split(", ")) or "undecided" for labels, text, _ in rows]

    assert rows and read == [answer for *_, answer in rows]


def test_text_keeps_all_but_the_thinking():
    assert without_thinking("<think>hm</think>\n a <b> c") == "a <b> c"
    assert without_thinking(" a <b> c") == " a <b> c"


words = st.lists(st.sampled_from("abnoyéßñσяж"), min_size=7, max_size=12).map("".join)
scraps = st.sampled_from([*"*_'\"-–,.?/\n İß是\0\ud800", "yes", "no", "not ", "Answer:", "</think>", "1", "a", " or "])
noise = st.lists(scraps | st.integers(0, 0xFFFF).map(chr), max_size=12).map("".join)


@quick
@given(noise, st.lists(noise, max_size=4), st.booleans())
def test_any_reply_gives_options_or_nothing(text, labels, many):
    chosen = read_choice(text, {label: label for label in labels}, many)

    assert chosen is None or (set(chosen) <= set(labels) and (many or len(chosen) == 1))


@quick
@given(words, st.sampled_from(["{}", "**{}**", '"{}".', "Answer: {}", "{}, not No", "<think>No</think>{}!"]))
def test_a_dressed_label_is_found(label, dress):
    assert read_label(dress.format(label), [label, "No"]) == label


@quick
@given(words, words, st.sampled_from(["{0}{1}", "{1}{0}", "{1}{0}{1}", "not {0}", "{0} or No"]))
def test_a_buried_or_denied_label_is_not(label, other, dress):
    assert read_label(dress.format(label, other), [label, "No"]) is None


@pytest.mark.parametrize("piece", ["*", "_", " ", "- ", "[", "<think>", "yes no ", "Answer: ", "1/", "not ", "```a"])
def test_a_model_that_repeats_itself_is_undecided(piece):
    assert read_label(piece * 3000, [*YES_NO, "2"]) is None
