"""Chooses the displays that a study leaves open, and checks that each can show its cells."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import islice

from annotation.engine.displays import DISPLAYS
from annotation.engine.displays.highlighting import is_language
from annotation.engine.displays.markup import files_named_in
from annotation.engine.flow.page import displays_in
from annotation.engine.folder import Folder
from annotation.engine.media import media_among
from annotation.engine.planning.items import Item
from annotation.engine.problems import DesignError, Findings, Problem, quoted, suggest
from annotation.engine.spec.schema import Design
from annotation.engine.spec.studyfile import NAME
from studytext.wording import counted

FOR_ANY_JSON = "paragraphs"
MOST_REVIEWED = 2_000  # Rows of a column in which to look for a reason to warn.


def with_default_displays(design: Design, items: Collection[Item], nested: Collection[str]) -> Design:
    """Give a display to each shown column of lists or objects that has none. `nested` had such values in a JSON file.

    It is written into the design, so that a version which was stored without it goes on showing what it did.
    """
    chosen = dict(design.items.display)
    compared = [design.compared_in(block.name) for block in design.block]
    for column in dict.fromkeys(column for block in design.block for column in block.shown if not design.source):
        alike = {column}.union(*(columns for columns in compared if column in columns))
        if alike.isdisjoint(design.items.display):
            suited = (name for name in DISPLAYS if _suits_all(name, _cells(items, alike)))
            if name := next(suited, "" if alike.isdisjoint(nested) else FOR_ANY_JSON):
                chosen[column] = name
    return design.model_copy(update={"items": design.items.model_copy(update={"display": chosen})})


def _cells(items: Collection[Item], columns: Collection[str]) -> Iterator[str]:
    return (cell for item in items for column in columns if (cell := item.columns.get(column, "")).strip())


def _suits_all(name: str, cells: Iterator[str]) -> bool:
    suits = DISPLAYS[name].suits
    return suits(next(cells, "")) and all(map(suits, cells))


def check_displays(
    design: Design, items: Collection[Item], nested: Collection[str], folder: Folder, findings: Findings
) -> dict[str, str]:
    """Check the displays and their cells. Returns what they keep of the folder's files, by name."""
    usable = dict(_usable(design, findings))
    if not DISPLAYS.keys() >= set(design.items.display.values()):
        findings.raise_errors()  # Every later check would ask that display.
    folder.weigh(
        file for c, name in usable.items() for cell in _cells(items, [c]) for file in DISPLAYS[name].files(cell)
    )
    kept = dict[str, str]()
    for column, name in usable.items():
        own = _check_cells(column, name, [item for item in items if column in item.columns], folder, findings)
        if column in nested and not DISPLAYS[name].shows_json:
            _refuse_json(f"items, display, {column}", column, findings)
        kept |= own
    _check_comparisons(design, findings)
    _check_details(design, items, findings)
    _review_cells(design, items, findings)
    for question in design.question:
        for column in (column for column in question.reads if column in nested):
            _refuse_json(f'question "{question.name}"', column, findings)
    for column in sorted(
        {c for item in islice(items, MOST_REVIEWED) for used in item.filled_from.values() for c in used}
    ):
        if column in nested:
            what = f"{{{column}}} is a list or an object, which a template would show as JSON"
            findings.warn(f"{NAME}, items, fill", what, f"Name a field in it, as in {{{column}.text}}.")
    return kept


def _refuse_json(place: str, column: str, findings: Findings) -> None:
    what = f'"{column}" holds lists or objects, which people would see as JSON'
    findings.error(f"{NAME}, {place}", what, f'Name a field in it by its path, as in "{column}.text" or "{column}.0".')


def _usable(design: Design, findings: Findings) -> Iterator[tuple[str, str]]:
    offered = [name for name, display in DISPLAYS.items() if display.can_be_chosen]
    for column, name in design.items.display.items():
        place = f"{NAME}, items, display, {_as_written(design, column)}"
        blocks = [block.name for block in design.block if column in block.shown]
        if name not in offered:
            findings.error(place, f'"{name}" is not the name of any display', suggest(name, offered))
        elif not blocks:
            findings.warn(place, "no block shows this column", "Add it to a block's show, or remove its display.")
        elif others := {displays_in(design, block)[column] for block in blocks} - {name}:
            findings.error(place, f"this column is always displayed as {quoted(sorted(others))}", "Remove its display.")
        else:
            yield column, name


def _as_written(design: Design, column: str) -> str:
    """Name a set's column, such as `response.1`, as the study file does."""
    stem = column.rpartition(".")[0]
    return stem if design.items.sets and column in design.items.sets.each(stem) else column


