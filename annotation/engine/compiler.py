"""From a study folder to its items and plan, with every problem reported at once."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from analysis.data.plan import Analysis
from annotation.engine.checks import display_rules
from annotation.engine.checks.chat_rules import review_cap
from annotation.engine.checks.item_rules import check_items, check_questions, check_screens
from annotation.engine.checks.lint import CHECKS, review_items, review_plan
from annotation.engine.checks.look_rules import check_first_look
from annotation.engine.checks.rules import check_settings
from annotation.engine.checks.step_rules import check_placeholders, check_references, review_references
from annotation.engine.checks.system_rules import check_systems, review_meetings
from annotation.engine.flow.script import CONSENT, DEBRIEF, INSTRUCTIONS, Script
from annotation.engine.folder import Files, Folder, write_files
from annotation.engine.media import Media
from annotation.engine.planning import reading
from annotation.engine.planning.cells import make_cells
from annotation.engine.planning.items import Item, Row, build_items, main_rows
from annotation.engine.planning.plan import Plan, make_plan
from annotation.engine.planning.sets import Outputs
from annotation.engine.planning.sources import SOURCES, Material
from annotation.engine.problems import Findings, Problem, nearest
from annotation.engine.spec import studyfile
from annotation.engine.spec.hashing import hashed_form
from annotation.engine.spec.schema import Design
from annotation.engine.tables import Table
from annotation.engine.tables.limits import lifted, within_memory
from annotation.engine.tables.table import explained_by
from studytext.digests import digest, digest_ending_in

LONGEST_TEXT = 200_000
UNSEEN = {"slug", "recruit", "models", "analysis"}  # No participant could tell a change to these.


@dataclass(frozen=True)
class Compiled:
    name: str  # The folder's.
    script: Script
    items: Mapping[str, Item]
    plan: Plan
    files: Mapping[str, bytes]
    warnings: tuple[Problem, ...]
    material: Material | None = None  # What the study's source of items read, if it has one.
    needs_generation: bool = False  # A model has yet to write its items. Until then they and the plan are stand-ins.
    media_files: Mapping[str, Media] = field(default_factory=dict)  # Those of `files` that are images and clips.
    outputs: Outputs | None = None  # The rows that its items are sets of, if they are.

    def with_sets_of(self, earlier: Design, items: Iterable[Item]) -> "Compiled":
        """Keep an earlier version's sets where their outputs remain, unless the edit asks for other or fewer sets."""
        old, new = earlier.items.sets, self.design.items.sets
        if not (self.outputs and old and new and earlier.seed == self.design.seed):
            return self
        if old.model_copy(update={"appearances": max(old.appearances, new.appearances)}) != new:
            return self
        drawn = [item for item in self.items.values() if item.source]
        kept = {item.key: item for item in [*self.outputs.items(items), *drawn]}
        return replace(self, items=kept, plan=make_plan(self.design, kept, make_cells(self.design, kept.values())))

    def in_memory(self) -> "Compiled":
        """Read every file, so that the folder can be deleted."""
        return replace(self, files=dict(self.files))

    @property
    def design(self) -> Design:
        return self.script.design

    def row_of(self, key: str) -> Row:
        """An item's columns. A survey page has a blank key, and none."""
        return self.items[key].columns if key else {}

    @cached_property
    def design_hash(self) -> str:
        """A digest of all that people could see. A comment, or a table's file format, is no part of it."""
        unseen: dict[str, Any] = dict.fromkeys(UNSEEN, True) | {name: set(s.unseen) for name, s in SOURCES.items()}
        settings = hashed_form(self.design, exclude=unseen)
        return digest_ending_in([settings, self.script.texts], self._content())

    def _content(self) -> Iterable[object]:
        """The items to hash, or what they are made from. So generating them, or keeping sets, changes no hash."""
        drawn = [[item.key, item.columns] for item in self.items.values() if item.source]
        if self.outputs:
            return [*([row.key, row.columns] for row in self.outputs.rows), drawn]
        if self.material:
            return [*self.material.content, drawn]
        return ([item.key, item.columns] for item in self.items.values())

    @property
    def analysis_hash(self) -> str:
        return digest(hashed_form(self.design.analysis, "analysis"))


def compile_folder(path: Path, outputs: Sequence[Any] | None = None, *, is_stored: bool = False) -> Compiled:
    """Check a folder and make its plan. Raises DesignError with every problem that could be found.

    `outputs` were generated for its source of items, and replace any that the folder brings.
    A folder that `is_stored` had its analysis and its size accepted when it was loaded, so those are not checked again.
    """
    folder = Folder(path)
    with lifted(is_stored), within_memory(folder.path.name), explained_by(folder.notes):
        return _compile(folder, outputs, is_stored)


