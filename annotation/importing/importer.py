"""Turns files of answers into an export's folder. Nothing is written unless every row could be read.

A worker's excluded assignments are a separate participant, such as `w-0001-rejected`, and their other work stays in.
The rules of `[analysis]` apply to whole workers: `faster_than` uses their median time for an assignment, and
`min_correct` counts over all their assignments. A row of totals is left out, with a warning.
"""

import json
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from django.utils.text import slugify

from analysis.data.traits import ItemSource
from annotation.core.errors import Refusal
from annotation.engine.checks.analysis_rules import check_analysis
from annotation.engine.checks.comparison_rules import check_against_answers
from annotation.engine.checks.judge_rules import IMPORTED
from annotation.engine.planning.traits import with_traits
from annotation.engine.problems import Findings, Problem, quoted
from annotation.engine.questions.base import dotted
from annotation.engine.spec.schema import Design
from annotation.engine.tables import USUAL, Saved, Table, read_table
from annotation.engine.tables.limits import within_memory
from annotation.engine.tables.table import check_limit, explained_by, refusal
from annotation.importing.answers import Reader
from annotation.importing.batches import read_batches
from annotation.importing.columns import columns_of
from annotation.importing.drafting import as_toml, built_in, draft
from annotation.importing.mapping import BUILT_IN, MAIN, SURVEY, Question
from annotation.importing.mapping_rules import in_file, read_mapping
from annotation.importing.roles import guess_roles
from annotation.importing.tables import Row, Rows, write_export
from studytext.wording import counted

GUESSED = "# Guessed from the table's columns. Check each line, above all the scales, the raters and the models.\n"


@dataclass(frozen=True)
class Imported:
    summary: str
    warnings: list[Problem]


def import_batches(
    files: Sequence[Path],
    mapping_file: Path,
    out: Path,
    *,
    raw: bool = False,
    identifiers: bool = False,
    saved: Saved = USUAL,
) -> Imported:
    """Import the files into `out`. What `saved` says of them takes the place of what the mapping says."""
    if not mapping_file.is_file():
        mapping_file = BUILT_IN.get(str(mapping_file).lower(), mapping_file)
    findings, source = Findings(), _content(mapping_file)
    mapping = read_mapping(mapping_file.name, source, findings)
    tables = _tables(files, Saved(saved.encoding or mapping.encoding, saved.header or mapping.header), findings)
    with within_memory(tables[-1].name), explained_by([note for table in tables for note in table.notes]):
        reader = Reader(mapping_file.name, mapping, read_batches(tables, mapping, findings), findings)
        rows = Rows(reader, identifiers)
    design, slug = _design(reader, rows), slugify(rows.title)[:60] or "imported"
    _review(reader, rows, findings)
    about = _about(slug, design, rows)
    rows.complete(slug, design, _reasons(rows, about) if design.analysis.exclude else {})
    write_export(out, rows, about, source, raw=raw, identifiers=identifiers)
    return Imported(_summary(rows), findings.warnings)


