"""Quoref's exact match and F1 (Dasigi et al. 2019), which are DROP's. Their quirks are kept, so scores compare."""

import re
import string
from collections.abc import Sequence

ARTICLE = re.compile(r"\b(?:a|an|the)\b")
NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


def span_scores(prediction: str | Sequence[str], gold: str | Sequence[str]) -> tuple[float, float]:
    """Exact match and F1 for one question. Several spans are parts of one answer, in any order, not alternatives."""
    predicted, wanted = _as_list(prediction), _as_list(gold)
    if not wanted or not wanted[0].strip():
        return 0.0, 0.0
    ours, theirs = [_words(span) for span in predicted], [_words(span) for span in wanted]
    exact = len(ours) == len(theirs) and set(ours) == set(theirs)
    overlaps = [[_overlap(set(span), set(part)) for span in ours] for part in theirs]
    f1 = _best_pairing(overlaps) / max(len(ours), len(theirs))
    # The official evaluator rounds as NumPy does, which is not always what round(f1, 2) gives.
    return float(exact), round(f1 * 100) / 100


def _as_list(spans: str | Sequence[str]) -> list[str]:
    return [spans] if isinstance(spans, str) else list(spans)


def _words(span: str) -> tuple[str, ...]:
    return tuple(word for token in re.split("[ -]", span.lower()) for word in _normalised(token).split())


def _normalised(token: str) -> str:
    bare = token if _is_number(token) else token.translate(NO_PUNCTUATION)
    return str(float(bare)) if _is_number(bare) else ARTICLE.sub(" ", bare)


def _is_number(token: str) -> bool:
    try:
        float(token)
    except ValueError:
        return False
    return True


def _overlap(span: set[str], part: set[str]) -> float:
    numbers = set(filter(_is_number, part))
    if numbers and not numbers & span:
        return 0.0
    precision = len(span & part) / len(span) if span else 1.0
    recall = len(span & part) / len(part) if part else 1.0
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def _best_pairing(overlaps: list[list[float]]) -> float:
    """The highest total that pairs each part with at most one span, and each span with at most one part."""
    if len(overlaps) == 1 or len(overlaps[0]) <= 1:
        return max((overlap for row in overlaps for overlap in row), default=0.0)
    from scipy.optimize import linear_sum_assignment

    rows, columns = linear_sum_assignment(overlaps, maximize=True)
    return sum(overlaps[row][column] for row, column in zip(rows, columns, strict=True))
