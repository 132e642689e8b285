"""How spread an item's labels are, and how far two spreads are apart."""

from collections import Counter
from collections.abc import Hashable, Iterable, Mapping

from scipy.spatial.distance import jensenshannon
from scipy.special import entr

from analysis.stats.estimates import NotDefined

Labels = Mapping[Hashable, float] | Iterable[Hashable]  # The labels themselves, or each one's count or probability.
NO_LABELS = NotDefined("there are no labels")
BIT = 2 * float(entr(0.5))


def label_entropy(labels: Labels) -> float:
    """The entropy in bits: 0 if all agree, and 1 for an even split between two labels.

    Give the labels themselves, or a dictionary of their counts or probabilities.
    """
    counts = _counts(labels)
    return float(entr([n / sum(counts.values()) for n in sorted(counts.values())]).sum() / BIT) if counts else NO_LABELS


def jensen_shannon(first: Labels, second: Labels) -> float:
    """The Jensen-Shannon distance, with natural logarithms: from 0, to 0.833 if the two share no label.

    Each side is as for `label_entropy`. With few labels for an item, chance alone keeps the distance above 0.
    """
    a, b = _counts(first), _counts(second)
    if not (a and b):
        return NO_LABELS
    pairs = sorted((a.get(label, 0) / sum(a.values()), b.get(label, 0) / sum(b.values())) for label in a | b)
    is_same = all(abs(one - other) < 1e-7 for one, other in pairs)  # Rounding could put the root below zero.
    return 0.0 if is_same else float(jensenshannon(*zip(*pairs, strict=True)))


def _counts(labels: Labels) -> dict[Hashable, float]:
    counts = dict(labels) if isinstance(labels, Mapping) else Counter(label for label in labels if label is not None)
    if any(count < 0 for count in counts.values()):
        raise ValueError("A label's count or probability is negative. Give the labels, or a number from 0 for each.")
    return {label: count for label, count in counts.items() if count > 0 and label == label}
