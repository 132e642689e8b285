"""Who came back for a follow-up, and whether the earlier wave's conditions lost people unequally."""

from collections.abc import Iterator

import pandas as pd

from analysis.data.dataset import Dataset
from analysis.data.membership import conditions_of
from analysis.sections.participants import attrition
from analysis.sections.parts import Column, Finding, Part, Row, Section, Table, Text
from analysis.stats.bootstrap import mean_interval
from analysis.stats.estimates import PARTICIPANTS
from studytext.wording import counted, listed, quoted

FINISHED = ("completed", "surplus", "voided")
COLUMNS = [
    *(Column("column", "By"), Column("level", "Condition"), Column("n", "Could come back", "count")),
    *(Column("began", "Began", "count"), Column("returned", "Came back", "count"), Column("rate", "Rate", "percent")),
    Column("analysed", "In both analyses", "count"),
]
NOTE = (
    "To come back is to finish this wave. It counts everyone in the earlier wave’s analysis whose delay has passed. "
    "Someone who withdrew is in neither wave. Intervals are 95%."
)
NOT_RETURNING, NOT_ANALYSED = "loss to follow-up", "loss from the joined analysis"
ABSENT = (
    "This study follows {}, whose data is not in this export. So the report cannot show who came back, or any result "
    "that uses an earlier answer. Export it again as someone who may see both studies."
)


def build(data: Dataset) -> Section | None:
    if not (follows := (data.design.get("recruit") or {}).get("follows")):
        return None
    name = quoted(follows["study"])
    days = follows.get("after_days") or 0
    wait = f" from {days:g} day{'s' * (days != 1)} after each finished" * bool(days)
    methods = f"This study followed {name}, and admitted its finishers{wait}."
    if not data.earlier:
        return Section("Who came back", [Text(ABSENT.format(name), warning=True)], methods=methods)
    everyone = _followed(data, data.earlier)
    people = everyone[everyone["began"] | ~everyone["participant"].isin(data.about.get("not_yet_due", []))]
    waiting = _not_yet_due(len(everyone) - len(people))
    conditions = _conditions(data.earlier, people)
    losses = {NOT_RETURNING: ~people["returned"]}
    losses |= {NOT_ANALYSED: ~people["analysed"]} if (people["returned"] != people["analysed"]).any() else {}
    tests = attrition.tests_by(conditions, losses.items())
    rows = [_row("", "All", people)]
    rows += [_row(by, str(level), own) for by, values in conditions.items() for level, own in people.groupby(values)]
    apart = _left_out_earlier(data, people)
    parts: list[Part] = [*_edited(data.earlier), *(Text(said, warning=True) for said in waiting)]
    parts.append(Table("return", "Who came back", COLUMNS, rows, NOTE))
    parts += [*attrition.warnings(tests), *attrition.tests_table("return-tests", tests), *map(Text, apart)]
    results = {"earlier": len(people), "returned": int(people["returned"].sum())}
    who = f"{counted(len(people), 'person', 'people')} in its analysis{' who were due' * bool(waiting)}"
    back = f"Of {who}, {results['returned']:,} came back."
    methods = " ".join(filter(None, [methods, back, *waiting, attrition.methods(tests), *apart]))
    return Section(
        "Who came back",
        parts,
        results,
        methods,
        findings=[Finding(back.replace("its analysis", "the earlier wave’s analysis"))],
    )


def _followed(data: Dataset, earlier: Dataset) -> pd.DataFrame:
    """List the people in the earlier wave's analysis, with their `name` in this wave and how far they got in it."""
    people, now = earlier.completers[~earlier.completers["excluded"]], data.participants
    names = people["participant"].map(data.came_back_as)
    return people.assign(
        name=names,
        began=names.notna(),
        returned=names.isin(now["participant"][now["state"].isin(FINISHED)]),
        analysed=names.isin(now["participant"][~now["excluded"]]),
    )


def _conditions(wave: Dataset, people: pd.DataFrame) -> dict[str, pd.Series]:
    """Give these people's conditions in a wave, or if it has none, in the nearest wave before it that has."""
    known = wave.participants[wave.participants["same_person"] != ""].set_index("same_person")
    found = {name: people["same_person"].map(values) for name, values in conditions_of(known).items()}
    return found or (_conditions(wave.earlier, people) if wave.earlier else {})


def _row(column: str, level: str, people: pd.DataFrame) -> Row:
    counts = {name: int(people[name].sum()) for name in ("began", "returned", "analysed")}
    rate = mean_interval(people["returned"], {PARTICIPANTS: people["participant"]}, scale=(0, 1))
    return {"column": column, "level": level, "n": len(people), "rate": rate} | counts


def _not_yet_due(count: int) -> list[str]:
    who = counted(count, "person is", "people are")
    return [f"{who} not yet due to come back, and so in no rate of return."] if count else []


def _left_out_earlier(data: Dataset, followed: pd.DataFrame) -> list[str]:
    here = data.completers["participant"][~data.completers["excluded"]]
    if not (count := int((~here.isin(followed["name"])).sum())):
        return []
    who = counted(count, "person in this wave’s analysis is", "people in this wave’s analysis are")
    return [f"{who} not in the earlier one’s, and so in no result that uses an earlier answer."]


def _edited(earlier: Dataset) -> Iterator[Text]:
    if earlier.edited:
        yield Text(f"The earlier wave’s {listed(earlier.edited)} changed after the export.", warning=True)
