"""Masks the contact details that an export with identifiers, or of an earlier release, has in what people typed."""

from collections.abc import Callable, Iterable
from functools import cached_property, partial

import pandas as pd

from analysis.data.contacts import mask_contacts
from analysis.data.traits import Json, Question


class Masking:
    """Contact details stay if they are the study's own: in an item, a key, a question, a block or the plan."""

    def __init__(self, responses: pd.DataFrame, questions: Iterable[Question], about: Json) -> None:
        self.responses = responses
        self.typed = [question for question in questions if question.holds_free_text]
        designs = [version.get("design", {}) for version in about["versions"]]
        self.study_text = str([design.get(part) for design in designs for part in ("question", "block", "analysis")])

    def of(self, frame: pd.DataFrame, question_of: Callable[[str], Question]) -> pd.DataFrame:
        """Mask each `answer` that is free text, and each column that is named for a typed part of a question."""
        where = {part: frame["person"] for one in self.typed for part, level in one.parts.items() if not level}
        if "question" in frame:
            names = [name for name in frame["question"].unique() if question_of(name).holds_free_text]
            where["answer"] = frame["person"] & frame["question"].isin(names)
        masked = frame.copy(deep=False)
        for column in (column for column in where.keys() & set(frame.columns) if where[column].any()):
            rows = frame.reindex(columns=[column, "item"])[where[column]].fillna("").to_numpy()
            texts = [mask_contacts(text, partial(self._shown_with, item)) for text, item in rows]
            masked.loc[where[column], column] = pd.array(texts, object)
        return masked

    def _shown_with(self, item: str) -> list[str]:
        return [*self._item_texts.get(item, ()), self.study_text]

    @cached_property
    def _item_texts(self) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for item, *cells in (
            self.responses.filter(regex=r"^item$|^item\.|^gold$").drop_duplicates().set_index("item").itertuples()
        ):
            found.setdefault(item, set()).update(map(str, cells))
        return found
