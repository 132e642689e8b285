"""Finds texts that are nearly the same as someone else's, without comparing all pairs (MinHash, in bands)."""

import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

SHORTEST = 40  # Letters, digits and spaces. People write shorter texts alike by chance.
ALIKE = 0.7  # The share of two texts' runs of RUN characters that both have.
RUN = 5
BANDS, ROWS = 24, 4  # A pair at ALIKE shares a band with probability 1 - (1 - 0.7^4)^24, or 99.9%.
BATCH_CHARACTERS = 100_000
Indices = NDArray[np.intp]


class Match(NamedTuple):
    text: int
    other: int
    similarity: float


class _Plain(dict[int, str]):
    """A translation table that keeps letters, their marks and digits, in any script."""

    def __missing__(self, code: int) -> str:
        return self.setdefault(code, chr(code) if unicodedata.category(chr(code))[0] in "LMN" else " ")


def near_duplicates(texts: Sequence[str], writers: Sequence[int]) -> list[Match]:
    """For each text that is like one by another writer, one such match. Case, spacing and punctuation do not count."""
    table = _Plain()
    plain = [" ".join(unicodedata.normalize("NFKC", text).casefold().translate(table).split()) for text in texts]
    if len(long := [index for index, text in enumerate(plain) if len(text) >= SHORTEST]) < 2:
        return []
    signatures = np.concatenate([_signatures(batch) for batch in _batches([plain[index] for index in long])])
    pairs = ((long[one], long[other]) for one, other in _likeliest(signatures, np.asarray(writers)[long]))
    matches = (Match(one, other, similarity(plain[one], plain[other])) for one, other in pairs)
    return [match for match in matches if match.similarity >= ALIKE]


def similarity(one: str, other: str) -> float:
    if one == other:
        return 1.0
    first, second = ({text[start : start + RUN] for start in range(len(text) - RUN + 1)} for text in (one, other))
    return len(first & second) / len(first | second)


def _batches(texts: list[str]) -> Iterator[list[str]]:
    start = size = 0
    for end, text in enumerate(texts, 1):
        if (size := size + len(text)) >= BATCH_CHARACTERS or end == len(texts):
            yield texts[start:end]
            start, size = end, 0


def _signatures(texts: list[str]) -> NDArray[np.uint16]:
    """Make MinHash signatures. Two texts agree in a share of the columns that is about their similarity."""
    lengths = np.array([len(text) for text in texts])
    codes = np.frombuffer("".join(texts).encode("utf-32-le") + bytes(4 * RUN), np.uint32).astype(np.uint64)
    runs = np.zeros(lengths.sum(), np.uint64)
    for offset in range(RUN):
        runs = (runs + codes[offset : offset + len(runs)]) * np.uint64(0x9E3779B97F4A7C15)
        runs ^= runs >> np.uint64(29)
    hashed, ends = (runs >> np.uint64(32)).astype(np.uint32), lengths.cumsum()
    for back in range(1, RUN):  # These would run on into the next text.
        hashed[ends - back] = hashed[ends - RUN]
    factors = np.random.default_rng(0).integers(2**32, size=BANDS * ROWS, dtype=np.uint32) | np.uint32(1)
    least = [np.minimum.reduceat(hashed * factor, ends - lengths) for factor in factors]
    return (np.stack(least, axis=1) >> 1).astype(np.uint16)


def _likeliest(signatures: NDArray[np.uint16], writers: Indices) -> Iterator[tuple[int, int]]:
    """Find each text's likeliest match. It meets at most two others in a band, so many copies cost no more."""
    best, agreed = np.zeros(len(writers), np.intp), np.zeros(len(writers), np.intp)
    for band in signatures.view(np.uint64).T:
        for ones, others in _neighbours(band, writers):
            agreement = (signatures[ones] == signatures[others]).sum(axis=1)
            better = agreement > agreed[ones]
            best[ones[better]], agreed[ones[better]] = others[better], agreement[better]
    return ((int(one), int(best[one])) for one in np.flatnonzero(agreed >= BANDS * ROWS / 2))


def _neighbours(band: NDArray[np.uint64], writers: Indices) -> Iterator[tuple[Indices, Indices]]:
    """Among texts with one value in this band, the nearest by another writer, on either side."""
    order = np.lexsort((writers, band))
    values, whose = band[order], writers[order]
    opens = np.r_[True, (values[1:] != values[:-1]) | (whose[1:] != whose[:-1])]
    starts, group = np.r_[np.flatnonzero(opens), len(order)], opens.cumsum() - 1
    for beside in (starts[group] - 1, starts[group + 1]):
        places = beside.clip(0, len(order) - 1)
        found = (values[places] == values) & (whose[places] != whose)
        yield order[found], order[places[found]]
