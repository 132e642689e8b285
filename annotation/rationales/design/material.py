"""What a study of rationales is made from: its examples, its formats, and any rationales that it brings."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from annotation.engine.compiler import Compiled
from annotation.engine.folder import Folder
from annotation.engine.planning.items import Item
from annotation.engine.planning.sources import NoItems
from annotation.engine.problems import Findings, Problem, quoted
from annotation.engine.spec.hashing import hashed_form
from annotation.engine.spec.studyfile import NAME, check_known
from annotation.engine.tables import Saved, Table
from annotation.engine.tables.table import refusal
from annotation.rationales import reading
from annotation.rationales.design import datasets
from annotation.rationales.design.pools import WAITING, Output, describe_range, why_empty, wrong_counts
from annotation.rationales.design.settings import MADE_COLUMNS, USUAL_LIMITS, Rationales
from annotation.rationales.examples import BASELINE, OWN_COLUMNS, Example, Exemplar, Given
from annotation.rationales.scoring import score
from annotation.rationales.templates import RationaleTemplates, study_files
from studytext.digests import digest
from studytext.matching import fold
from studytext.wording import counted, listed

# Settings that choose among outputs, limit their length or concern later steps, and so change no prompt.
CHOOSING = {"wrong", "keep", "new_people", "model", "control", "file", "columns", "several", "exemplars", *USUAL_LIMITS}


@dataclass(frozen=True)
class Material:
    settings: Rationales
    examples: Sequence[Example]
    texts: dict[str, str]  # The study's own formats and prompts.
    templates: RationaleTemplates
    formats: tuple[str, ...]
    given: Sequence[Given]
    exemplars: Sequence[Exemplar] | None  # None for the pools that ship.

    @cached_property
    def examples_hash(self) -> str:
        return digest(sorted([example.passage, example.question] for example in self.examples))

    @cached_property
    def recipe_hash(self) -> str:
        """A digest of all that the prompts are made from. Folders with the same one can share their rationales."""
        examples = [[row[name] for name in OWN_COLUMNS] for row in map(Example.as_row, self.examples)]
        settings = hashed_form(self.settings, "rationales", exclude=CHOOSING)
        parts = [examples, settings, self.texts, self.formats, repr(self.given), repr(self.exemplars)]
        return digest([*parts, self.datasets] if self.datasets else parts)

    @cached_property
    def datasets(self) -> dict[str, str]:
        """Each example's data set, by its id. Empty unless the study compares data sets."""
        return {one.id: one.dataset for one in self.examples if one.dataset and self.settings.has_datasets}

    @cached_property
    def by_id(self) -> dict[str, Example]:
        return {example.id: example for example in self.examples}

    @property
    def inputs(self) -> list[Item]:
        return [Item(example.id, example.as_row()) for example in self.examples]

    @property
    def content(self) -> list[object]:
        return [self.recipe_hash, [example.as_row() for example in self.examples]]

    def items(self, outputs: Sequence[Output] | None) -> tuple[list[Item], bool]:
        """Make the items. With no rationales yet they are stand-ins, to check the design before any call is made."""
        if outputs is None and self.given:
            outputs = list(map(self._scored, self.given))
        if outputs is not None:
            return self._kept(outputs), False
        wrong = self.settings.wrong_in(len(self.formats)).start
        blank = (Output(e.id, name, f"{name} {WAITING}", WAITING, None) for e in self.examples for name in self.formats)
        return [self._item(output, wrong) for output in blank], True

    def outlook(self) -> list[str]:
        examples, formats = len(self.examples), len(self.formats)
        sets = listed(f"{count:,} from {name}" for name, count in Counter(self.datasets.values()).items())
        return [
            f"  Examples  {examples:,}, in {counted(formats, 'format')}: {', '.join(self.formats)}",
            *([f"  Data sets {sets}"] if sets else []),
            f"  Calls     {examples * (2 * formats + 1):,} to generate for all of them",
            *(["  Control   2 more calls for each rationale that is criticised"] if self.settings.control else []),
            f"  Pool      the examples that are {describe_range(self.settings.wrong_in(formats), formats)}",
        ]

    def _scored(self, given: Given) -> Output:
        correct = score(given.answer, self.by_id[given.example]).correct
        return Output(given.example, given.format, given.rationale, given.answer, correct)

    def _kept(self, outputs: Sequence[Output]) -> list[Item]:
        counts, wanted = wrong_counts(outputs, self.formats), self.settings.wrong_in(len(self.formats))
        found = {(output.example, output.format): output for output in outputs}
        pool = (found[e.id, name] for e in self.examples if counts.get(e.id, -1) in wanted for name in self.formats)
        if items := [self._item(one, counts[one.example]) for one in pool if self.settings.keeps(bool(one.correct))]:
            return items
        raise NoItems(why_empty(self.settings, len(self.formats), Counter(counts.values())))

    def _item(self, output: Output, wrong: int) -> Item:
        example = self.by_id[output.example]
        places = self.templates.formats[output.format].parse(output.rationale).locations
        steps = json.dumps(places, ensure_ascii=False)
        made = (example.id, output.format, output.rationale, output.answer, str(wrong), steps)
        own = {name: value for name, value in example.as_row().items() if fold(name) not in MADE_COLUMNS}
        columns = dict(zip(MADE_COLUMNS, made, strict=True)) | own
        return Item(item_key(example.id, output.format), columns, f'example "{example.id}"')


