"""From a study folder to its items and plan, with every problem reported at once."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from analysis.data.plan import Analysis
from annotation.engine.checks.item_rules import check_displays, check_items, check_screens
from annotation.engine.checks.lint import CHECKS, review_items, review_plan
from annotation.engine.checks.rules import check_settings
from annotation.engine.flow.script import CONSENT, DEBRIEF, INSTRUCTIONS, Script
from annotation.engine.folder import Folder, write_files
from annotation.engine.planning.cells import make_cells
from annotation.engine.planning.items import Item, Row, build_items
from annotation.engine.planning.plan import Plan, make_plan
from annotation.engine.planning.sources import SOURCES, Material, NoItems
from annotation.engine.problems import DesignError, Findings, Problem, nearest
from annotation.engine.spec import studyfile
from annotation.engine.spec.hashing import hashed_form
from annotation.engine.spec.schema import Design
from annotation.engine.tables import USUAL, Saved, Table
from annotation.engine.tables.limits import lifted, within_memory
from annotation.engine.tables.table import explained_by
from studytext.digests import digest, digest_ending_in
from studytext.matching import fold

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
        """The items to hash. What a model wrote is left out, so the hash is the same before and after `generate`."""
        if not (material := self.material):
            return ([item.key, item.columns] for item in self.items.values())
        drawn = [[item.key, item.columns] for item in self.items.values() if item.source]
        return [*material.content, drawn]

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
    raw = studyfile.parse_toml(folder.text(studyfile.NAME))
    tables, rows = _read_tables(folder, raw, findings)
    known = [column for table in tables.values() for column in table.columns] if tables else None
    design = studyfile.read_settings(Design, raw, known, findings)
    texts, columns = _read_texts(folder, design, findings), _columns_by_source(design, tables)
    checked = design.model_copy(update={"analysis": Analysis()}) if is_stored else design
    check_settings(checked, columns, findings)
    for check in CHECKS:
        check(design, findings)
    source = SOURCES.get(design.source_section)
    if not findings.errors:
        check_screens(design, findings)
    with _collecting(findings):
        material = source.read_material(folder, design.source, rows) if source and rows else None
        made, needs_generation = material.items(outputs) if material else ([], False)
        items = {item.key: item for item in build_items(design, tables, findings, made)} if "" in columns else {}
        if items:
            check_items(items.values())
            review_items(checked, list(items.values()), findings)
            texts = check_displays(design, items.values(), folder, findings) | texts
        if items and _can_plan(design, columns):
            plan = make_plan(design, items, make_cells(design, items.values()))
            review_plan(design, items, plan, findings)
    findings.raise_errors()
    script = Script(design, {**texts, **(material.texts if material else {})})
    warnings = dict.fromkeys(folder.notes + findings.warnings)
    return Compiled(folder.path.name, script, items, plan, folder.files, tuple(warnings), material, needs_generation)


def compile_files(
    files: Mapping[str, bytes], outputs: Sequence[Any] | None = None, *, is_stored: bool = False
) -> Compiled:
    """Compile the files that `compile_folder` read."""
    with TemporaryDirectory() as parent:
        write_files(folder := Path(parent, "study"), files)
        return compile_folder(folder, outputs, is_stored=is_stored)


def read_items(path: Path, design: Design) -> list[Item]:
    """Read the items of a folder that was checked when it was loaded."""
    folder, findings = Folder(path), Findings()
    with lifted():
        tables, _ = _read_tables(folder, studyfile.parse_toml(folder.text(studyfile.NAME)), findings)
        findings.raise_errors()
        return build_items(design, tables, findings)


@contextmanager
def _collecting(findings: Findings) -> Iterator[None]:
    try:
        yield
    except DesignError as error:
        if isinstance(error, NoItems) and not findings.errors:
            raise
        findings.errors += error.problems


def _read_tables(folder: Folder, raw: dict[str, Any], findings: Findings) -> tuple[dict[str, Table], Sequence[Any]]:
    """All of the tables or none, and the rows that a source read. A shared column takes its first spelling."""
    tables, spellings, failures = {}, dict[str, str](), len(findings.errors)
    source = next((source for name, source in SOURCES.items() if name in raw), None)
    inputs: Sequence[Any] = ()
    for index, (name, saved) in enumerate(_table_files(raw).items()):
        with _collecting(findings):
            if index == 0 and source:
                table, inputs = source.read_rows(folder, name, saved, raw)
            else:
                table = folder.table(name, saved)
            columns = tuple(spellings.setdefault(fold(column), column) for column in table.columns)
            if columns != table.columns:
                rows = [dict(zip(columns, map(row.__getitem__, table.columns), strict=True)) for row in table.rows]
                table = replace(table, columns=columns, rows=rows)
            tables[name] = table
    return (tables, inputs) if len(findings.errors) == failures else ({}, ())


def _table_files(raw: dict[str, Any]) -> dict[str, Saved]:
    """Find each table and how it was saved, in the unchecked file: checking it needs the tables' columns."""

    def setting(section: Any, name: str) -> Any:
        if not isinstance(section, dict):
            return None
        return section.get(name if name in section else nearest(name, section) or name)

    items, blocks = setting(raw, "items"), setting(raw, "block")
    draws = [setting(block, "draw") for block in blocks] if isinstance(blocks, list) else []
    named = [(setting(items, "file"), items)]
    named += [
        (section.get("file"), section) for section in (setting(items, "join"), *draws) if isinstance(section, dict)
    ]
    files: dict[str, Saved] = {}
    for name, section in named if named[0][0] else ():
        if name and not isinstance(name, dict | list):
            known, header = files.get(str(name), USUAL), section.get("header") or []
            names = tuple(map(str, header if isinstance(header, list) else [header]))
            files[str(name)] = Saved(known.encoding or str(section.get("encoding", "")), known.header or names)
    return files


def _columns_by_source(design: Design, tables: Mapping[str, Table]) -> dict[str, tuple[str, ...]]:
    main = [design.items.file, *([design.items.join.file] if design.items.join else [])]
    drawn = [block.draw.file for block in design.block if block.draw and block.draw.file]
    if not all(name in tables for name in main + drawn):
        return {}
    return {"": tuple(c for name in main for c in tables[name].columns)} | {n: tables[n].columns for n in drawn}


def _can_plan(design: Design, columns: Mapping[str, tuple[str, ...]]) -> bool:
    """Say whether planning can run. It goes ahead despite other errors, unless it would read a missing column."""
    needs = [("", {*design.assign.cells, *design.assign.where})]
    for block in design.block:
        draw = block.draw
        needs.append(((draw and draw.file) or "", set(block.shown)))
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
        with _collecting(findings):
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
    if found := nearest(name, others):
        findings.warn(found, "nobody is shown this file", f"If it is meant to be {name}, save it under that name.")
