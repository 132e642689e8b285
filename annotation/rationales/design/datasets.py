"""Puts a study's questions together from several data sets."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import PurePosixPath

from annotation.engine.folder import Folder, comparable, inner_name
from annotation.engine.problems import Problem, quoted
from annotation.engine.spec.studyfile import NAME
from annotation.engine.tables.table import refusal
from annotation.rationales import reading
from annotation.rationales.examples import DATASET, Example
from studytext.grouping import group_by
from studytext.matching import fold

MOST = 6  # More do not fit side by side in a table or a figure.


def with_further_files(
    folder: Folder, name: str, examples: Sequence[Example], files: Mapping[str, str], several: str | None
) -> list[Example]:
    """Add further data sets' questions to the `examples` of the file `name`. `files` has each one's, by its name."""
    labels: dict[str, str] = {}
    for label, file in files.items():
        if (earlier := labels.setdefault(_key(file), label.strip())) != label.strip():
            what = f'{quoted([earlier, label])} both name "{file}"'
            raise refusal(f"{NAME}, rationales, datasets", what, "Give each data set a file of its own.")
    own = labels.pop(_key(name), PurePosixPath(inner_name(name)).stem)
    found = [_named(one, one.dataset or own) for one in examples]
    for label, file in ((label.strip(), file) for label, file in files.items() if _key(file) in labels):
        read = reading.read_examples(file, folder.read(file), several=several)
        folder.notes += read.notes
        further = [_named(one, label) for one in read.examples]
        if not {one.id for one in found}.isdisjoint(one.id for one in further):
            what = f'another data set has some of its ids, so each of its own starts with "{label}-"'
            folder.notes.append(Problem(file, what, "Give every question its own id to keep yours."))
            further = [replace(one, id=f"{label}-{one.id}") for one in further]
        found += further
    columns = dict.fromkeys((column for one in found for column in one.columns), "")
    return [replace(one, columns=columns | dict(one.columns)) for one in found]


def in_turn(examples: Sequence[Example]) -> list[Example]:
    """Take an example from each data set in turn, so that the first so many hold as many of each."""
    sets = group_by(examples, lambda one: fold(one.dataset))
    if len(sets) > MOST:
        names = quoted([own[0].dataset for own in sets.values()])
        what = f"the questions are from {len(sets):,} data sets, and at most {MOST} can be compared: {names}"
        raise refusal(f"{NAME}, rationales", what, "Merge some, or make several studies.")
    if len({one.id for one in examples}) < len(examples):
        raise refusal(f"{NAME}, rationales, datasets", "two questions have one id", "Give every question its own.")
    spelt = ([_named(one, own[0].dataset) for one in own] for own in sets.values())
    return [one for turn in zip_longest(*spelt) for one in turn if one]


def _named(example: Example, dataset: str) -> Example:
    others = {name: value for name, value in example.columns.items() if fold(name) != DATASET}
    return replace(example, columns=others | {DATASET: dataset}) if dataset else example


def _key(file: str) -> str:
    return comparable(inner_name(file))
