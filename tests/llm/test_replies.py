import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotation.llm.replies import read_choice, read_label, without_thinking
from tests.needs import ROOT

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
            "Yes\n\nSome would say no.", "One might say no.\nFinal answer: Yes", "Yes, not no",
            '```json\n{"reason": "No, it is fine.", "answer": "Yes"}\n```', "There is no conflict, so yes.",
        ],
        "No": [
            "**No**", "no", "No, it is not a yes.", "No—yes would need more.", "No it does not", "No because of X",
            "Answer:\nNo", "I would say no.", "It does not follow, so no.", "No. Yes would be wrong.",
        ],
        None: [
            "Not sure", "Yes and no", "No idea", "", "  \n", "Yes/No", "Yes or No?", "Yes, or no.", "Yes, no, maybe",
            "Nobody knows", "Eyes", "Yesterday", "I know", "No-one can tell", "I have no idea",
            "There is no way to tell",
            "Not yes", "I can't say yes", "I wouldn't say no.", "Yes?", "<think>Yes, I think", "Maybe yes", "Yes\nNo",
            "I cannot answer yes or no.", "Yes. Final answer: No", "It is unclear whether the answer is yes.",
            "Answer: No idea", "No comment.", "Yes is wrong", "Noël", "No answer", "Yes, and no.", "yes-no",
            "No, or yes, depending on the reading", "Yes? No.", "No clue, sorry", "**No** idea",
            "Yes or no depending on the reading",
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
              "4 - it has 2 flaws"],
        None: ["45", "4.5", "3-4", "3–4", "3 or 4", "3/4", "4/10", "-4", "6", "4%", "4th", "3, 4", "0.4", "4,5",
               "3 - 4"],
    }
)  # fmt: skip
def test_numbers(text, expected):
    assert read_label(text, FIVE) == expected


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
        ("B",): ["B", "Text B is a better summary", "A good one is B", "B, since A rambles.", "Not A but B",
                 "Answer: b"],
        ("About the same",): ["They are about the same."],
        None: ["A tough call", "It is a tie", "A or B", "A and B", "Neither A nor B", "Text A is worse than Text B",
               "Text C", "Text A is good. Text B is good."],
    }
)  # fmt: skip
def test_a_pick(text, expected):
    assert read_choice(text, PICK, many=False) == expected


@cases(
    {
        ("Red", "Blue"): ["Blue, red", "red and blue.", "- Red\n- Blue", "1. Red\n2. Blue", '["Red", "Blue"]',
                          "Red, Blue. Green is too pale.", "I see red and blue, but not green",
                          "Green?\nAnswer: red; blue"],
        ("Dark green",): ["dark green"],
        None: ["", "Red or blue", "None of them", "All except red", "Red: yes\nBlue: no"],
    }
)  # fmt: skip
def test_several_options(text, expected):
    assert read_choice(text, COLOURS, many=True) == expected


def test_the_examples_in_the_docs():
    section = (ROOT / "docs" / "backends.md").read_text().partition("## Reading a reply")[2].partition("\n## ")[0]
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
