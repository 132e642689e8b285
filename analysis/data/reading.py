"""Reads one of an export's tables. Each distinct text is held once, however many rows repeat it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.data.escaping import unescape

BYTES_AT_ONCE, FEWEST_ROWS = 8_000_000, 10
# No result reads these, and most differ on every row.
UNUSED = {
    *("study", "stimulus_hash", "gold_key", "earns_bonus", "client_ms", "reloads", "tab_leaves", "pasted_chars"),
    *("shown_at", "answered_at", "started_at", "finished_at", "accepted_at", "submitted_at", "created_at", "paid_at"),
    *("call", "served_model", "original_answer", "plays", "played_to_end", "platform_id", "assignment"),
    "sent_at",
}


def read_columns(path: Path, is_escaped: bool) -> Iterator[tuple[str, pd.Categorical]]:
    """Yield each column that a result can read, with its categories in order. Raises ValueError if it is no CSV."""
    with path.open("rb") as file:
        sample = file.read(BYTES_AT_ONCE)
    rows = max(FEWEST_ROWS, sample.count(b"\r\n") or sample.count(b"\n"))
    found: dict[str, tuple[dict[str, int], list[np.ndarray]]] = {}
    options = {"na_filter": False, "encoding": "utf-8-sig", "index_col": False, "low_memory": False}
    for part in pd.read_csv(path, dtype=object, usecols=lambda name: name not in UNUSED, chunksize=rows, **options):  # type: ignore[call-overload]
        for name, cells in part.items():
            known, parts = found.setdefault(name, ({}, []))
            codes, texts = pd.factorize(cells.to_numpy())
            numbers = [known.setdefault(text, len(known)) for text in texts.tolist()]
            parts.append(np.array(numbers, np.min_scalar_type(len(known)))[codes])
    for name in list(found):
        known, parts = found.pop(name)
        places, texts = pd.factorize(np.array([*map(unescape, known)] if is_escaped else [*known], object), sort=True)
        cells = pd.Categorical.from_codes(places[np.concatenate(parts)], pd.Index(texts, dtype=object), validate=False)
        yield unescape(name) if is_escaped else name, cells