def write_likely_mapping(file: Path, folder: Path | None, saved: Saved) -> tuple[Path, list[Problem]]:
    """Write it into `folder`, or else beside the table. A mapping that is there already is never changed."""
    findings = Findings()
    (table,) = _tables([file], saved, findings)
    columns = columns_of(table)
    likely = draft(file.name, columns, guess_roles(columns), saved)
    # That nothing tells the raters apart is for the researcher to say.
    text = built_in(columns) or GUESSED + as_toml({name: value for name, value in likely.items() if value})
    path = folder / "mapping.toml" if folder else file.with_suffix(".mapping.toml")
    if os.path.lexists(path) and not (path.is_file() and path.read_bytes() == text.encode()):
        raise Refusal(f"{path} is there already. To import with it, add --mapping {path}. For a new guess, delete it.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path, findings.warnings


def _tables(files: Sequence[Path], saved: Saved, findings: Findings) -> list[Table]:
    """Read each file once, even if it is given twice. Files that have the same name are named by their paths."""
    names, tables = Counter(file.name for file in files), dict[bytes, Table]()
    for file in files:
        name, data = str(file) if names[file.name] > 1 else file.name, _content(file)
        if data in tables:
            findings.warn(name, f"this is the same as {tables[data].name}, and was read once", "Give each file once.")
        else:
            tables[data] = read_table(name, data, saved)
    return list(tables.values())


def _content(file: Path) -> bytes:
    check_limit(file.name, file.stat().st_size, "bytes")
    return file.read_bytes()


def _design(reader: Reader, rows: Rows) -> Design:
    """Build as much of a study as a report needs, and check it by a study's own rules."""
    mapping, findings = reader.mapping, Findings()
    checks = [{"name": check.name, "check": "attention"} for check in mapping.check]
    design = Design.model_validate(
        {"format": 1, "title": rows.title, "minutes": 1, "items": {"file": IMPORTED}, "analysis": mapping.analysis}
        | {"assign": {"sample": 1 if mapping.random_sample else None}}
        | {"question": [_question(reader, rows, question) for question in mapping.question]}
        | {"block": [{"name": MAIN, "show": rows.item_columns or ["item"]}, *checks, {"name": SURVEY}]}
    )
    check_analysis(design, rows.item_columns, findings)
    if design.analysis.looks:
        raise refusal(f"{reader.name}, analysis, looks", "looks are taken only while studyapp recruits", "Remove it.")
    if not findings.errors:
        check_against_answers(design, rows.responses, findings)
    if findings.errors:
        raise in_file(reader.name, findings.errors)
    rules = (*design.analysis.exclude.values(), *design.analysis.group.values())
    if any(rule.faster_than and rule.blocks for rule in rules):
        what = f"only whole {rows.origin.row}s are timed"
        raise refusal(f"{reader.name}, analysis", what, "Remove blocks from the speed rule.")
    return design


def _question(reader: Reader, rows: Rows, question: Question) -> Row:
    """Complete a question's settings with what the data show: the texts that it compared, or the options met."""
    known = question.in_a_study
    entry = known.model_dump(exclude_unset=True)
    if known.compares_texts:
        return entry | {"columns": sorted(reader.compared[question.name].names.values())}
    if question.marks_words:
        met = {mark["category"] for row in _rows_of(rows, question) for mark in json.loads(row["answer"] or "[]")}
        weights = {name: own for name, own in question.category_values.items() if name in met}
        return entry | {"categories": sorted(met - {""}), "category_values": weights}
    if question.offered or not question.takes("options"):
        return entry
    cells = {row["answer"] for row in _rows_of(rows, question)}
    return entry | {"options": sorted({option for cell in cells for option in known.answers_in(cell)})}


def _rows_of(rows: Rows, question: Question) -> list[Row]:
    names = [dotted(question.name, part) for part in question.traits.parts or [""]]
    return [row for row in rows.responses if row["question"] in names]


def _about(slug: str, design: Design, rows: Rows) -> Row:
    """Write the codebook's section about the study."""
    known = design.model_dump(mode="json", include={"title", "question", "block", "analysis"})
    version = {"number": 1, "design": known}
    about = with_traits({"slug": slug, "title": rows.title, "current_version": 1, "versions": [version]})
    for traits, question in zip(about["questions"], rows.mapping.question, strict=True):
        traits["has_sides"] = question.has_sides
    source = {"platform": rows.origin.recruiter or None, "assignments": len(rows.assignments)}
    about["imported"] = source | {"has_raters": rows.has_raters, "methods": _methods(rows)}
    if design.analysis.judge:  # Its column may call a side what people's answers do.
        about["imported"]["sides"] = {one.name: list(one.side_options) for one in rows.mapping.question if one.sides}
    about["imported"] |= {"random_sample": True} if rows.mapping.random_sample else {}
    return about | ({"item_source": asdict(ItemSource(units=[rows.unit]))} if rows.unit else {})


def _review(reader: Reader, rows: Rows, findings: Findings) -> None:
    """Look for signs that the mapping is wrong, although it fits the columns."""
    findings.warnings += reader.warnings()
    blocks = {row["block"] for row in rows.responses}
    for check in (check for check in reader.mapping.check if check.name not in blocks):
        findings.error(f'{reader.name}, check "{check.name}"', "no item matches it", "Check the values in where.")
    if all(row["exclusion_reason"] for row in rows.assignments):
        reasons = quoted(sorted({row["exclusion_reason"] for row in rows.assignments}))
        findings.warn(reader.name, f"every {rows.origin.row} is excluded, as {reasons}", "Check keep and the checks.")
    for question in reader.mapping.question:
        own, place = _rows_of(rows, question), f'{reader.name}, "{question.name}"'
        if not any(row["answer"] for row in own):
            findings.warn(place, "nobody answered this question", "Check its column.")
        elif question.gold and not any(row["correct"] for row in own):
            findings.warn(place, "no answer equals its gold", "If they are written differently, give gold a map.")
    findings.raise_errors()


def _reasons(rows: Rows, about: Row) -> dict[str, str]:
    """Find why each participant is excluded, with the report's own code, so that the two cannot differ."""
    import pandas as pd

    from analysis.data.dataset import Dataset

    people = pd.DataFrame(rows.participants).astype({"total_ms": float})
    people["excluded"] = (people["exclusion_reason"] != "").astype(float)
    responses = pd.DataFrame(rows.responses).astype({"correct": float})
    marked = Dataset({"participants": people, "responses": responses}, about).participants
    return dict(zip(marked["participant"], marked["exclusion_reason"], strict=True))


def _methods(rows: Rows) -> str:
    """Write the sentences for the methods paragraph, which say only what the files show."""
    origin, text = rows.origin, f"The data were imported from {rows.origin.source}, with {_amounts(rows)}."
    text += " People's items were declared to be a random sample of them all." * rows.mapping.random_sample
    if not rows.has_raters:
        text += f" The {origin.person}s were not recorded, so each {origin.row} counts as another participant's."
        text += f" If a {origin.person} gave several, the intervals are too narrow."
    apart = [row for row in rows.assignments if row["participant"] != row["worker"]]
    if apart:
        reasons = sorted({row["participant"].removeprefix(f"{row['worker']}-") for row in apart})
        text += f" Of these {origin.row}s, {len(apart):,} {'was' if len(apart) == 1 else 'were'} set aside"
        text += f" ({', '.join(reasons)}). A {origin.person}'s {origin.row}s that were set aside count as a separate,"
        text += " excluded participant."
    if any(row["work_ms"] is not None for row in rows.assignments):
        text += f" A participant's time is the median over their {origin.row}s."
    return text


def _amounts(rows: Rows) -> str:
    raters = [counted(len(rows.pseudonyms), rows.origin.person)] * bool(rows.pseudonyms)
    raters += [counted(len(rows.models), "model")] * bool(rows.models)
    whose = " and ".join(raters) if rows.has_raters else f"unnamed {rows.origin.person}s"
    return f"{counted(len({row['place'] for row in rows.assignments}), rows.origin.row)} by {whose}"


def _summary(rows: Rows) -> str:
    answers = sum(bool(row["answer"]) for row in rows.responses)
    items = len({row["item"] for row in rows.responses} - {""})
    excluded = sum(row["excluded"] for row in rows.assignments)
    return (
        f"Imported {_amounts(rows)}: "
        f"{counted(answers, 'answer')}, {len(rows.responses) - answers:,} left blank, {counted(items, 'item')}. "
        f"Excluded: {counted(excluded, rows.origin.row)}."
    )
