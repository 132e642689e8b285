import random
from itertools import combinations

import pytest

from analysis.stats import duplicates
from analysis.stats.duplicates import ALIKE, near_duplicates, similarity


def sentences(count, length=20):
    draw = random.Random(0)
    words = ["".join(draw.choices("abcdefghijklmnop", k=draw.randint(2, 8))) for _ in range(300)]
    return [" ".join(draw.choices(words, k=length)) for _ in range(count)]


def test_it_finds_what_comparing_all_pairs_would(monkeypatch):
    monkeypatch.setattr(duplicates, "BATCH_CHARACTERS", 1000)
    texts = sentences(120)
    texts += [" ".join(["changed", *text.split()[number % 8 :]]) for number, text in enumerate(texts[:80])]
    pairs = [pair for pair in combinations(range(200), 2) if similarity(*(texts[i] for i in pair)) >= ALIKE]

    found = near_duplicates(texts, range(200))

    assert 30 < len(pairs) < 80
    assert {match.text for match in found} == {index for pair in pairs for index in pair}


def test_copies_of_one_text_are_not_compared_pair_by_pair(monkeypatch):
    compared = []
    monkeypatch.setattr(duplicates, "similarity", lambda *pair: compared.append(pair) or 1.0)
    writers = [0] * 1999 + [1]

    found = near_duplicates(sentences(1) * 2000, writers)

    assert len(found) == len(compared) == 2000
    assert all(writers[match.text] != writers[match.other] for match in found)


@pytest.mark.parametrize(
    "text",
    [
        "第二句话只是重复了第一句话里关于港口的说法所以它也一定是真的我对此没有任何疑问因为两句话的意思完全相同",
        "दूसरा वाक्य पहले वाक्य की बात को ही दोहराता है इसलिए यह भी सच है",
        "Ο δεύτερος ισχυρισμός επαναλαμβάνει τον πρώτο, άρα ισχύει 𝔸",
    ],
)
def test_any_script_works_and_punctuation_does_not_count(text):
    assert near_duplicates(["", "!" * 99, text, f"«{text}»…\n", "?" * 99], range(5)) == [(2, 3, 1.0), (3, 2, 1.0)]