def _compile(folder: Folder, outputs: Sequence[Any] | None, is_stored: bool) -> Compiled:
    findings = Findings()
    design, tables, rows = reading.read_study(folder, findings)
    texts, columns = _read_texts(folder, design, findings), _columns_by_source(design, tables)
    nested = {column for table in tables.values() for column in table.nested}
    if sets := _outputs(design, tables, findings):
        design, columns = sets.design, columns | {"": sets.columns}
        nested |= {column for name in nested for column in sets.sets.each(name)}
    texts |= display_rules.read_linked_files(design, texts, folder, findings)
    checked = design.model_copy(update={"analysis": Analysis()}) if is_stored else design
    check_settings(checked, columns, findings)
    for check in CHECKS:
        check(design, findings)
    source = SOURCES.get(design.source_section)
    if not findings.errors:
        check_screens(design, findings)
        if not is_stored:
            check_references(Script(design, texts), findings)
            check_placeholders(Script(design, texts), columns, findings)
    with reading.collecting(findings):
        material = source.read_material(folder, design.source, rows) if source and rows else None
        made, needs_generation = material.items(outputs) if material else ([], False)
        if "" not in columns:
            findings.raise_errors()
        main = sets.items() if sets else main_rows(design, tables, findings, made)
        items = {item.key: item for item in build_items(design, tables, findings, main)}
        check_items(items.values())
        design = display_rules.with_default_displays(design, items.values(), nested)
        review_items(checked, list(items.values()), findings)
        check_questions(design, items.values(), findings)
        texts = display_rules.check_displays(design, items.values(), nested, folder, findings) | texts
        check_systems(design, list(items.values()), findings)
        display_rules.review_formats(design, items.values(), texts, findings)
        if _can_plan(design, columns):
            plan = make_plan(design, items, make_cells(design, items.values()))
            review_plan(design, items, plan, findings)
            check_first_look(checked, len(plan.cells), findings)
            review_meetings(design, items, plan, findings)
            review_cap(design, items.values(), plan, findings)
            review_references(Script(design, texts), plan, findings)
    findings.raise_errors()
    script = Script(design, {**texts, **(material.texts if material else {})})
    warnings, name = tuple(dict.fromkeys(folder.notes + findings.warnings)), folder.path.name
    files, media = folder.files, folder.media_files
    return Compiled(name, script, items, plan, files, warnings, material, needs_generation, media, sets)


def _outputs(design: Design, tables: Mapping[str, Table], findings: Findings) -> Outputs | None:
    """Read the rows of a study of sets. Every other check needs the sets' columns, so an error here ends the run."""
    if not design.items.sets:
        return None
    if design.source or not design.items.file:
        findings.error(f"{studyfile.NAME}, items, sets", "sets are made only from a table's rows", "Name its file.")
    findings.raise_errors()
    return Outputs(design, design.items.sets, main_rows(design, tables, findings), findings)


def compile_files(
    files: Mapping[str, bytes], outputs: Sequence[Any] | None = None, *, is_stored: bool = False
) -> Compiled:
    """Compile the files that `compile_folder` read."""
    with TemporaryDirectory() as parent:
        write_files(folder := Path(parent, "study"), files)
        compiled = compile_folder(folder, outputs, is_stored=is_stored)
        later = {name: partial(files.__getitem__, name) for name in compiled.media_files}
        return replace(
            compiled, files=Files({name: later.get(name) or compiled.files[name] for name in compiled.files})
        )


def read_items(path: Path, design: Design) -> list[Item]:
    """Read the items of a folder that was checked when it was loaded."""
    folder, findings = Folder(path), Findings()
    with lifted():
        tables, _ = reading.read_tables(folder, studyfile.parse_toml(folder.text(studyfile.NAME)), findings)
        findings.raise_errors()
        return build_items(design, tables, findings, main_rows(design, tables, findings))


def _columns_by_source(design: Design, tables: Mapping[str, Table]) -> dict[str, tuple[str, ...]]:
    main = [table.file for table in (design.items, design.items.join) if table and table.file]
    drawn = [block.draw.file for block in design.block if block.draw and block.draw.file]
    if not all(name in tables for name in main + drawn):
        return {}
    return {"": tuple(c for name in main for c in tables[name].columns)} | {n: tables[n].columns for n in drawn}


def _can_plan(design: Design, columns: Mapping[str, tuple[str, ...]]) -> bool:
    """Say whether planning can run. It goes ahead despite other errors, unless it would read a missing column."""
    needs = [("", {*design.assign.cells, *design.assign.where, design.assign.sample_by or ""})]
    for block in design.block:
        draw = block.draw
        needs.append(((draw and draw.file) or "", set(design.columns_seen.get(block.name, ()))))
        if draw:
            compared = {*draw.match, *draw.prefer, *draw.differ}
            needs += [("", compared), (draw.file or "", {*compared, *draw.where, *draw.same, draw.balance or ""})]
    hosts = {block.name for block in design.block if not block.mix_into}
    mixable = all(block.mix_into in hosts for block in design.block if block.mix_into)
    distinct = len(design.blocks) == len(design.block)
    return mixable and distinct and all(used - {""} <= set(columns[source]) for source, used in needs)


def _read_texts(folder: Folder, design: Design, findings: Findings) -> dict[str, str]:
    named = [arm.instructions for arm in design.arm] + [block.instructions for block in design.block]
    texts = {}
    for name in dict.fromkeys([CONSENT, INSTRUCTIONS, DEBRIEF, "README.md", *filter(None, named)]):
        with reading.collecting(findings):
            if name in named or folder.find(name):
                texts[name] = _trimmed(folder.text(name))
            elif name != "README.md":
                _warn_of_near_miss(folder, name, named, findings)
    texts.pop("README.md", None)
    for name, text in texts.items():
        if not text.strip() or len(text) > LONGEST_TEXT:
            what = f"is empty, or over {LONGEST_TEXT:,} characters long"
            findings.error(name, what, "Write the page as Markdown, or remove the file.")
    return texts


def _trimmed(markdown: str) -> str:
    """Drop the space that editors add or remove, which must not make a new version. Two spaces break a line."""
    return re.sub(r"(?m)^[ \t]+$|(?<=\S)[ \t]$", "", markdown).lstrip("\n").rstrip()


def _warn_of_near_miss(folder: Folder, name: str, named: list[str | None], findings: Findings) -> None:
    others = [file.name for file in folder.path.iterdir() if file.name not in named and file.name not in folder.files]
    for found in (other for other in sorted(others) if nearest(Path(name).stem, [other.partition(".")[0]])):
        findings.warn(found, "nobody is shown this file", f"If it is meant to be {name}, save it under that name.")
