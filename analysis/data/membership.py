"""Which condition each person in an export was in."""

from collections import Counter, defaultdict
from collections.abc import Mapping

import pandas as pd

from analysis.data.conditions import Values, candidates, column_name, find_conditions, is_constant, respelt, value_of
from analysis.data.plan import Analysis, Rule
from analysis.data.traits import Json

VALUE, CONDITION, CROSSED = "value.", "condition.", "within."


def condition_columns(attempts: pd.DataFrame, responses: pd.DataFrame, plan: Analysis, version: Json) -> pd.DataFrame:
    """Make the columns of `attempts` that the functions below read. `version` is the codebook's current one."""
    is_erased = (attempts["state"] == "withdrawn") & (attempts["arm"] == "") & (attempts["cell"] == "")
    design, people = version.get("design", {}), attempts[attempts["person"] & ~is_erased]
    cells, rules = design.get("assign", {}).get("cells", ()), [*plan.exclude.values(), *plan.group.values()]
    named = [column_name(name) for rule in rules for name in rule.within or ()]
    checks = [block["name"] for block in design.get("block", ()) if block.get("check")]
    analysed = responses["block"].isin(plan.blocks) if plan.blocks else ~responses["block"].isin(checks)
    names = dict.fromkeys(["arm", *candidates(plan, cells), *named])
    seen = {name: _seen(name, people, responses, analysed) for name in names}
    is_repeated = (responses["item"] != "") | responses["turn"].notna()
    outcomes = set(map(column_name, responses["question"][analysed & is_repeated].unique()))
    given = {name: seen[name] for name in names if name not in outcomes or _item_columns(responses, name)}
    found = find_conditions(plan, cells, _planned(version, people, given), has_arms=people["arm"].nunique() > 1)
    values = {name: _values(name, attempts, seen[name], version) for name in [*found.columns, *named]}
    kinds = {VALUE: list(values), CONDITION: found.columns, CROSSED: found.within}
    return pd.DataFrame({kind + name: values[name] for kind, own in kinds.items() for name in own}, attempts.index)


def conditions_of(people: pd.DataFrame) -> dict[str, pd.Series]:
    """Everyone's value of each column that divides people into conditions. It is missing where it is not known."""
    return {name.removeprefix(CONDITION): people[name] for name in people.columns if name.startswith(CONDITION)}


def within_of(rule: Rule, people: pd.DataFrame) -> tuple[str, ...]:
    """The columns within whose values the rule takes its cutoff."""
    if not rule.is_relative:
        return ()
    inferred = [name.removeprefix(CROSSED) for name in people.columns if name.startswith(CROSSED)]
    return tuple(map(column_name, inferred if rule.within is None else rule.within))


def values_within(rule: Rule, people: pd.DataFrame) -> dict[str, tuple[str, ...]]:
    """Give each person's values of the columns within which the rule takes its cutoff."""
    columns = (people[VALUE + name] for name in within_of(rule, people))
    return {who: tuple(values) for who, *values in zip(people["participant"], *columns, strict=True)}


def _seen(name: str, people: pd.DataFrame, responses: pd.DataFrame, analysed: pd.Series) -> dict[str, list[str]]:
    """The values that each person met or gave. As elsewhere, an item's column comes before any other of that name."""
    columns = _item_columns(responses, name)
    if columns and not (name == "arm" and people["arm"].nunique() > 1):
        shown = responses.loc[analysed & (responses["item"] != ""), ["participant", *columns]]
        rows = shown.drop_duplicates().melt("participant").drop(columns="variable")
    elif name in ("arm", "cell"):
        rows = people[["participant", name]]
    elif name == "version":
        rows = people[["participant"]].assign(version=people["version"].map("{:.0f}".format))
    else:
        questions = [question for question in responses["question"].unique() if column_name(question) == name]
        asked = responses.loc[responses["question"].isin(questions), ["participant", "position", "answer"]]
        asked = asked.sort_values("position")
        rows = asked.drop_duplicates("participant", keep="last")[["participant", "answer"]]
    found = defaultdict(list)
    for who, value in rows.drop_duplicates().to_numpy():
        found[who].append(value)
    return dict(found)


def _item_columns(responses: pd.DataFrame, name: str) -> list[str]:
    """Find the item columns with this name. There are several if versions spell it differently."""
    return [column for column in responses.columns if column.startswith("item.") and column_name(column) == name]


def _planned(version: Json, people: pd.DataFrame, seen: Mapping[str, Values]) -> list[tuple[Values, float]]:
    """Count the people planned for each set of values. For an import, count those who finished instead."""
    if "conditions" in version:
        return [(entry["values"], entry["people"]) for entry in version["conditions"]]
    finishers = people["participant"][people["state"] == "completed"]
    counts = Counter(tuple(tuple(sorted(values.get(who, ()))) for values in seen.values()) for who in finishers)
    return [(dict(zip(seen, values, strict=True)), count) for values, count in counts.items()]


def _values(name: str, attempts: pd.DataFrame, seen: Values, version: Json) -> pd.Series:
    """Give each person's value. Someone who left before seeing the column gets their cell's, if it has only one."""
    in_cell = defaultdict(set)
    for entry in version.get("conditions", ()):
        in_cell[entry["cell"]].update(entry["values"].get(name, ()))
    for who, cell in attempts[["participant", "cell"]].to_numpy():
        in_cell[cell].update(seen.get(who, ()))
    of_cell = {cell: value_of(values) if values and is_constant(values) else "" for cell, values in in_cell.items()}
    values = [
        value_of(seen.get(who, ())) if who in seen or state == "completed" else of_cell[cell]
        for who, cell, state in attempts[["participant", "cell", "state"]].to_numpy()
    ]
    spelling = respelt(filter(None, values))
    return pd.Series([spelling.get(value) for value in values], attempts.index, object)