def item_key(example: str, format_name: str) -> str:
    return f"{example}/{format_name}"


def material_in(compiled: Compiled) -> Material:
    assert isinstance(compiled.material, Material)
    return compiled.material


def read_examples(folder: Folder, name: str, saved: Saved, raw: dict[str, Any]) -> tuple[Table, Sequence[Example]]:
    """Read the examples, and make an empty table with the columns that the items will have.

    This comes before the study file is checked, so a setting of the wrong kind is passed over here.
    """
    section = _table(raw["rationales"])
    columns = {role: str(own) for role, own in _table(section.get("columns")).items() if role in OWN_COLUMNS}
    if id_column := _table(raw.get("items")).pop("id", None):
        columns["id"] = str(id_column)
    several: Any = next((kind for kind in ("parts", "alternatives") if kind == fold(str(section.get("several")))), None)
    files = {label: file for label, file in _table(section.get("datasets")).items() if isinstance(file, str)}
    has_datasets = bool(files or section.get("by_dataset"))
    read = reading.read_examples(name, folder.read(name), columns, several, saved, has_datasets)
    folder.notes += read.notes
    examples = datasets.with_further_files(folder, name, read.examples, files, several) if files else read.examples
    examples = datasets.in_turn(examples) if has_datasets else examples
    own = [column for column in examples[0].as_row() if fold(column) not in MADE_COLUMNS]
    return Table(name, (*MADE_COLUMNS, *own), []), examples


def _table(setting: Any) -> dict[str, Any]:
    return setting if isinstance(setting, dict) else {}


def read_material(folder: Folder, settings: Rationales, examples: Sequence[Example]) -> Material:
    files = study_files(folder)
    templates, findings = RationaleTemplates(files), Findings()
    check_known(settings.formats, templates.formats, "format", "rationales, formats", findings)
    findings.raise_errors()
    name = settings.file
    given = reading.read_given(name, folder.read(name), examples, templates.formats) if name else []
    brought = {entry.format for entry in given}
    formats = dict.fromkeys(settings.formats or [name for name in templates.formats if name in brought or not given])
    if (least := settings.wrong_in(len(formats)).start) > len(formats):
        what = f"no example can be wrong in {least} formats, because the study has {len(formats)}: {quoted(formats)}"
        raise refusal(f"{NAME}, rationales, wrong", what, 'Lower it, or write "all".')
    shots = settings.exemplars
    pool = reading.read_exemplars(shots, folder.read(shots), settings.has_datasets) if shots else None
    for own in filter(None, [name, shots]):
        folder.table(own)  # For the notes on how it is read.
    texts = {name: folder.text(name) for name in sorted(files)}
    reworded = set(map(str.lower, files))
    if settings.control and "prompts/revision.txt" in reworded and "prompts/control.txt" not in reworded:
        what = "the revision's prompt is your own and the control's is not, so they differ in more than the feedback"
        remedy = "Add prompts/control.txt, with the same wording less the feedback."
        folder.notes.append(Problem(f"{NAME}, rationales, control", what, remedy))
    given = [entry for entry in given if entry.format in (*formats, BASELINE)]
    return Material(settings, examples, texts, templates, tuple(formats), given, pool)
