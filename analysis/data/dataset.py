"""An export in memory, with who is in the analysis worked out."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from operator import itemgetter
from typing import Any

import pandas as pd

from analysis.data.edits import with_same_items, with_same_questions
from analysis.data.filters import apply_rules, completers, evidence
from analysis.data.plan import MANUAL, Analysis, Rule
from analysis.data.series import PEOPLE, name_series
from studytext.wording import quoted

Json = dict[str, Any]

NUMERIC = {
    *("version", "position", "try_number", "correct", "value", "response_ms", "total_ms", "wall_ms", "excluded"),
    *("leaked", "f1", "amount", "sample", "calls", "input_tokens", "output_tokens", "answers"),
}
WHO = "participant kind model run cell arm state excluded exclusion_reason"
TABLES = {
    "responses": f"{WHO} block position try_number item question answer outcome gold correct value side sides "
    "response_ms",
    "participants": f"{WHO} version recruiter total_ms wall_ms",
    "ratings": f"{WHO} block position item question answer value",
    "feedback": "participant item format location issue description suggestion leaked",
    "generations": "example format step text outcome gold correct f1 model",
    "payments": "participant kind amount currency state",
    "runs": "run purpose model served_models state settings notes calls input_tokens output_tokens answers",
    "recruitments": "recruiter state",
}
DEFAULTS = {
    "kind": "human",
    "state": "completed",
    "outcome": "answered",
    "block": "main",
    "try_number": 1,
    "position": 1,
}
PERSONAL = ("kind", "model", "run", "cell", "arm", "state", "exclusion_reason", "excluded")


class Dataset:
    """Text is `str` and blank is "". Numbers are floats and blank is NaN. Frames are shared: never change one.

    A table with a `participant` column also has `series`, `person`, `excluded` (a bool) and `exclusion_reason`.
    """

    def __init__(
        self, tables: Mapping[str, pd.DataFrame], about: Json, edited: Sequence[str] = (), plan: Analysis | None = None
    ) -> None:
        self._raw, self.about, self.edited = tables, about, edited
        self._tables: dict[str, pd.DataFrame] = {}
        versions = about.get("versions") or [{}]
        self.version: Json = next(
            (v for v in versions if v.get("number") == about.get("current_version")), versions[-1]
        )
        self.design: Json = self.version.get("design", {})
        self.plan = plan or Analysis.model_validate(self.design.get("analysis", {}))

    def under(self, plan: Analysis) -> "Dataset":
        """The same data, with the exclusions of another plan."""
        return Dataset(self._raw, self.about, self.edited, plan)

    def table(self, name: str) -> pd.DataFrame:
        """Every row of NAME.csv, excluded or not. It has no rows if the export has no such file."""
        if name == "participants":
            return self.participants
        if name not in self._tables:
            frame = self._read(name)
            self._tables[name] = self._with_people(frame) if "participant" in frame else frame
        return self._tables[name]

    def kept(self, name: str) -> pd.DataFrame:
        frame = self.table(name)
        return frame[~frame["excluded"]] if "excluded" in frame else frame

    @property
    def responses(self) -> pd.DataFrame:
        return self.table("responses")

    @cached_property
    def participants(self) -> pd.DataFrame:
        responses = self._read("responses")
        listed = self._raw.get("participants", pd.DataFrame({"participant": []}, dtype=object))
        seen = responses.drop_duplicates("participant")[["participant", *PERSONAL]]
        unlisted = seen[~seen["participant"].isin(listed["participant"])]
        parts = [_complete(part, "participants") for part in (listed, unlisted)]
        people = pd.concat(parts, ignore_index=True).drop_duplicates("participant")
        people = people.assign(person=people["kind"] != "model", series=name_series(people))
        exported = Analysis.model_validate(self.design.get("analysis", {}))
        return apply_rules(people, responses, self.plan, exported, self.version)

    @cached_property
    def completers(self) -> pd.DataFrame:
        """The people who completed the study, excluded or not."""
        return completers(self.participants)

    @cached_property
    def completed(self) -> pd.DataFrame:
        """The responses of `completers`."""
        return self.responses[self.responses["participant"].isin(self.completers["participant"])]

    @cached_property
    def rules(self) -> dict[str, Rule]:
        """The exclusion rules that had something to judge."""
        return {name: rule for name, rule in self.plan.exclude.items() if len(evidence(rule, self.completed))}

    @cached_property
    def dropped(self) -> dict[str, set[str]]:
        """Who each reason excludes among the completers: the rules, then a researcher or the data's own source."""
        people = self.completers
        found = {name: set(people["participant"][people[f"rule.{name}"]]) for name in self.rules}
        for who, reasons in sorted(zip(people["participant"], people["fixed_reason"], strict=True), key=itemgetter(1)):
            for name in [MANUAL] if reasons.startswith(MANUAL) else filter(None, reasons.split(";")):
                found.setdefault(name, set()).add(who)
        return found

    def who_broke(self, reason: str) -> str:
        """Completes "people who ..."."""
        if reason in self.rules:
            return self.rules[reason].broken()
        return "were left out by a researcher’s decision" if reason == MANUAL else f"were marked as {quoted(reason)}"

    @cached_property
    def main(self) -> pd.DataFrame:
        """What people and models in the analysis were asked in its blocks, whatever the outcome."""
        return self.in_blocks(self.kept("responses"))

    @cached_property
    def answers(self) -> pd.DataFrame:
        """The rows of `main` that hold an answer."""
        return self.main[self.main["outcome"] == "answered"]

    def in_blocks(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Without `analysis.blocks`, these are the screens that have an item and are not checks."""
        if self.plan.blocks:
            return rows[rows["block"].isin(self.plan.blocks)]
        checks = [name for name, block in self.blocks.items() if block.get("check")]
        return rows[(rows["item"] != "") & ~rows["block"].isin(checks)]

    @cached_property
    def series(self) -> list[str]:
        """People first, then each model that is in the analysis."""
        models = self.participants[~self.participants["person"] & ~self.participants["excluded"]]
        return [PEOPLE, *sorted(models["series"].unique())]

    @cached_property
    def questions(self) -> dict[str, Json]:
        """With the earlier forms of those that an edit replaced, under names such as "answer (version 1)"."""
        return self._declared("question") | {entry["name"]: entry for entry in self.about.get("earlier_questions", [])}

    @cached_property
    def question_names(self) -> list[str]:
        """As they are stored, in the study file's order."""
        order = {name: index for index, name in enumerate(self.questions)}
        stored = self.responses["question"].unique()
        return sorted(stored, key=lambda name: (order.get(self.question(name).get("name", ""), len(order)), name))

    @cached_property
    def blocks(self) -> dict[str, Json]:
        return self._declared("block")

    def question(self, stored: str) -> Json:
        """The settings of the question behind a stored name, such as `helpful.response_a`. Empty if it is unknown."""
        names = [name for name in self.questions if stored == name or stored.startswith(f"{name}.")]
        return self.questions[max(names, key=len)] if names else {}

    @property
    def title(self) -> str:
        return str(self.about.get("title") or self.about.get("slug") or "Study")

    @cached_property
    def simulated(self) -> bool:
        return bool(self.about.get("simulated") or (self.participants["kind"] == "simulated").any())

    def _declared(self, kind: str) -> dict[str, Json]:
        """The current version's, then those that only an earlier version had."""
        found: dict[str, Json] = {}
        for design in [self.design, *(version.get("design", {}) for version in self.about.get("versions", [])[::-1])]:
            for entry in design.get(kind, []):
                found.setdefault(entry["name"], entry)
        return found

    def _read(self, name: str) -> pd.DataFrame:
        frame = _complete(self._raw.get(name, pd.DataFrame()), name)
        frame = with_same_items(frame, self.about.get("corrected_items", {}))
        return with_same_questions(frame, self.question) if name in ("responses", "ratings") else frame

    def _with_people(self, frame: pd.DataFrame) -> pd.DataFrame:
        people = self.participants.set_index("participant").reindex(frame["participant"])
        blanks: Json = {"series": PEOPLE, "exclusion_reason": ""}
        texts = {name: people[name].fillna(blank).to_numpy(object) for name, blank in blanks.items()}
        return frame.assign(**texts, person=texts["series"] == PEOPLE, excluded=texts["exclusion_reason"] != "")


def _complete(frame: pd.DataFrame, name: str) -> pd.DataFrame:
    """With every column that the analysis reads."""
    missing = [column for column in TABLES.get(name, "").split() if column not in frame]
    return frame.assign(**{column: _default(column, frame.index) for column in missing})


def _default(column: str, index: pd.Index) -> pd.Series:
    if column in NUMERIC:
        return pd.Series(DEFAULTS.get(column), index, float)
    return pd.Series(DEFAULTS.get(column, ""), index, object)
