"""Whether each model judge can stand in for people, how far it agrees with them, and what sways it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from analysis.data.dataset import Dataset
from analysis.data.traits import Question
from analysis.measures.clusters import clusters
from analysis.measures.judge_biases import biases, unknown_systems
from analysis.measures.judges import Pairing, pairings, settings, stands_in
from analysis.sections.parts import RESAMPLED, Column, Finding, N, Part, Row, Section, Table, Text
from analysis.sections.parts.cells import interval, number
from analysis.sections.parts.tables import P_VALUES
from analysis.stats.bootstrap import mean_interval
from analysis.stats.estimates import ALPHA, NotDefined, intervals_note, reason_of
from analysis.stats.judges import AlternativeTest
from analysis.stats.reliability import agreement_interval
from analysis.stats.sequential import corrected
from studytext.wording import counted, listed, quoted

MOST_SENTENCES = 12
WHO = [Column("question", "Question"), Column("model", "Judge")]
TESTS = [
    *WHO,
    *(Column("winning_rate", "Winning rate", "number"), Column("advantage", "Advantage", "number")),
    *(Column("passed", "Can stand in"), Column("raters", "People tested", "count"), Column("items", "Items", "count")),
    Column("epsilon", "ε", "number", is_shown=False),
]
TESTS_NOTE = (
    "Each person is left out in turn, and they and the judge are scored against the remaining people. The winning rate "
    "is the share of people whom the judge was shown to match, to within ε = {epsilon:g}, and 0.5 passes. The "
    "advantage is how often the judge was at least as close as the person. A reply that is no answer loses its item."
)
AGREEMENT = {
    "agreement": Column("agreement", "Judge agrees with a person", "percent"),
    "among_people": Column("among_people", "People agree with each other", "percent"),
    "correlation": Column("correlation", "Judge’s r with the others’ mean", "number"),
    "people_correlation": Column("people_correlation", "A person’s r with the others’ mean", "number"),
    "offset": Column("offset", "Judge’s rating less people’s", "number"),
}
AGREEMENT_NOTE = (
    "n counts the items that the judge and people both answered. Each figure for the judge stands beside the same one "
    "for a person. The others’ mean leaves out one person at a time, so it needs two people for an item."
)
BIASES = [
    *WHO,
    *(Column("bias", "Bias"), Column("texts", "Texts"), Column("measure", "Measure")),
    *(Column("judge", "Judge favours them by", "number"), Column("people", "People favour them by", "number")),
    *(Column("difference", "Difference", "number"), *P_VALUES, replace(RESAMPLED, is_shown=False)),
]
BIASES_NOTE = (
    "How much more those texts get than the others, on the items that both answered. Long texts may really be "
    "better, so a bias is the judge’s figure less people’s. Holm’s correction is over each judge’s rows."
)
NO_JUDGE = "No judge is tested yet, because no model and no person have answered the same items."
NOT_OWN = "No answer is about the system {}, which the plan calls a judge’s own. Check its spelling."
METHODS = (
    "We tested whether a model could stand in for people by the alternative annotator test (Calderon, Reichart and "
    "Dror, 2025), with ε = {epsilon:g} and the Benjamini–Yekutieli correction at 5%."
)


def build(data: Dataset) -> Section | None:
    if not (found := pairings(data)):
        is_awaited = data.plan.judge is not None or bool(len(data.pool))
        return Section("Model judges", [Text(NO_JUDGE)]) if is_awaited else None
    epsilon, tests = settings(data).epsilon, [stands_in(data, one) for one in found]
    rows = [
        _whose(one) | vars(test) | {"passed": test.passed, "epsilon": epsilon}
        for one, test in zip(found, tests, strict=True)
    ]
    verdicts = list(_verdicts(data, found, tests))
    parts: list[Part] = [
        *_unread(found),
        *(Text(NOT_OWN.format(quoted(name)), warning=True) for name in unknown_systems(data)),
        *verdicts,
        Table("judges", "Can a model stand in for people?", TESTS, rows, TESTS_NOTE.format(epsilon=epsilon)),
        _agreement_table([_whose(one) | _agreement(data, one) for one in found]),
        *_biases(data, found),
    ]
    methods = METHODS.format(epsilon=epsilon) * any(test.passed is not None for test in tests)
    is_asked_for = data.plan.judge is not None or bool(len(data.pool))
    findings = [Finding(one.text) for one in verdicts] if is_asked_for or any(test.passed for test in tests) else []
    return Section("Model judges", parts, methods=methods, is_clustered=True, findings=findings)


def _whose(pairing: Pairing) -> Row:
    return {"question": pairing.question, "model": pairing.judge.name}


def _unread(found: list[Pairing]) -> Iterator[Text]:
    for one in (one for one in found if one.judge.is_column):
        if count := int((one.judge.asked(one.question)["outcome"] == "undecided").sum()):
            what = f"{counted(count, 'cell')} of the judge {quoted(one.judge.name)}"
            yield Text(
                f"No answer to {quoted(one.question)} could be read from {what}. The judge loses those items.", True
            )


def _verdicts(data: Dataset, found: list[Pairing], tests: list[AlternativeTest]) -> Iterator[Text]:
    """Write a sentence for each test. Judges that are untested for one reason share one, as do many judges."""
    alike: dict[tuple[str, str], list[str]] = {}
    for one, test in zip(found, tests, strict=True):
        if test.passed is None:
            said = f"there is no verdict on {{}}: {reason_of(test.winning_rate)}."
        else:
            said = "{} can stand in for people" if test.passed else "{} was not shown to stand in for people"
            matched = f"{round(test.winning_rate * test.raters)} of {counted(test.raters, 'person', 'people')}"
            said += f". It was shown to match {matched}, and half are needed." if len(found) <= MOST_SENTENCES else "."
            if not test.passed and test.items_needed and len(found) <= MOST_SENTENCES:
                said += f" At this level of agreement, about {test.items_needed:,} items for each person would show it."
        alike.setdefault((one.question, said), []).append(one.judge.name)
    for (question, said), names in alike.items():
        said = said.replace("It was", "Each was") if names[1:] else said
        yield Text(f"On {quoted(question)}{_basis(data.question(question))}, {said.replace('{}', listed(names), 1)}")


def _basis(question: Question) -> str:
    """Say what is compared, where that is less than the whole answer."""
    if question.is_edit:
        return ", by how much each text was changed and not by what was changed"
    return ", by each text’s summed weights and not by where its spans lie" * (question.level == "spans")


def _agreement(data: Dataset, pairing: Pairing) -> Row:
    people, labels = pairing.people, pairing.labels
    ways, weights = clusters(data, people), 1 / people.groupby("unit")["unit"].transform("size")
    row: Row = {"n": people["unit"].nunique()}
    if data.question(pairing.question).level in ("nominal", "ordinal"):
        pairs = people[["unit", "label"]].reset_index().merge(labels, on="unit")
        same = (pairs["label_x"] == pairs["label_y"]).groupby(pairs["index"]).mean()
        row["agreement"] = mean_interval(same, ways, scale=(0, 1), weights=weights)
        row["among_people"] = agreement_interval(people["answer"], people["unit"], ways)
    if pairing.is_rating:
        own, judge = people["label"], people["unit"].map(labels.groupby("unit")["label"].mean()).astype(float)
        others = ((own.groupby(people["unit"]).transform("sum") - own) / (1 / weights - 1)).where(weights < 1)
        row |= {"correlation": _correlation(judge, others), "people_correlation": _correlation(own, others)}
        row["offset"] = mean_interval(judge - own, ways, scale=(0, 0), weights=weights)
    return row


def _correlation(ratings: pd.Series, others: pd.Series) -> float:
    both = pd.concat([ratings, others], axis=1).dropna().to_numpy(float)
    if len(both) < 3 or not np.ptp(both, axis=0).all():
        return NotDefined("a correlation needs items that differ, with two people’s ratings each")
    return float(np.corrcoef(both.T)[0, 1])


def _agreement_table(rows: list[Row]) -> Table:
    columns = [*WHO, *(column for key, column in AGREEMENT.items() if any(key in row for row in rows)), N]
    title = "The judge’s agreement with people, beside their own"
    return Table("judge-agreement", title, columns, rows, AGREEMENT_NOTE + intervals_note(rows), len(rows) > 12)


def _biases(data: Dataset, found: list[Pairing]) -> Iterator[Part]:
    rows: list[Row] = []
    for judge in dict.fromkeys(one.judge for one in found):
        own = [(one, bias) for one in found if one.judge is judge for bias in biases(data, one)]
        for (one, bias), p in zip(own, corrected(bias.result.p for _, bias in own), strict=True):
            gap = bias.result
            rows.append(_whose(one) | {"bias": bias.kind, "texts": bias.texts, "measure": bias.measure})
            rows[-1] |= {"judge": gap.a.value, "people": gap.b.value, "difference": gap.estimate, "p": gap.p}
            rows[-1] |= {"p_holm": p, "resampled": gap.resampled}
    for row in (row for row in rows if row["p_holm"] < ALPHA):
        gap = row["difference"]
        way, size = ("more", gap) if gap.value > 0 else ("less", gap.negated)
        yield Text(
            f"On {quoted(row['question'])}, {row['model']} favours texts that are {row['texts']} {way} than people do, "
            f"by {number(size.value)} {interval(size)} in the {row['measure']}.".replace("that are with", "with")
        )
    if rows:
        yield Table("judge-biases", "What sways the judge", BIASES, rows, BIASES_NOTE, len(rows) > 12)