def _check_cells(column: str, name: str, items: list[Item], folder: Folder, findings: Findings) -> dict[str, str]:
    display, kept, faults = DISPLAYS[name], dict[str, str](), []
    for item in items:
        try:
            if fault := display.fault(item.columns[column]):
                faults.append(Problem(item.place, *fault))
            else:
                kept |= display.read_files(item.columns[column], folder)
        except DesignError as error:
            faults += [replace(one, place=item.place, what=f"{one.place}: {one.what}") for one in error.problems[:1]]
    if faults:
        first = faults[0]
        unfit = f'"{column}" cannot be displayed as "{name}" in {counted(len(faults), "row")}, starting here'
        findings.error(first.place, f"{unfit}: {first.what}", first.remedy, kind=first.kind)
    return kept


def _check_comparisons(design: Design, findings: Findings) -> None:
    settings = design.items
    for question in design.question:
        for setting, chosen in (("display", settings.display), ("code_language", settings.code_language)):
            if len({chosen.get(column, "text") for column in question.compares}) > 1:
                what = f'different displays would tell apart the texts that question "{question.name}" compares'
                findings.error(f"{NAME}, items, {setting}", what, f"Give {quoted(question.compares)} the same one.")


def _check_details(design: Design, items: Collection[Item], findings: Findings) -> None:
    """Check the settings that only one display has."""
    settings, columns = (
        design.items,
        {c for item in {item.source: item for item in items}.values() for c in item.columns},
    )
    for setting, name in (("alt", "image"), ("code_language", "code")):
        for written in (_as_written(design, c) for c in getattr(settings, setting) if settings.display.get(c) != name):
            remedy = f'Add display = {{ {written} = "{name}" }}, or remove this.'
            findings.error(f"{NAME}, items, {setting}", f'"{written}" is not displayed as "{name}"', remedy)
    for column, language in settings.code_language.items():
        if language not in columns and not is_language(language):
            what = f'"{language}" is neither a language nor a column'
            place = f"{NAME}, items, code_language, {_as_written(design, column)}"
            findings.error(place, what, 'Use a name such as "python" or "diff".')
    for block in (block for block in design.block if block.play_to_end):
        if "audio" not in map(settings.display.get, block.shown):
            remedy = 'Give a shown column the display "audio", or remove it.'
            findings.error(f'{NAME}, block "{block.name}", play_to_end', "the block plays no clip", remedy)


def _review_cells(design: Design, items: Collection[Item], findings: Findings) -> None:
    """Warn of cells that their display would show badly. Whoever chose `text`, or has words marked, meant it."""
    shown = {column: name for block in design.block for column, name in displays_in(design, block.name).items()}
    meant = {question.works_on for question in design.question}
    meant |= {column for column, name in design.items.display.items() if name == "text"}
    for column in (column for column in shown if column not in meant and shown[column] in DISPLAYS):
        rows = islice((item for item in items if column in item.columns), MOST_REVIEWED)
        caveats = ((item.place, DISPLAYS[shown[column]].caveat(item.columns[column])) for item in rows)
        if found := next(((place, *caveat) for place, caveat in caveats if caveat), None):
            place, what, remedy = found
            findings.warn(place, f'"{column}" {what}', remedy.replace("COLUMN", column))


def read_linked_files(design: Design, texts: Mapping[str, str], folder: Folder, findings: Findings) -> dict[str, str]:
    """Read the images and clips that the researcher's own texts show. One that cannot be is left as it was typed."""
    kept = dict[str, str]()
    for place, text in {**texts, **{f'{NAME}, block "{b.name}", text': b.text for b in design.block}}.items():
        for name in files_named_in(text):
            try:
                if "://" in name:
                    findings.warn(place, f"{name} is not shown, as nothing is fetched", "Put the file in the folder.")
                else:
                    kept |= folder.media(name).kept_as(name)
            except DesignError as error:
                findings.warn(place, f"{name} is not shown: {error.problems[0].what}", error.problems[0].remedy)
    return kept


def review_formats(design: Design, items: Collection[Item], texts: Mapping[str, str], findings: Findings) -> None:
    """Warn if the items' images are served in two formats, which may be one for each system."""
    media = media_among(texts)
    named = (cell.strip() for cell in _cells(items, design.items.display)) if media else ()
    if len({media[name].type for name in named if name in media and media[name].kind == "image"}) > 1:
        what = "some images are JPEG and some are not, which a curious person could use to tell systems apart"
        findings.warn(f"{NAME}, items, display", what, "Save them all in one format.")
